"""A drawn hand and arm, bare or gloved, seen from above. Sizes are in palm widths."""

from dataclasses import dataclass

import cv2
import numpy as np

from catchsort.core.types import Floats, View
from catchsort.simulator.drawn.drawing import Part, limb, mottle, paint

_PALEST, _DARKEST = np.array([185, 200, 240]), np.array([32, 48, 78])
_GLOVES = np.array(
    [
        (200, 120, 40),
        (30, 120, 240),
        (50, 210, 235),
        (70, 140, 40),
        (235, 235, 235),
        (30, 30, 30),
        (40, 40, 190),
    ]
)
_AROUND = np.exp(2j * np.pi * np.arange(32) / 32)


@dataclass(frozen=True)
class Hand:
    view: View
    """Pointing right, with the arm to the left."""
    grip: complex
    """Where the fingers close on an animal, in the view's pixels."""


def draw_hand(rng: np.random.Generator, *, width: float, arm: float) -> Hand:
    """A hand `width` pixels across the palm, on an arm `arm` pixels long, of random shape and colours."""
    wrist, palm = rng.uniform(0.26, 0.46), rng.uniform(0.42, 0.68)
    stations = np.array([0, 0.6, 3, 3.1 + arm / width])
    joints = -stations * np.exp(1j * rng.normal(0, 0.12))
    forearm = limb(list(joints), list(wrist + np.array([0, 0, 1, 1]) * rng.uniform(0, 0.25)), 1.0)
    fingers, reach = _fingers(rng, palm)
    square = rng.uniform(0.55, 1)
    x, y = (np.sign(axis) * np.abs(axis) ** square for axis in (_AROUND.real, _AROUND.imag))
    plain = rng.random() < 0.3
    parts = [*fingers, forearm, Part(palm * x + 0.5j * y, 1.0)]
    light, mask, corner = paint(parts, width, edge=1 if plain else rng.uniform(0.6, 1))
    if not plain:
        depth = cv2.distanceTransform(mask, cv2.DIST_L2, 3) / width
        height = cv2.GaussianBlur(np.sqrt(depth), (0, 0), width / 30)
        light *= 1 + rng.uniform(0, 0.8) * (height - 0.5)
        light *= 1 + rng.normal(0, 0.1) * width * np.gradient(height, axis=0)
    along = np.arange(mask.shape[1]) / width + corner.real
    image = np.empty((*mask.shape, 3), np.float32)
    for start, colour in _clothing(rng, palm):
        covered = np.s_[:, : max(1, int(np.searchsorted(along, start)))]
        image[covered] = colour
        if not plain:
            image[covered] *= _weave(rng, mask[covered], width)[..., None]
    image *= light[..., None]
    return Hand(View(image.clip(0, 255).astype(np.uint8), mask), (reach - corner) * width)


def _fingers(rng: np.random.Generator, palm: float) -> tuple[list[Part], float]:
    """Spread, closed, curled under or pinching; and how far they reach."""
    length = rng.uniform(0.45, 1) if rng.random() < 0.75 else rng.uniform(0, 0.3)
    spread, girth = 0.7 * rng.random() ** 2, rng.uniform(0.07, 0.14)
    count = rng.choice([0, 1, 2, 3, 4, 5], p=[0.1, 0.04, 0.08, 0.06, 0.6, 0.12])
    side = rng.choice([-1, 1])
    roots = [(palm * 0.6 + 1j * place, place * 2 * spread) for place in np.linspace(-0.37, 0.37, count)]
    if rng.random() < 0.75:
        roots.append((0.3j * side, side * rng.uniform(0.4, 1.2)))
    parts = []
    for root, angle in roots:
        way, span = np.exp(1j * angle), (0.3 + length) * rng.uniform(0.8, 1.05)
        knuckle = root + way * span * 0.55
        way *= np.exp(-1j * angle * rng.uniform(0, 0.8))
        tip = knuckle + way * span * 0.45
        radii = girth * np.array([1.15, 1, 0.9, 0.4])
        parts.append(limb([root, knuckle, tip, tip + way * girth * 0.7], list(radii), 1.0))
    return parts, palm + (0.8 * length if count else 0)


def _clothing(rng: np.random.Generator, palm: float) -> list[tuple[float, Floats]]:
    """From the fingers to the elbow: where each colour starts."""
    skin = (_PALEST + rng.random() * (_DARKEST - _PALEST)) * rng.uniform(0.9, 1.1, 3)

    def dye() -> Floats:
        usual = _GLOVES[rng.integers(len(_GLOVES))] * rng.uniform(0.8, 1.1, 3)
        return np.asarray(usual if rng.random() < 0.6 else rng.uniform(15, 240, 3))

    gloved = rng.random() < 0.6
    layers = [(np.inf, dye() if gloved else skin)]
    end = -palm * rng.uniform(0.6, 1.3) - rng.choice([0, 0, 1.5]) * rng.random()
    if gloved and rng.random() < 0.4:
        layers.append((end, skin if rng.random() < 0.7 else dye()))
        end -= rng.uniform(0.2, 2)
    if rng.random() < 0.6:
        layers.append((end, dye() * rng.uniform(0.4, 1)))
    return layers


def _weave(rng: np.random.Generator, like: Floats, width: float) -> Floats:
    """Creases, stains, knitting, wet glints or stripes."""
    shade = np.ones(like.shape, np.float32)
    for grain in (0.5, 0.15, 0.04):
        shade += 0.2 * rng.random() ** 3 * mottle(rng, like, max(1, grain * width))
    if rng.random() < 0.12:
        for axis in rng.permutation(np.indices(like.shape))[: rng.integers(1, 3)]:
            shade *= 1 + rng.uniform(0.1, 0.4) * np.sign(np.sin(axis / width * rng.uniform(10, 40)))
    if rng.random() < 0.15:
        shade += 0.8 * (mottle(rng, like, max(1, 0.12 * width)) > 1.6)
    return shade
