"""Measures whether a view is good enough to judge."""

from dataclasses import dataclass

import cv2
import numpy as np

from catchsort.core.reasons import Reason
from catchsort.core.types import Image, View
from catchsort.model.spec import QualitySpec
from catchsort.model.views.framing import backdrop

BLOWN_OUT = 250
_EDGE = np.ones((5, 5), np.uint8)


@dataclass(frozen=True)
class Quality:
    size: float
    """The side of a square with the animal's area, in the camera's pixels."""
    sharpness: float
    """Fine detail on the animal, relative to its contrast."""
    glare: float
    """The share of the animal that is blown out."""

    def fault(self, limits: QualitySpec) -> Reason | None:
        if self.size < limits.least_size:
            return Reason.TOO_SMALL
        if self.glare > limits.most_glare:
            return Reason.BLOWN_OUT
        return Reason.BLURRED if self.sharpness < limits.least_sharpness else None


def measure_quality(view: View, framed: Image) -> Quality:
    """`framed` is the view as the model sees it."""
    share = 1.0 if view.mask is None else cv2.countNonZero(view.mask) / view.mask.size
    size = (share * view.image.shape[0] * view.image.shape[1]) ** 0.5
    blank = backdrop(framed.shape[1], framed.shape[0])
    # The cut edge is always sharp, so it is left out.
    animal = cv2.erode(cv2.bitwise_not(cv2.inRange(framed, blank, blank)), _EDGE)
    grey = cv2.cvtColor(framed, cv2.COLOR_BGR2GRAY)
    detail = cv2.meanStdDev(cv2.Laplacian(grey, cv2.CV_16S), mask=animal)[1].item()
    contrast = cv2.meanStdDev(grey, mask=animal)[1].item()
    blown = cv2.bitwise_and(cv2.threshold(grey, BLOWN_OUT - 1, 255, cv2.THRESH_BINARY)[1], animal)
    glare = cv2.countNonZero(blown) / max(1, cv2.countNonZero(animal))
    return Quality(size, detail / (contrast + 4), glare)
