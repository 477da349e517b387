"""Drawn fish, crabs and shells, of many shapes and colours. Points are complex numbers."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from catchsort.core.types import Floats, Image, View
from catchsort.simulator.drawn.crayfish import draw_crayfish

SIDE = 144
_ALONG = np.linspace(0, 1, 40)

Parts = list[Floats]
"""Outlines, bottom one first, in units of half the canvas."""


def noise(rng: Generator, shape: tuple[int, ...], across: float, down: float | None = None) -> Floats:
    """Smooth noise with grains of the given size in pixels."""
    coarse = rng.standard_normal(
        (int(shape[0] / (down or across)) + 2, int(shape[1] / across) + 2), np.float32
    )
    return cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)


def colour(rng: Generator, vividness: float = 0.3) -> Floats:
    tint = np.exp(rng.normal(0, vividness * rng.random(), 3) + rng.normal(0.15, 0.2) * np.array([-1, 0, 1]))
    return np.asarray(np.clip(rng.uniform(20, 215) * tint, 0, 255), np.float32)


def draw_kind(rng: Generator, count: int, skin: Image | None = None) -> list[View]:
    """Animals of one species: alike in build and colour, each in its own pose. `skin` is a texture."""
    if rng.random() < 0.14:
        return [
            draw_crayfish(rng, sick=rng.random() < 0.3, female=rng.random() < 0.5, length=90)
            for _ in range(count)
        ]
    shapes: list[Callable[[Generator, Generator], Parts]] = [_fish, _crab, _shell]
    shape, species = shapes[rng.choice(3, p=[0.56, 0.24, 0.2])], rng.integers(1 << 30)
    views = []
    for _ in range(count):
        build = np.random.default_rng(species)
        views.append(_paint(build, rng, shape(build, rng), skin))
    return views


def _tube(line: Floats, radii: Floats | list[float]) -> Floats:
    along = np.gradient(line)
    flank = 1j * along / np.abs(along) * radii
    return np.concatenate([line + flank, (line - flank)[::-1]])


def _fish(build: Generator, pose: Generator) -> Parts:
    depth = np.exp(build.uniform(np.log(0.11), np.log(0.52))) * pose.uniform(0.85, 1.15)
    curl = pose.normal(
        0, pose.choice([0.1, 0.1, 0.35]) * min(1 / depth, 0.16 / depth**2)
    ) * _ALONG + pose.normal(0, 0.03 / depth) * np.sin(6 * _ALONG + pose.uniform(0, 6))
    heading = np.exp(1j * (curl - curl.mean()).clip(-2.8, 2.8))
    spine = np.cumsum(heading) * 1.8 / len(_ALONG)
    spine -= spine.mean()
    chest, stalk, fan = build.uniform(0.17, 0.42), build.uniform(0.15, 0.32), pose.uniform(0.1, 0.9)
    profile = np.interp(
        _ALONG,
        [0, 0.03, chest / 2, chest, chest + 0.16, 0.83, 0.97, 1],
        [0.1, build.uniform(0.3, 0.6), 0.83, 1, 0.92, stalk, fan, fan * 0.8],
    )
    fins = []
    for station in (9, int(build.integers(15, 22)), 27):
        for side in (1j, -1j):
            if pose.random() < 0.55:
                root = spine[station] + side * heading[station] * depth * profile[station] * 0.8
                reach = pose.uniform(0.08, 0.24) * heading[station]
                fins.append(root + np.array([-0.05 * heading[station], reach * (0.7 + 0.8 * side), reach]))
    return [*fins, _tube(spine, depth * profile)]


def _crab(build: Generator, pose: Generator) -> Parts:
    wide, girth = build.uniform(0.36, 0.52), build.uniform(0.03, 0.055)
    long, reach = wide * build.uniform(0.6, 0.95), pose.uniform(0.14, 0.27)
    limbs = []
    for side in (1, -1):
        for index, angle in enumerate((0.75, 1.35, 1.7, 2.05, 2.45)):
            way = np.exp(1j * side * (angle + pose.normal(0, 0.13)))
            bend = np.exp(1j * side * (pose.normal(0.3, 0.5) if index else -pose.uniform(0.6, 1.9)))
            hip = 0.85 * (long * way.real + 1j * wide * way.imag)
            joints = hip + reach * np.cumsum([0, way, way * bend * 0.8, way * bend**1.5 * 0.7])
            limbs.append(_tube(joints, girth * np.array([1, 1, 0.7, 0.2] if index else [1.3, 1.6, 2.2, 0.4])))
    turn = np.exp(2j * np.pi * _ALONG)
    return [*limbs, long * turn.real + 1j * wide * turn.imag * (1 + build.uniform(0, 0.3) * turn.real)]


def _shell(build: Generator, pose: Generator) -> Parts:
    turn = np.exp(2j * np.pi * _ALONG)
    width = build.uniform(0.1, 0.6) * pose.uniform(0.9, 1.1)
    return [0.6 * turn.real + 1j * width * turn.imag * (1 + 0.5 * build.random() ** 2 * turn.real)]


def _paint(build: Generator, pose: Generator, parts: Parts, skin: Image | None) -> View:
    tone = np.zeros((SIDE, SIDE), np.uint8)
    limb_tone = build.uniform(70, 140)
    for part in parts:
        points = (np.column_stack([part.real, part.imag]) * 0.46 * SIDE + SIDE / 2).astype(np.int32)
        cv2.fillPoly(tone, [points], (100 if part is parts[-1] else limb_tone,))
    mask = np.sign(tone) * np.uint8(255)
    depth = cv2.distanceTransform(mask, cv2.DIST_L2, 3)
    height = cv2.GaussianBlur(np.sqrt(depth / depth.max()), (0, 0), 1.5)
    slope = np.gradient(height, axis=0) * depth.max()
    light = np.where(tone, tone, 100) / 100 * (1 + build.uniform(-0.2, 0.7) * (height - 0.7))
    for grain in ((14, 14), (3, 3), (4, 40), (50, 5)):
        light *= 1 + 0.25 * build.random() ** 3 * noise(pose, tone.shape, *grain)
    back = colour(build)
    belly = back + build.random() ** 2 * (220 - back)
    blend = np.clip(0.4 + slope * pose.uniform(0, 1.5), 0, 1)[..., None]
    image = (back + blend * (belly - back)) * light[..., None] * pose.uniform(0.85, 1.15)
    if skin is not None:
        image = cv2.resize(np.rot90(skin, int(pose.integers(4))), (SIDE, SIDE)) * light[..., None]
    if build.random() < 0.35:  # bars, spots or sores
        grain = [(5, 60), (5, 5), (16, 16)][build.integers(3)]
        marks = np.clip(3 * (noise(pose, tone.shape, *grain) - build.uniform(0.3, 1.6)), 0, 0.8)
        image += marks[..., None] * (colour(build, 0.8) - image)
    glints = noise(pose, tone.shape, 8, 3) * (height > 0.7) > build.uniform(1.2, 3.5)
    image[glints] += 90
    eye = (parts[-1][3] * 0.7 + parts[-1][-4] * 0.3) * 0.46 * SIDE + SIDE / 2 * (1 + 1j)
    picture = image.clip(0, 255).astype(np.uint8)
    cv2.circle(picture, (int(eye.real), int(eye.imag)), int(build.integers(1, 4)), (20, 20, 20), -1)
    x, y, across, down = cv2.boundingRect(mask)
    return View(picture[y : y + down, x : x + across], mask[y : y + down, x : x + across])
