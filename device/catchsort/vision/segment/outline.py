"""Which pixels of a close-up are animal, and which are background, shadow or glare."""

import math
from collections.abc import Sequence
from functools import cached_property

import cv2
import numpy as np

from catchsort.core.types import Floats, Image, Mask
from catchsort.vision.segment.background import FAINT
from catchsort.vision.segment.masks import above, below, block, both, either, enlarged, without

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
_BARELY = (2 * FAINT, 3 * FAINT)
"""A patch with less contrast than the first must be as sharp as a thing; the demand ends at the second."""
_COLOUR = 1.5
"""What a level of Cr or Cb adds to a pixel's contrast, against one of Y."""
_BOUNCE = 0.55
"""Light thrown back by an animal tints its shadow by this share of the tint around."""
_RIM = 0.38
"""The share of its neighbours' contrast at which a pixel on the rim is animal."""
_REAL = cv2.CV_32F


class Outline:
    """From a close-up and its background as YCrCb, with the background's `sway` and `noise`.

    The background and its sway span the close-up, and may be coarser.
    """

    def __init__(self, picture: Image, background: Image, sway: Image, noise: Floats) -> None:
        size = picture.shape[1::-1]
        self._level, red, blue, _ = cv2.mean(background)
        grain, tint_noise = float(noise[0]) / (self._level + _BLACK), float(max(noise[1], noise[2]))
        # A mottled belt may keep its hue or its saturation as it brightens.
        unsure = 2 * grain * math.hypot(red - 128, blue - 128)
        sway_light, sway_red, sway_blue = cv2.split(sway)
        planes, bare = cv2.split(picture), [cv2.resize(plane, size) for plane in cv2.split(background)]
        light, *colours = (cv2.absdiff(*pair) for pair in zip(planes, bare, strict=True))
        colour = cv2.add(colours[0], colours[1])
        self.contrast: Image = cv2.addWeighted(light, 1, colour, _COLOUR, 0)
        """How far each pixel's colour is from the background's."""
        ratio, shade, tint = _against(planes, bare)
        steady_tint = cv2.addWeighted(
            tint, 1, enlarged(cv2.max(sway_red, sway_blue), size), -0.5, 0, dtype=_REAL
        )
        tinted = above(cv2.scaleAdd(shade, _TINT, steady_tint), _TINT + max(_TINT, 3 * tint_noise) + unsure)
        least = max(2 + 0.7 * FAINT * (self._level + _BLACK), 2.5 * noise[0])
        changed = above(cv2.subtract(light, enlarged(sway_light, size)), least)
        self._faint = either(changed, tinted)

        # Shadows and glare are smooth, mild and of the background's hue. Weak signs against that add up.
        rough: Floats = cv2.blur(cv2.absdiff(ratio, cv2.blur(ratio, (3, 3))), (3, 3))
        rough *= 1 / max(_DETAIL, 1.6 * grain)
        dark = (_SHADOW[1] - ratio) * (1 / (_SHADOW[1] - _SHADOW[0]))
        bright = (ratio - shade) * (1 / (_SHEEN - 1 + 2 * grain))
        hue = tint / (_BOUNCE * cv2.blur(tint, (13, 13)) + (2 + 2 * tint_noise + unsure))
        signs = cv2.magnitude(cv2.magnitude(rough, hue), cv2.max(dark, bright))
        # A pixel on an edge is part background: it is animal if it has enough of its neighbours' contrast.
        self._nearby = cv2.dilate(self.contrast, block(3))
        inner = cv2.compare(cv2.convertScaleAbs(self.contrast, alpha=1 / _RIM), self._nearby, cv2.CMP_GE)
        # Compression smears colour past an edge, but not brightness.
        smear = cv2.compare(cv2.add(colour, colour), cv2.dilate(colour, block(9)), cv2.CMP_LT)
        tinted = without(tinted, without(both(smear, below(colour, _EDGE)), changed))
        sure = both(either(tinted, both(changed, above(signs, 1))), inner)
        # Where an animal is much like the background it shows as lace, whose gaps are not to be believed.
        self.mask = either(sure, both(above(cv2.blur(sure, (7, 7)), 130), below(self._nearby, 1.5 * _EDGE)))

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

    def contrast_of(self, mask: Mask) -> float:
        """A patch's mean contrast; 0 if it is mild and ends softly, as shade and glare do."""
        contrast = cv2.mean(self.contrast, mask)[0]
        if contrast > (1 - _SHADOW[0]) * self._level:
            return contrast
        least = np.interp(contrast / (self._level + _BLACK), _BARELY, _SHARP[::-1])
        return contrast if self._sharpness(mask) > least else 0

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


def _against(picture: Sequence[Image], background: Sequence[Image]) -> tuple[Floats, Floats, Floats]:
    """Brightness over the background's; the same capped at 1; and the change of hue in that much light."""
    light, red, blue = (plane.astype(np.float32) for plane in picture)
    bare_light, bare_red, bare_blue = (plane.astype(np.float32) for plane in background)
    ratio = (light + _BLACK) / (bare_light + _BLACK)
    # Shade scales the background's colour, while glare adds white and leaves it as it is.
    shade = cv2.threshold(ratio, 1, 1, cv2.THRESH_TRUNC)[1]
    tint = cv2.magnitude(red - 128 - (bare_red - 128) * shade, blue - 128 - (bare_blue - 128) * shade)
    return ratio, shade, tint
