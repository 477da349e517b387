"""A drawn crab, seen from above, of any build and in any pose. Sizes are in carapace widths."""

import cv2
import numpy as np

from catchsort.core.types import Floats, View
from catchsort.simulator.drawn.drawing import Part, limb, mottle, paint

_SHELLS = np.array([(45, 85, 160), (50, 92, 90), (120, 100, 70), (40, 55, 70), (60, 120, 200)], np.float32)
_AROUND = np.exp(2j * np.pi * np.arange(120) / 120)


def draw_crab(rng: np.random.Generator, *, width: float, folded: float | None = None) -> View:
    """One crab facing right, `width` pixels across its carapace.

    `folded` runs from 0, with its limbs stretched out, to 1, with them drawn in. By default it is random.
    """
    folded = rng.random() if folded is None else folded
    length, girth = rng.uniform(0.6, 0.85), rng.uniform(0.026, 0.048)
    limbs = [part for side in (1, -1) for part in _limbs(rng, side, length, girth, folded)]
    light, mask, _ = paint([*limbs, Part(_carapace(rng, length), 1.0)], width)
    light *= 0.75 + 0.7 * np.sqrt(cv2.distanceTransform(mask, cv2.DIST_L2, 3) / width)
    light *= 1 + 0.08 * mottle(rng, mask, 0.1 * width) + 0.06 * mottle(rng, mask, 0.02 * width)
    shell = _SHELLS[rng.integers(len(_SHELLS))] * rng.uniform(0.85, 1.2)
    return View((light[..., None] * shell).clip(0, 255).astype(np.uint8), mask)


def _carapace(rng: np.random.Generator, length: float) -> Floats:
    """From an oval to one that is broad in front and comes to a corner at each side."""
    ahead, aside = _AROUND.real, _AROUND.imag
    pointed, tapered = rng.choice([0, 1], 2) * rng.uniform(0, 0.3, 2)
    aside = aside * (1 - pointed * np.abs(ahead)) * (1 + tapered * ahead)
    return np.asarray(ahead * length / 2 + 1j * aside / np.ptp(aside))


def _limbs(rng: np.random.Generator, side: int, length: float, girth: float, folded: float) -> list[Part]:
    """One side's four legs and its claw."""

    def jointed(angle: float, bend: float, spans: Floats, radii: Floats) -> Part:
        way = np.exp(1j * side * angle)
        hip = 0.35 * complex(length * way.real, way.imag)
        steps = way * np.exp(1j * side * bend * np.array([0, 0, 1, 1.5])) * spans
        return limb(list(hip + np.cumsum([0, *steps])), list(radii), 1.12)

    reach = np.array([0.15, 0.28 - 0.2 * folded, 0.22, 0.18]) * rng.uniform(0.85, 1.15)
    legs = [
        jointed(
            angle + rng.normal(0, 0.12),
            rng.normal(0, 0.3) + folded * rng.uniform(0.3, 1.5),
            reach,
            girth * np.array([1, 1, 1, 0.7, 0.15]),
        )
        for angle in (1.35, 1.7, 2.05, 2.45)
    ]
    claw = np.array([1.3, 1.3, 1.5, rng.uniform(1.8, 2.7), 0.4]) * girth
    return [*legs, jointed(rng.uniform(0.6, 1.05), -rng.uniform(0.2, 0.8) - 1.1 * folded, reach, claw)]
