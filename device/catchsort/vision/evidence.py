"""Which pixels of a close-up are animal, and which are belt, shadow or glare."""

import math
from functools import cached_property

import cv2
import numpy as np

from catchsort.core.types import Floats, Image
from catchsort.vision.background import FAINT
from catchsort.vision.masks import NEIGHBOURS, above, below, both, either, without

_DARK_OFFSET = 6
_USUAL_SHADOW = 0.7
_DEEPEST_SHADOW = 0.46
_BRIGHTEST_SHEEN = 1.35
_LEAST_TINT = 5.0
_SHADE_TINT = 5.0
"""Light thrown back by the animals tints their shadows, by up to this much more in the deepest."""
_THROWN_TINT = 0.55
_TRUE_SHADE = 1.8
"""Shadows tinted by less than this show only the camera's noise."""
_THROW = np.ones((21, 21), np.uint8)
_DIM = 45
_LEAST_STEP = 30
_LEAST_DETAIL = 0.03
_CONTRAST = np.array([[1.0, 1.5, 1.5]])


class Evidence:
    """From the picture and the bare belt as YCrCb, and the range that the belt's colour sways through."""

    def __init__(self, picture: Image, belt: Image, sway: Image, noise: Floats, shade_tint: float) -> None:
        self._ratio, self._tint = _against_belt(picture, belt)
        sway_light, sway_red, sway_blue = cv2.split(sway)
        level, red, blue, _ = cv2.mean(belt)
        grain = float(noise[0]) / (level + _DARK_OFFSET)
        # A mottled belt may keep its hue or its saturation as it brightens.
        unsure = 2 * grain * math.hypot(red - 128, blue - 128)
        tint_noise = float(max(noise[1:]))
        steady_tint = self._tint - cv2.max(sway_red, sway_blue) * np.float32(0.5)
        tint = cv2.scaleAdd(np.minimum(self._ratio, 1), _SHADE_TINT, steady_tint)
        tinted = above(tint, _SHADE_TINT + max(_LEAST_TINT, 3 * tint_noise) + unsure)

        difference = cv2.absdiff(picture, belt)
        change = cv2.subtract(cv2.extractChannel(difference, 0), sway_light)
        changed = above(change, max(2 + 0.7 * FAINT * (level + _DARK_OFFSET), 2.5 * noise[0]))
        self.faint = either(changed, tinted)
        """Whatever differs from the belt, shadows included."""
        self.contrast = cv2.transform(difference, _CONTRAST)
        """How far each pixel's colour is from the belt's."""
        detail = cv2.blur(cv2.absdiff(self._ratio, cv2.blur(self._ratio, (3, 3))), (3, 3))
        self._rough = detail * (1 / max(_LEAST_DETAIL, 1.6 * grain))
        bounce = max(0.0, shade_tint - _TRUE_SHADE)
        solid = both(changed, self._unlike_light(grain, 2 + 2 * tint_noise + 3 * bounce + unsure))

        # A pixel on an edge is part belt: it is animal if it has enough of its neighbours' contrast.
        nearby = cv2.dilate(self.contrast, NEIGHBOURS)
        inner = cv2.compare(cv2.convertScaleAbs(self.contrast, alpha=2.6), nearby, cv2.CMP_GE)
        animal = both(either(tinted, solid), inner)
        if bounce and self._plainly_coloured(tinted, animal):
            self.animal = without(both(tinted, inner), self._second_hand())
        else:
            # Where an animal is much like the belt it shows as lace, whose gaps are not to be believed.
            self.animal = either(animal, both(above(cv2.blur(animal, (7, 7)), 130), below(nearby, _DIM)))

    def _unlike_light(self, grain: float, least_hue: float) -> Image:
        """Shadows and glare are smooth and have the belt's hue. Several weak signs add up against them."""
        dark = (_USUAL_SHADOW - self._ratio) * (1 / (_USUAL_SHADOW - _DEEPEST_SHADOW))
        bright = (self._ratio - 1) * (1 / (_BRIGHTEST_SHEEN - 1 + 2 * grain))
        hue = self._tint / (_THROWN_TINT * cv2.blur(self._tint, (13, 13)) + least_hue)
        return above(cv2.magnitude(cv2.magnitude(self._rough, hue), cv2.max(cv2.max(dark, bright), 0)), 1)

    def _second_hand(self) -> Image:
        """Shade that has its tint from a more strongly coloured body beside it."""
        source = cv2.dilate(cv2.blur(self._tint, (3, 3)), _THROW)
        return both(below(self._tint - 0.65 * source, 0), below(self._ratio, _USUAL_SHADOW))

    def _plainly_coloured(self, tinted: Image, animal: Image) -> bool:
        """Smooth, coloured bodies need no other sign, and beside them the others mostly mark deep shade."""
        inside = cv2.erode(tinted, NEIGHBOURS, iterations=3)
        rough = cv2.countNonZero(both(inside, above(self._rough, 1)))
        mostly = cv2.countNonZero(tinted) > 0.5 * cv2.countNonZero(animal)
        return mostly and rough < 0.15 * cv2.countNonZero(inside)

    def is_sharp(self, mask: Image) -> bool:
        """Whether the patch stands out clearly and ends abruptly, as no shadow does."""
        contrast = cv2.mean(self.contrast, mask)[0]
        rim = without(mask, cv2.erode(mask, NEIGHBOURS))
        return contrast > _LEAST_STEP and cv2.mean(self.steps, rim)[0] > 0.55 * contrast

    def is_vague(self, points: Image | None) -> bool:
        """Whether the picture lacks a real edge along much of these points of an outline."""
        if points is None:
            return False
        xs, ys = points.reshape(-1, 2).T
        return bool(np.count_nonzero(self.steps[ys, xs] < _LEAST_STEP) > 0.4 * len(xs))

    @cached_property
    def steps(self) -> Image:
        """How sharply the contrast changes at each pixel."""
        return cv2.morphologyEx(self.contrast, cv2.MORPH_GRADIENT, NEIGHBOURS)

    def shade_tint(self) -> float:
        """The mean tint of the shadows; 0 if there are none to speak of."""
        shadows = both(cv2.inRange(self._ratio, (0.5,), (0.85,)), below(self._rough, 0.7))
        shadows = both(shadows, below(self._tint, 1.6 * _LEAST_TINT))
        enough = cv2.countNonZero(shadows) > 0.15 * cv2.countNonZero(self.faint)
        return cv2.mean(self._tint, shadows)[0] if enough else 0.0

    def shade(self) -> Image:
        """Smooth, dark and barely tinted, as is the belt between animals that lie close."""
        dim = cv2.inRange(self._ratio, (0.2,), (0.72,))
        return both(both(dim, below(self._rough, 1)), below(self._tint, 2.4 * _LEAST_TINT))


def _against_belt(picture: Image, belt: Image) -> tuple[Floats, Floats]:
    """Brightness over the belt's, and the distance in hue from the belt under that much light."""
    light, red, blue = cv2.split(picture)
    belt_light, belt_red, belt_blue = cv2.split(belt)
    offset, grey = np.float32(_DARK_OFFSET), np.float32(128)
    ratio = (light + offset) / (belt_light + offset)
    # Shade scales the belt's colour, while glare adds white and leaves it as it is.
    shade = np.minimum(ratio, 1)
    return ratio, cv2.magnitude(
        red - grey - (belt_red - grey) * shade, blue - grey - (belt_blue - grey) * shade
    )
