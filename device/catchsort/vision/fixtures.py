"""Tells what has become part of the scene, such as glare or a moved rail, from what is passing through."""

import cv2
import numpy as np

from catchsort.types import Image
from catchsort.vision.blobs import Blobs

_FULL = 200
_SAME = (16, 16, 16)
_NEIGHBOURS = np.ones((3, 3), np.uint8)


class Fixtures:
    """A running majority vote, in each covered pixel, on its colour."""

    def __init__(self, picture: Image) -> None:
        self._colour = picture.copy()
        self._votes = np.zeros(picture.shape[:2], np.uint8)

    def update(
        self, picture: Image, covered: Image, blobs: Blobs, beltlike: Image, glare: Image, wait: float
    ) -> Image:
        """A mask of the fixtures, after `wait` more of the time that it takes to become one."""
        doubtful = covered & (beltlike | glare | ~blobs.mask(blobs.riding & blobs.steady))
        cv2.copyTo(picture, cv2.compare(self._votes, (0,), cv2.CMP_EQ), self._colour)
        same = cv2.inRange(cv2.absdiff(picture, self._colour), (0, 0, 0), _SAME) & doubtful
        cv2.copyTo(picture, same, self._colour)
        vote = np.uint8(max(1, round(_FULL * min(0.25, wait))))
        self._votes = cv2.add(cv2.subtract(self._votes, ~same & vote), same & vote) & covered
        likely = (blobs.mask(blobs.fixed) | beltlike | glare) & cv2.compare(
            self._votes, (0.3 * _FULL,), cv2.CMP_GE
        )
        again = cv2.compare(self._votes, (int(vote),), cv2.CMP_GT)
        settled = cv2.compare(self._votes, (_FULL,), cv2.CMP_GE) | likely
        return cv2.dilate(settled, _NEIGHBOURS) & same & again
