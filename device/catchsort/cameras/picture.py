"""Notices a camera that delivers frames but sees nothing."""

import math

import cv2
import numpy as np

from catchsort.cameras.base import FAULT_AFTER
from catchsort.core.types import Deferred, Image

LOOK_EVERY = 0.5
"""Seconds after which a picture is decoded for this check alone."""
SAMPLED_ROWS = 24
DARK_MEAN = 8
LIT_LEVEL = 32
LIT_SHARE = 0.001
"""A black belt with anything on it has more lit pixels than this; a sensor's hot pixels are fewer."""


class PictureCheck:
    """Black: next to no light. Frozen: the very same bytes, which a sensor's noise never gives."""

    def __init__(self) -> None:
        self.fault: str | None = None
        self._lit_at: float | None = None
        self._changed_at = 0.0
        self._last_rows = b""
        self._frozen = False
        self._looked_at = -math.inf
        self._passed: tuple[Deferred, float, bool] | None = None

    def see(self, picture: Image | Deferred, time: float, *, whole: bool) -> None:
        """Only whole pictures show a freeze: a codec predicts a still belt without any noise.

        A deferred picture is checked when the next one comes, if its reader has decoded it by then.
        """
        passed, self._passed = self._passed, None
        if passed and "image" in vars(passed[0]):
            self._look(passed[0].image, *passed[1:])
        if not isinstance(picture, Deferred):
            self._look(picture, time, whole)
        elif time - self._looked_at >= LOOK_EVERY:
            self._look(picture.image, time, whole)
        else:
            self._passed = picture, time, whole

    def _look(self, image: Image, time: float, whole: bool) -> None:
        self._looked_at = time
        rows = np.ascontiguousarray(image[:: max(1, len(image) // SAMPLED_ROWS)])
        if self._lit_at is None or not is_black(rows):
            self._lit_at = time
        if whole:
            sample = rows.tobytes()
            if sample != self._last_rows:
                self._last_rows, self._changed_at = sample, time
            self._frozen = time - self._changed_at >= FAULT_AFTER
        if time - self._lit_at >= FAULT_AFTER:
            self.fault = "the picture is black: check the light and the lens"
        else:
            self.fault = "the picture is frozen" if self._frozen else None


def is_black(image: Image) -> bool:
    dark = max(cv2.mean(image)) < DARK_MEAN
    return dark and bool(np.count_nonzero(image > LIT_LEVEL) < LIT_SHARE * image.size)
