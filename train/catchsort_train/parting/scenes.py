"""Composes scenes: animals of one kind laid apart, side by side or heaped, on a drawn or real surface."""

import cv2
import numpy as np
from numpy.random import Generator

from catchsort.core.types import Floats, Image, View
from catchsort.simulator.sprite import overlap
from catchsort_train.parting.drawn import colour, noise
from catchsort_train.parting.photos import Scene

SIDE = 224


def draw_surface(rng: Generator, texture: Image | None = None) -> Scene:
    """An empty board, belt, tray or steel table."""
    shape = (SIDE, SIDE)
    image = np.empty((*shape, 3), np.float32)
    image[:] = colour(rng, 0.7) * rng.uniform(1, 1.3) if texture is None else cv2.resize(texture, shape)
    if texture is None and rng.random() < 0.25:  # new and evenly lit
        image *= 1 + 0.05 * rng.random() * noise(rng, shape, rng.choice([1, 100]))[..., None]
        return Scene(image.clip(0, 255).astype(np.uint8), np.zeros(shape, np.uint8))
    for _ in range(rng.choice(4, p=[0.5, 0.25, 0.15, 0.1])):  # rims, a floor, an arm
        corner = rng.uniform(0, SIDE, 2)
        corner[rng.integers(2)] = rng.choice([0, SIDE])
        box = cv2.boxPoints(
            (corner.tolist(), (rng.uniform(120, 500), rng.uniform(8, 100)), rng.uniform(0, 180))
        )
        cv2.fillPoly(image, [box.astype(np.int32)], colour(rng, 0.6).tolist())
    if rng.random() < 0.15:
        _label(rng, image)
    if rng.random() < 0.12:
        _hand(rng, image)
    shade: Floats = np.ones(shape, np.float32)
    if rng.random() < 0.2:  # a mesh, slats or perforations
        pitch, tone = int(rng.integers(6, 40)), rng.uniform(0.3, 1.5)
        rows, columns = (np.arange(SIDE) % pitch < rng.uniform(1, min(6, pitch / 2)) for _ in range(2))
        shade[[rows[:, None] & columns, rows[:, None] | columns, rows][rng.integers(3)]] = tone
    for _ in range(rng.choice([0, 0, 6, 40])):  # drops and crumbs
        centre, axes = rng.integers(SIDE, size=2).tolist(), rng.integers(1, 5, 2).tolist()
        cv2.ellipse(shade, centre, axes, rng.uniform(0, 180), 0, 360, (rng.uniform(0.5, 1.6),), -1)
    cv2.GaussianBlur(shade, (0, 0), rng.uniform(0.5, 1.5), shade)
    for grain in ((110, 110), (25, 25), (2, 2), (60, 2), (150, 14)):
        shade *= np.exp(0.3 * rng.random() ** 4 * noise(rng, shape, *grain))
    if rng.random() < 0.35:  # a lamp's reflection, or someone's shadow
        patch = np.clip((noise(rng, shape, 70, rng.uniform(40, 200)) - 0.7) * rng.uniform(1, 8), 0, 1)
        shade *= 1 + rng.uniform(-0.55, 0.9) * patch
    picture = (image * shade[..., None]).clip(0, 255).astype(np.uint8)
    for _ in range(rng.choice([0, 0, 5, 50])):
        _thread(
            rng, picture, complex(*rng.uniform(0, SIDE, 2)), picture[100, 100] * rng.uniform(0.6, 1.6), 0.05
        )
    return Scene(picture, np.zeros(shape, np.uint8))


def compose(rng: Generator, ground: Scene, kind: list[View], size: float, *, lone: bool = False) -> Scene:
    """Adds animals whose area is about `size` squared; if `lone`, just one, near the middle."""
    image, labels = ground.image.copy(), ground.labels.copy()
    room = labels.size / size**2
    count = (
        1 if lone else min(40, max(1, round(room * (0.04 + 0.42 * rng.random() ** 1.5)) - int(labels.max())))
    )
    spread, scatter = rng.choice([0.1, 0.17, 0.28]), 0.1 if lone else 0.4
    touching, heaped, aligned = rng.uniform(0.3, 1.1), 0.4 * rng.random() ** 2, rng.random() < 0.5
    shadow, fall = rng.uniform(0, 0.6), rng.normal(0, size / 18, 2)
    feelers, heading = rng.random() < 0.35, rng.uniform(0, 360)
    places: list[Floats] = []
    # Animals that nobody could see would teach the network to imagine them.
    tone = np.array(cv2.mean(kind[0].image, kind[0].mask)[:3])
    if not labels.any() and np.linalg.norm(tone - cv2.mean(image)[:3]) < 35:
        image = cv2.convertScaleAbs(image, beta=45 if tone.mean() < 150 else -45)
    for number in range(int(labels.max()) + 1, int(labels.max()) + 1 + count):
        angle = heading + rng.normal(0, 10 if aligned else 200) + 180 * rng.integers(2)
        picture, alpha = _posed(
            rng, kind[rng.integers(len(kind))], size * np.exp(rng.normal(0, spread)), angle
        )
        start = (0.5 + rng.uniform(-scatter, scatter, 2)) * labels.shape[::-1]
        if places and rng.random() < touching:
            start = places[rng.integers(len(places))]
        ways = rng.uniform(0, 2 * np.pi, rng.choice([1, 3]))
        if aligned and rng.random() < 0.7:  # nose to tail, staggered or side by side
            ways = np.radians(rng.normal(90 - heading, rng.choice([5, 25, 60])) + np.array([0, 180]))
        place = _slide(labels, alpha, start, ways, 0.08 * rng.random() + heaped * rng.random())
        left, top = (place - np.array(alpha.shape[::-1]) / 2).astype(int)
        if not (shared := overlap(image, alpha, left, top)):
            continue
        places.append(place)
        there, here = shared
        if feelers:
            _thread(rng, image, complex(*place), picture[alpha > 0.5].mean(axis=0) * 0.8, 0.15)
        cast = cv2.warpAffine(alpha, np.column_stack([np.eye(2), fall]), alpha.shape[::-1])
        lit = 1 - shadow * cv2.GaussianBlur(cast, (0, 0), size / 16)[here]
        cover = alpha[here]
        image[there] = image[there] * (lit * (1 - cover))[..., None] + picture[here] * cover[..., None]
        labels[there][cover > 0.5] = number
    return Scene(image, labels)


def _posed(rng: Generator, view: View, size: float, angle: float) -> tuple[Image, Floats]:
    """The animal's picture and opacity, with room around it for a shadow."""
    assert view.mask is not None
    points = cv2.findNonZero(view.mask).reshape(-1, 2)
    axes = np.linalg.eigh(np.cov(points[::5].T))[1].T
    stretch = np.exp(rng.normal(0, 0.08))
    turn = cv2.getRotationMatrix2D((0, 0), angle, size / np.sqrt(len(points)))
    turn[:, :2] = turn[:, :2] @ np.diag([stretch * rng.choice([-1, 1]), 1 / stretch]) @ axes
    moved = points @ turn[:, :2].T
    turn[:, 2] = size / 5 - moved.min(axis=0)
    canvas = (np.ptp(moved, axis=0) + 2 * size / 5).astype(int).tolist()
    picture = cv2.warpAffine(view.image, turn, canvas, borderMode=cv2.BORDER_REPLICATE)
    alpha = cv2.warpAffine(view.mask, turn, canvas).astype(np.float32) / 255
    return cv2.convertScaleAbs(picture, alpha=rng.uniform(0.88, 1.12)), alpha


def _slide(labels: Image, alpha: Floats, start: Floats, ways: Floats, allowed: float) -> Floats:
    """The nearest place to `start`, along one of these angles, where at most `allowed` lies on others."""
    body = np.argwhere(alpha > 0.5)[::11, ::-1] - np.array(alpha.shape[::-1]) / 2
    ways = np.column_stack([np.cos(ways), np.sin(ways)])
    places = (start + np.arange(0, 110, 2.5)[:, None, None] * ways).reshape(-1, 2)
    x, y = (places[:, None] + body).astype(int).transpose(2, 0, 1)
    taken = labels[y.clip(0, labels.shape[0] - 1), x.clip(0, labels.shape[1] - 1)] > 0
    return np.asarray(places[np.argmin(np.maximum(taken.mean(axis=1), allowed))])


def _label(rng: Generator, image: Image) -> None:
    """A ruler or a card, with print on it."""
    centre, angle = rng.uniform(0, SIDE, 2), rng.uniform(0, np.pi)
    length, width = rng.uniform(40, 200), rng.uniform(10, 40)
    corners = cv2.boxPoints((centre.tolist(), (length, width), np.degrees(angle)))
    cv2.fillPoly(image, [corners.astype(np.int32)], (colour(rng, 0.5) + 60).tolist())
    for start in np.linspace(corners[1], corners[2], int(length / rng.uniform(3, 9))):
        end = start + (corners[0] - corners[1]) * rng.uniform(0.15, 0.6)
        cv2.line(image, start.astype(int).tolist(), end.astype(int).tolist(), (40, 40, 40))


def _hand(rng: Generator, image: Image) -> None:
    """A hand or glove that reaches in from outside the picture."""
    way, width = np.exp(2j * np.pi * rng.random()), rng.uniform(30, 70)
    palm = SIDE / 2 * (1 + 1j - way * rng.uniform(0.5, 1.1))
    tone = colour(rng, 0.9) if rng.random() < 0.5 else np.array([130, 155, 215]) * rng.uniform(0.35, 1.1)
    strokes = [(palm, palm - way * SIDE, width)]
    for turn in (-1.1, -0.4, -0.13, 0.13, 0.4):
        finger = way * np.exp(1j * turn * rng.uniform(0.7, 1.3)) * width
        strokes.append((palm + 0.4 * finger, palm + rng.uniform(1, 1.4) * finger, width / 4.5))
    for start, end, thickness in strokes:
        ends = [(int(point.real), int(point.imag)) for point in (start, end)]
        for share, light in ((1, 0.85), (0.6, 1)):
            cv2.line(image, ends[0], ends[1], (tone * light).tolist(), int(thickness * share))


def _thread(rng: Generator, image: Image, start: complex, tone: Floats, curl: float) -> None:
    """An antenna or a scratch."""
    heading = rng.uniform(0, 7) + np.cumsum(rng.normal(rng.normal(0, curl), curl, 20))
    line = start + np.cumsum(np.exp(1j * heading)) * rng.uniform(1, 6)
    points = np.column_stack([line.real, line.imag]).astype(np.int32)
    cv2.polylines(image, [points], False, tone.tolist(), 1, cv2.LINE_AA)
