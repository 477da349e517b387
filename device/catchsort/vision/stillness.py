"""A cheap test of whether anything is happening, to spare four lookouts an empty belt."""

import math

import cv2

from catchsort.core.types import Frame, Image

_THUMBNAIL = (96, 54)
_LEAST_CHANGE = 28
_LONGEST_REST = 0.4
_ALERT = 0.5
"""Seconds for which every frame is passed on after a change."""


class Stillness:
    def __init__(self) -> None:
        self._thumbnail: Image | None = None
        self._checked = self._passed = self._changed = -math.inf

    def broken(self, frame: Frame) -> bool:
        """Whether the frame needs looking at."""
        if abs(frame.time - self._changed) < _ALERT:
            return True
        if abs(frame.time - self._checked) < 1 / 31:
            return False
        self._checked = frame.time
        thumbnail = cv2.resize(frame.image, _THUMBNAIL)
        if self._thumbnail is not None and cv2.norm(thumbnail, self._thumbnail, cv2.NORM_INF) > _LEAST_CHANGE:
            self._changed = frame.time
        elif abs(frame.time - self._passed) < _LONGEST_REST:
            return False
        self._thumbnail, self._passed = thumbnail, frame.time
        return True
