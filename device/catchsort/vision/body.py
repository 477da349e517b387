"""The shape of what may be one animal in a close-up."""

from collections.abc import Sequence
from functools import cached_property

import cv2

from catchsort.core.types import Image
from catchsort.vision.masks import NEIGHBOURS, both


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
        self.notch = self.elongation = 0.0
        self.clump = False
        """It may hold parts of more than one animal."""

    @cached_property
    def centre(self) -> complex:
        moments = cv2.moments(self.mask)
        return complex(moments["m10"] / moments["m00"] + 0.5, moments["m01"] / moments["m00"] + 0.5)

    def holds(self, point: complex) -> bool:
        x, y = int(point.real), int(point.imag)
        return 0 <= x < self.mask.shape[1] and 0 <= y < self.mask.shape[0] and bool(self.mask[y, x])

    @cached_property
    def box(self) -> Sequence[int]:
        return cv2.boundingRect(self.mask)

    def share_in(self, mask: Image) -> float:
        return cv2.countNonZero(both(self.mask, mask)) / self.area

    def near(self, other: "Body", reach: float) -> bool:
        (x, y, width, height), (left, top, across, down) = self.box, other.box
        return max(x - left - across, left - x - width, y - top - down, top - y - height) < reach

    def drop_crumbs(self) -> None:
        """Removes specks, and the limbs of neighbours, that lie well clear of it."""
        outlines, _ = cv2.findContours(
            cv2.dilate(self.mask, NEIGHBOURS), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
        )
        if len(outlines) > 1:
            areas = [cv2.contourArea(outline) for outline in outlines]
            crumbs = [
                outline for outline, area in zip(outlines, areas, strict=True) if area < 0.12 * max(areas)
            ]
            cv2.drawContours(self.mask, crumbs, -1, (0,), cv2.FILLED)
            self.area = cv2.countNonZero(self.mask)
