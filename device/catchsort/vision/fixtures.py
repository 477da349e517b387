"""Tells what has become part of the scene, such as glare or a moved rail, from what is passing through."""

import cv2
import numpy as np

from catchsort.core.types import Image
from catchsort.vision.blobs import Blobs
from catchsort.vision.masks import NEIGHBOURS, above, both, either, equal

_FULL = 200
_SAME = (16, 16, 16)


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
        cv2.copyTo(picture, equal(self._votes, 0), self._colour)
        same = both(cv2.inRange(cv2.absdiff(picture, self._colour), (0, 0, 0), _SAME), doubtful)
        cv2.copyTo(picture, same, self._colour)
        vote = np.uint8(max(1, round(_FULL * min(0.25, wait))))
        self._votes = cv2.add(cv2.subtract(self._votes, ~same & vote), same & vote) & covered
        likely = both(
            either(either(blobs.mask(blobs.fixed), beltlike), glare), above(self._votes, 0.3 * _FULL - 1)
        )
        again = above(self._votes, int(vote))
        settled = either(above(self._votes, _FULL - 1), likely)
        return both(both(cv2.dilate(settled, NEIGHBOURS), same), again)
