"""The shape of what may be one animal in a close-up."""

from functools import cached_property

import cv2

from catchsort.types import Image


class Body:
    """Sizes and points are in the close-up's pixels."""

    def __init__(self, mask: Image) -> None:
        self.mask = mask
        self.area = cv2.countNonZero(mask)
        self.depth = cv2.distanceTransform(mask, cv2.DIST_L2, 3)
        """Each pixel's distance from the outline."""
        _, radius, _, (x, y) = cv2.minMaxLoc(self.depth)
        self.radius = min(max(radius, 0.5), max(mask.shape))
        self.heart = complex(x + 0.5, y + 0.5)
        """Its deepest point, which unlike the centre of a curled body is always on it."""
        self.clump = False
        """It may hold parts of more than one animal."""

    @cached_property
    def centre(self) -> complex:
        moments = cv2.moments(self.mask)
        return complex(moments["m10"] / moments["m00"] + 0.5, moments["m01"] / moments["m00"] + 0.5)

    def holds(self, point: complex) -> bool:
        x, y = int(point.real), int(point.imag)
        return 0 <= x < self.mask.shape[1] and 0 <= y < self.mask.shape[0] and bool(self.mask[y, x])

    def erase(self, outlines: list[Image]) -> None:
        """Removes separate specks, which leaves the depth of the rest as it was."""
        cv2.drawContours(self.mask, outlines, -1, (0,), cv2.FILLED)
        self.area = cv2.countNonZero(self.mask)
