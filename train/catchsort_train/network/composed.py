"""Views that no one has to photograph: animals lying on each other, and things that are no such animal."""

import cv2
import numpy as np

from catchsort.core.pictures import shrink
from catchsort.core.types import Floats, Image, Mask, View

Random = np.random.Generator

SIDE = 288
"""An animal's length here, in pixels: more than a network sees, so that no resampling gives it away."""
CANVAS = 2 * SIDE
LEAST_SHOWN = 0.25
"""Of the lower animal. With less to see, nobody could tell that it is there."""
TRIES = 20


def stacked(lower: View, upper: View, rng: Random) -> View:
    """One animal across, along or against another."""
    angle = rng.uniform(0, 2 * np.pi)
    below = _placement(lower, angle, np.zeros(2), 1)
    mask = _moved_mask(lower, below)
    for _ in range(TRIES):
        turn = (
            rng.choice([0, np.pi]) + rng.normal(0, 0.25) if rng.random() < 0.4 else rng.uniform(0, 2 * np.pi)
        )
        above = _placement(
            upper, angle + turn, rng.normal(0, rng.uniform(0.05, 0.25), 2), rng.uniform(0.8, 1.2)
        )
        cover = _moved_mask(upper, above)
        if 0 < np.count_nonzero(mask & cover) <= (1 - LEAST_SHOWN) * cv2.countNonZero(mask):
            break
    both = cv2.bitwise_or(mask, cover)
    left, top, across, down = cv2.boundingRect(both)
    window = np.s_[top : top + down, left : left + across]
    corner = np.array([[0, 0, left], [0, 0, top]])
    under, over = (
        cv2.warpAffine(view.image, matrix - corner, (across, down), borderMode=cv2.BORDER_REPLICATE)
        for view, matrix in ((lower, below), (upper, above))
    )
    alpha = cv2.blur(cover[window], (3, 3)) * np.float32(1 / 255)
    shadow = cv2.blur(np.roll(alpha, rng.integers(-5, 6, 2), (0, 1)), (7, 7)) * np.float32(
        rng.uniform(0, 0.45)
    )
    under = cv2.blendLinear(under, np.zeros_like(under), 1 - shadow, shadow)
    return View(cv2.blendLinear(over, under, alpha, 1 - alpha), both[window])


def outlier(animal: View, rng: Random) -> View:
    """The animal's skin in a drawn shape, a drawn surface in its shape, or both drawn."""
    assert animal.mask is not None
    kind = rng.random()
    if kind < 0.15:
        height, width = shrink(animal.image, SIDE).shape[:2]
        mask = cv2.resize(animal.mask, (width, height))
    else:
        mask = _shape(rng)
    if kind < 0.5:
        surface = _surface(animal, mask.shape, rng)
    else:
        skin = _skin(animal, mask.shape, rng) if kind < 0.7 else _reshaped(animal, mask, rng)
        grey = cv2.cvtColor(skin, cv2.COLOR_BGR2GRAY)[..., None].astype(np.float32)
        surface = grey + (skin - grey) * rng.uniform(-0.3, 1.2)
    # A round body is darker or paler towards its edge, and its back differs from its belly.
    depth = np.sqrt(cv2.distanceTransform(mask, cv2.DIST_L2, 3))
    slope = np.linspace(-1, 1, len(mask), dtype=np.float32)[:, None]
    light = 1 + rng.uniform(-0.2, 0.5) * (depth / (depth.max() + 1e-6) - 0.7) + rng.normal(0, 0.3) * slope
    return View(np.clip(surface * light[..., None].astype(np.float32), 0, 255).astype(np.uint8), mask)


def _placement(view: View, angle: float, offset: Floats, size: float) -> Floats:
    """From the view's pixels onto the canvas, with its long axis at this angle. `offset` is in lengths."""
    assert view.mask is not None
    pixel = np.array(view.image.shape[1::-1]) / view.mask.shape[::-1]
    points = cv2.findNonZero(view.mask).reshape(-1, 2)[::7] * pixel
    centre = points.mean(axis=0)
    axis = np.linalg.eigh((points - centre).T @ (points - centre))[1][:, 1]
    scale = size * SIDE / max(np.ptp(points @ axis), 8)
    matrix = cv2.getRotationMatrix2D(centre.tolist(), np.degrees(np.arctan2(axis[1], axis[0]) - angle), scale)
    matrix[:, 2] += CANVAS / 2 + SIDE * offset.clip(-0.45, 0.45) - centre
    return np.asarray(matrix)


def _moved_mask(view: View, matrix: Floats) -> Mask:
    assert view.mask is not None
    pixel = np.array(view.image.shape[1::-1]) / view.mask.shape[::-1]
    moved = cv2.warpAffine(view.mask, matrix * [*pixel, 1], (CANVAS, CANVAS))
    return np.asarray(cv2.threshold(moved, 127, 255, cv2.THRESH_BINARY)[1])


def _shape(rng: Random) -> Mask:
    """A lump, a shard or a bent spindle, at times with fins or limbs."""
    kind, slim = rng.random(), np.exp(rng.uniform(0, np.log(7)))
    if kind < 0.5:
        along = np.linspace(0, 1, 40)
        girth = np.sin(np.pi * along ** rng.uniform(0.5, 1)) ** rng.uniform(0.4, 1) / max(slim, 2) / 2
        girth = np.maximum(girth, (along - 0.8) * rng.uniform(0, 0.8))
        spine = rng.normal(0, 0.35) * (along - 0.5) ** 2 + rng.normal(0, 0.02) * np.sin(2 * np.pi * along)
        points = np.concatenate([np.c_[along, spine + girth], np.c_[along, spine - girth][::-1]])
    else:
        angles = np.sort(rng.uniform(0, 2 * np.pi, rng.integers(5, 9) if kind < 0.65 else 80))
        waves = np.arange(2, 7)[:, None]
        ripple = rng.normal(0, rng.uniform(0, 0.3) / waves) * np.cos(
            waves * angles + rng.uniform(0, 7, (5, 1))
        )
        points = np.c_[np.cos(angles), np.sin(angles) / slim**0.7] * np.exp(ripple.sum(axis=0))[:, None]
    points = (points - points.mean(axis=0)) * SIDE / np.ptp(points, axis=0).max() + CANVAS / 2
    mask = cv2.fillPoly(np.zeros((CANVAS, CANVAS), np.uint8), [points.astype(np.int32)], (255,))
    reach = SIDE * rng.uniform(0.03, 0.15)
    for root in points[rng.integers(len(points), size=rng.integers(1, 10) * (rng.random() < 0.6))]:
        limb = root + np.cumsum([[0, 0], *rng.normal(0, reach, (2, 2))], axis=0)
        if rng.random() < 0.5:
            cv2.fillPoly(mask, [limb.astype(np.int32)], (255,))
        cv2.polylines(mask, [limb.astype(np.int32)], False, (255,), int(rng.integers(2, 16)))
    left, top, across, down = cv2.boundingRect(mask)
    return np.pad(mask[top : top + down, left : left + across], 3)


def _skin(animal: View, shape: tuple[int, ...], rng: Random) -> Image:
    """A patch from the thick of the animal, mirrored until it fills the shape."""
    assert animal.mask is not None
    image = shrink(animal.image, SIDE)
    depth = cv2.distanceTransform(np.pad(cv2.resize(animal.mask, image.shape[1::-1]), 1), cv2.DIST_C, 3)[
        1:-1, 1:-1
    ]
    y, x = rng.choice(np.argwhere(depth >= 0.7 * depth.max()))
    reach = max(1, int(depth[y, x]))
    patch = image[max(0, y - reach + 1) : y + reach, max(0, x - reach + 1) : x + reach]
    zoom = np.exp(rng.uniform(0, 1.6, 2)) * (1.5, 1)
    turn = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), 1) * zoom[:, None]
    return cv2.warpAffine(patch, turn, shape[::-1], borderMode=cv2.BORDER_REFLECT)


def _reshaped(animal: View, shape: Mask, rng: Random) -> Image:
    """The animal stretched, slice by slice, until it fills the shape: real detail in the wrong outline."""
    matrix = _placement(animal, rng.choice([0, np.pi]), np.zeros(2), 1)
    image = cv2.warpAffine(animal.image, matrix, (CANVAS, CANVAS), borderMode=cv2.BORDER_REPLICATE)
    body = _moved_mask(animal, matrix)
    left, _, length, _ = cv2.boundingRect(body)
    columns = np.linspace(left + 0.1 * length, left + 0.9 * length - 1, shape.shape[1])

    def spans(inside: Floats) -> tuple[Floats, Floats]:
        """The middle and the thickness of each column, smoothed along the length."""
        sums = np.stack([np.arange(len(inside)) @ inside, inside.sum(axis=0)]).astype(np.float32)
        rows, thickness = cv2.blur(sums, (31, 1)) + 1e-3
        return rows / thickness, thickness

    (middle, thickness), (own_middle, own_thickness) = (
        spans(body[:, columns.astype(int)] > 0),
        spans(shape > 0),
    )
    across = ((np.arange(len(shape))[:, None] - own_middle) / own_thickness).clip(-0.6, 0.6)
    places = np.broadcast_arrays(columns, middle + 0.6 * thickness * across)
    x, y = (place.astype(np.float32, order="C") for place in places)
    return cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _surface(animal: View, shape: tuple[int, ...], rng: Random) -> Floats:
    """Clouds, grain, stripes and spots, in the animal's colour, in grey or in any other."""
    assert animal.mask is not None
    own = cv2.mean(cv2.resize(animal.image, animal.mask.shape[::-1]), animal.mask)[:3]
    grey = rng.uniform(25, 220) + rng.normal(0, 8, 3)
    colour = [np.array(own), grey, grey, rng.uniform(10, 240, 3)][rng.integers(4)]

    def clouds(cells: float, stretch: float = 1) -> Floats:
        noise = rng.standard_normal(
            (int(cells * stretch * shape[0] / shape[1]) + 2, int(cells) + 2), np.float32
        )
        return cv2.resize(noise, shape[::-1], interpolation=cv2.INTER_CUBIC)

    stretch = np.exp(rng.normal(0, 0.8))
    light = sum(clouds(cells, stretch) * rng.uniform(0, 0.2) * rng.random() for cells in (4, 12, 40, 110))
    if rng.random() < 0.4:
        light = light + (clouds(rng.uniform(8, 60), stretch) > rng.uniform(0.8, 2.2)) * rng.normal(0, 0.6)
    tint = clouds(4)[..., None] * rng.normal(0, 0.06, 3)
    return np.asarray(colour * np.exp(np.asarray(light)[..., None] + tint), np.float32)
