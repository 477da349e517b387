"""Tells what has become part of the scene, such as glare or a moved rail, from what is passing through."""

import cv2
import numpy as np

from catchsort.types import Image
from catchsort.vision.blobs import Blobs

_STAY_VIEWS = 0.4
"""A colour that holds its spot while this share of a view of belt goes by is a fixture."""
_STAY_SECONDS = 20.0
"""The same, while the belt stands or its motion cannot be seen."""
_FULL = 200
_SAME = (14, 14, 14)
_NEIGHBOURS = np.ones((3, 3), np.uint8)


class Fixtures:
    """A running majority vote, in each covered pixel, on its colour."""

    def __init__(self, picture: Image) -> None:
        self._colour = picture.copy()
        self._votes = np.zeros(picture.shape[:2], np.uint8)

    def update(self, picture: Image, covered: Image, blobs: Blobs, views: float, seconds: float) -> Image:
        """A mask of the fixtures, after the belt has run `views` further in `seconds`."""
        doubtful = covered & ~blobs.mask(blobs.riding & blobs.steady)
        cv2.copyTo(picture, cv2.compare(self._votes, (0,), cv2.CMP_EQ), self._colour)
        same = cv2.inRange(cv2.absdiff(picture, self._colour), (0, 0, 0), _SAME) & doubtful
        vote = np.uint8(max(1, round(_FULL * min(0.34, views / _STAY_VIEWS + seconds / _STAY_SECONDS))))
        self._votes = cv2.add(cv2.subtract(self._votes, ~same & vote), same & vote) & covered
        settled = cv2.compare(self._votes, (_FULL,), cv2.CMP_GE) | blobs.mask(blobs.fixed)
        return cv2.dilate(settled, _NEIGHBOURS) & (same | ~covered)
