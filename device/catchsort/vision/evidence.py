"""Which pixels of a close-up are animal, and which are belt, shadow or glare."""

import cv2
import numpy as np

from catchsort.types import Floats, Image
from catchsort.vision.background import FAINT

_DEEPEST_SHADOW = 0.48
_BRIGHTEST_SHEEN = 1.35
_LEAST_TINT = 5.0
_SHADE_TINT = 5.0
"""Light thrown back by the animals tints their shadows, by up to this much more in the deepest."""
_LEAST_DETAIL = 0.03
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_CONTRAST = np.array([[1.0, 1.5, 1.5]])


class Evidence:
    """From the picture and the bare belt as YCrCb, and the range that the belt's colour sways through."""

    def __init__(self, picture: Image, belt: Image, sway: Image, noise: Floats) -> None:
        light, red, blue = cv2.split(picture)
        belt_light, belt_red, belt_blue = cv2.split(belt)
        sway_light, sway_red, sway_blue = cv2.split(sway)
        self._ratio = (light + np.float32(6)) / (belt_light + np.float32(6))
        shade = np.minimum(self._ratio, 1)
        # Shade scales the belt's colour, while glare adds white and leaves it as it is.
        grey = np.float32(128)
        self._tint = cv2.magnitude(
            red - grey - (belt_red - grey) * shade, blue - grey - (belt_blue - grey) * shade
        )
        tint = cv2.scaleAdd(shade, _SHADE_TINT, self._tint - cv2.max(sway_red, sway_blue) * np.float32(0.5))
        tinted = cv2.compare(tint, (_SHADE_TINT + max(_LEAST_TINT, 3 * noise[1], 3 * noise[2]),), cv2.CMP_GT)

        level = cv2.mean(belt_light)[0] + 6
        grain = noise[0] / level
        difference = cv2.absdiff(picture, belt)
        change = cv2.subtract(cv2.extractChannel(difference, 0), sway_light)
        changed = cv2.compare(change, (max(2 + 0.7 * FAINT * level, 2.5 * noise[0]),), cv2.CMP_GT)
        lighting = cv2.inRange(self._ratio, (_DEEPEST_SHADOW,), (_BRIGHTEST_SHEEN + 2 * grain,))
        # Shadows and glare are smooth; a pale animal is not.
        detail = cv2.blur(cv2.absdiff(self._ratio, cv2.blur(self._ratio, (3, 3))), (3, 3))
        self._smooth = cv2.compare(detail, (max(_LEAST_DETAIL, 1.6 * grain),), cv2.CMP_LE)

        self.contrast = cv2.transform(difference, _CONTRAST)
        """How far each pixel's colour is from the belt's."""
        # A pixel on an edge is part belt: it is animal if it has enough of its neighbours' contrast.
        inner = cv2.compare(
            cv2.convertScaleAbs(self.contrast, alpha=2.8), cv2.dilate(self.contrast, _NEIGHBOURS), cv2.CMP_GE
        )
        self.animal = (tinted | (changed & ~(lighting & self._smooth))) & inner
        self.faint = changed | tinted
        """Whatever differs from the belt, shadows included."""

    def shade(self) -> Image:
        """Smooth, dark and barely tinted, as is the belt between animals that lie close."""
        dim = cv2.inRange(self._ratio, (0.2,), (0.72,))
        return dim & self._smooth & cv2.compare(self._tint, (2.2 * _LEAST_TINT,), cv2.CMP_LT)
