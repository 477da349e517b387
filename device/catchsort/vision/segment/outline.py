"""Which pixels of a close-up are animal, and which are background, shadow or glare."""

import math
from functools import cached_property

import cv2
import numpy as np

from catchsort.core.types import Floats, Image, Mask
from catchsort.vision.segment.background import FAINT
from catchsort.vision.segment.masks import above, below, block, both, either, without

_BLACK = 6
"""Added to levels before they are divided, so that noise in the dark is not taken for contrast."""
_SHADOW = (0.46, 0.7)
"""The brightness of the deepest shadow and of a usual one, over the background's."""
_SHEEN = 1.35
"""The same for the brightest sheen."""
_TINT = 5.0
"""The least change of hue that light alone does not explain, in levels. Deep shade may add as much again."""
_DETAIL = 0.03
"""Shadows are smoother than this, as a share of the background's brightness."""
_EDGE = 30
"""The least step in contrast at a real edge."""
_SHARP = (0.18, 0.55)
"""The step at a patch's rim over its contrast: under the first it is light, over the second a thing."""
_CONTRAST = np.array([[1.0, 1.5, 1.5]])
"""The weights of Y, Cr and Cb in a pixel's contrast."""


class Outline:
    """From a close-up and its background as YCrCb, with the background's `sway` and `noise`."""

    def __init__(self, picture: Image, background: Image, sway: Image, noise: Floats) -> None:
        ratio, tint = _against(picture, background)
        sway_light, sway_red, sway_blue = cv2.split(sway)
        level, red, blue, _ = cv2.mean(background)
        grain, tint_noise = float(noise[0]) / (level + _BLACK), float(max(noise[1:]))
        # A mottled belt may keep its hue or its saturation as it brightens.
        unsure = 2 * grain * math.hypot(red - 128, blue - 128)
        steady_tint = tint - cv2.max(sway_red, sway_blue) * np.float32(0.5)
        tinted = above(
            cv2.scaleAdd(np.minimum(ratio, 1), _TINT, steady_tint),
            _TINT + max(_TINT, 3 * tint_noise) + unsure,
        )
        difference = cv2.absdiff(picture, background)
        change = cv2.subtract(cv2.extractChannel(difference, 0), sway_light)
        changed = above(change, max(2 + 0.7 * FAINT * (level + _BLACK), 2.5 * noise[0]))
        self._level = level
        self._faint: Mask = changed | tinted
        self.contrast = cv2.transform(difference, _CONTRAST)
        """How far each pixel's colour is from the background's."""

        # Shadows and glare are smooth, mild and of the background's hue. Weak signs against that add up.
        rough = cv2.blur(cv2.absdiff(ratio, cv2.blur(ratio, (3, 3))), (3, 3)) * (
            1 / max(_DETAIL, 1.6 * grain)
        )
        dark = (_SHADOW[1] - ratio) * (1 / (_SHADOW[1] - _SHADOW[0]))
        bright = (ratio - 1) * (1 / (_SHEEN - 1 + 2 * grain))
        hue = tint / (0.55 * cv2.blur(tint, (13, 13)) + (2 + 2 * tint_noise + unsure))
        signs = cv2.magnitude(cv2.magnitude(rough, hue), cv2.max(cv2.max(dark, bright), 0))
        # A pixel on an edge is part background: it is animal if it has enough of its neighbours' contrast.
        self._nearby = cv2.dilate(self.contrast, block(3))
        inner = cv2.compare(cv2.convertScaleAbs(self.contrast, alpha=2.6), self._nearby, cv2.CMP_GE)
        sure = both(either(tinted, both(changed, above(signs, 1))), inner)
        # Where an animal is much like the background it shows as lace, whose gaps are not to be believed.
        self.mask: Mask = sure | (above(cv2.blur(sure, (7, 7)), 130) & below(self._nearby, 1.5 * _EDGE))

    def solid(self, mask: Mask, allowed: Mask, area: float) -> Mask:
        """Fills glints, spots of the background's colour, and smooth pale bodies. `area` is one animal's."""
        mask, faint = both(mask, allowed), both(self._faint, allowed)
        shown = cv2.countNonZero(mask) / (cv2.countNonZero(faint) + 1)
        if shown < 0.3 and cv2.mean(self.contrast, faint)[0] > _EDGE and self._sharpness(faint) > _SHARP[1]:
            mask = faint
        elif shown < 0.6:
            rim = cv2.dilate(mask, block(3))
            for patch in cv2.findContours(without(faint, mask), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]:
                if len(patch) > 12 and _along(rim, patch).mean() > 0.8 * 255:
                    cv2.drawContours(mask, [patch], 0, (255,), cv2.FILLED)
        contours, nesting = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
        for index in np.flatnonzero(nesting[0, :, 3] >= 0).tolist() if contours else ():
            hole = contours[index]
            share = cv2.contourArea(hole) / area
            # A larger hole with a real edge is background, inside a curled body or between neighbours.
            if share < 0.03 or (share < 0.3 and np.mean(_along(self._steps, hole) < _EDGE) > 0.4):
                cv2.drawContours(mask, [hole], 0, (255,), cv2.FILLED)
        return mask

    def is_light(self, mask: Mask) -> bool:
        """Whether a patch is mild and ends softly, as shade and glare do."""
        mild = cv2.mean(self.contrast, mask)[0] < (1 - _SHADOW[0]) * self._level
        return mild and self._sharpness(mask) < _SHARP[0]

    def _sharpness(self, mask: Mask) -> float:
        """How abruptly a patch ends: near 1 for a thing in focus, near 0 for shade or glare."""
        rim = without(mask, cv2.erode(mask, block(3)))
        return cv2.mean(self._steps, rim)[0] / (cv2.mean(self.contrast, mask)[0] + 1)

    @cached_property
    def _steps(self) -> Image:
        return cv2.subtract(self._nearby, cv2.erode(self.contrast, block(3)))


def _along(image: Image, contour: Image) -> Image:
    xs, ys = contour.reshape(-1, 2).T
    return np.asarray(image[ys, xs])


def _against(picture: Image, background: Image) -> tuple[Floats, Floats]:
    """Brightness over the background's, and the distance in hue from the background under that much light."""
    light, red, blue = cv2.split(picture)
    bare_light, bare_red, bare_blue = cv2.split(background)
    black, grey = np.float32(_BLACK), np.float32(128)
    ratio = (light + black) / (bare_light + black)
    # Shade scales the background's colour, while glare adds white and leaves it as it is.
    shade = np.minimum(ratio, 1)
    return ratio, cv2.magnitude(
        red - grey - (bare_red - grey) * shade, blue - grey - (bare_blue - grey) * shade
    )
