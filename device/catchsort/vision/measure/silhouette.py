"""An animal's mask at a standard size, with each pixel's depth inside it."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from catchsort.core.types import Mask, View

_MARGIN = 3
_GLINT = 0.01
"""A hole of less than this share of the area may be a glint."""


class Size(NamedTuple):
    """In a silhouette's pixels."""

    length: float
    width: float
    area: float


class Silhouette:
    """Sizes and points are in its own pixels. Points are complex numbers, x + iy."""

    def __init__(self, view: View, span: int, *, fill_glints: bool = False) -> None:
        """`span` is the square root of the animal's area here. The view's mask must not be empty."""
        assert view.mask is not None
        x, y, width, height = cv2.boundingRect(view.mask)
        mask = view.mask[y : y + height, x : x + width]
        down, across = np.divide(view.image.shape[:2], view.mask.shape).tolist()
        self.area = span**2
        self.pixel = math.sqrt(cv2.countNonZero(mask) * across * down) / span
        """The side of one of its pixels, in the view's."""
        # With a border, a coarse mask has its steps rounded off along the box too.
        border = math.ceil(_MARGIN / min(across, down) * self.pixel)
        mask = cv2.copyMakeBorder(mask, border, border, border, border, cv2.BORDER_CONSTANT)
        how = cv2.INTER_LINEAR if across > self.pixel / 2 else cv2.INTER_AREA
        cover = cv2.resize(mask, None, fx=across / self.pixel, fy=down / self.pixel, interpolation=how)
        self.mask = cv2.threshold(cover, 127, 255, cv2.THRESH_BINARY)[1]
        outlines, _ = cv2.findContours(self.mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        glints = [line for line in outlines if 0 < cv2.contourArea(line, oriented=True) < _GLINT * span**2]
        cv2.drawContours(self.mask, glints if fill_glints else [], -1, (255,), cv2.FILLED)
        self.depth = cv2.distanceTransform(self.mask, cv2.DIST_L2, cv2.DIST_MASK_5)
        """Each pixel's distance from the nearest one outside."""
        _, self.radius, _, (x, y) = cv2.minMaxLoc(self.depth)
        self.heart = complex(x, y)
        """Its deepest point, which unlike the centre of a curled body is always on it."""

    def core(self, share: float) -> Mask:
        """The part around the heart that lies deeper than this share of the heart's depth."""
        deep = (self.depth > share * self.radius).view(np.uint8)
        cv2.floodFill(deep, None, (int(self.heart.real), int(self.heart.imag)), (255,), flags=8)
        return cv2.threshold(deep, 1, 255, cv2.THRESH_BINARY)[1]

    def trunk(self, share: float) -> Mask:
        """The animal without whatever is thinner than this share of its greatest thickness."""
        beyond = cv2.distanceTransform(~self.core(share), cv2.DIST_L2, cv2.DIST_MASK_3)
        return np.asarray(self.mask * (beyond <= share * self.radius + 0.5))
