"""An animal's mask at a standard size, with each pixel's depth inside it."""

import math

import cv2
import numpy as np

from catchsort.core.types import Mask, View

_SPAN = 64
"""The square root of the animal's area, in the silhouette's pixels."""
_MARGIN = 3


class Silhouette:
    """Sizes and points are in its own pixels. Points are complex numbers, x + iy."""

    def __init__(self, view: View) -> None:
        """The view's mask must not be empty."""
        assert view.mask is not None
        x, y, width, height = cv2.boundingRect(view.mask)
        mask = view.mask[y : y + height, x : x + width]
        down, across = np.divide(view.image.shape[:2], view.mask.shape).tolist()
        self.pixel = math.sqrt(cv2.countNonZero(mask) * across * down) / _SPAN
        """The side of one of its pixels, in the view's."""
        self.grain = max(across, down) / self.pixel
        """The side of a pixel of the view's mask: nothing finer than this is known."""
        # With a border, a coarse mask has its steps rounded off along the box too.
        border = math.ceil(_MARGIN / min(across, down) * self.pixel)
        mask = cv2.copyMakeBorder(mask, border, border, border, border, cv2.BORDER_CONSTANT)
        how = cv2.INTER_LINEAR if self.grain > 0.7 else cv2.INTER_AREA
        cover = cv2.resize(mask, None, fx=across / self.pixel, fy=down / self.pixel, interpolation=how)
        self.mask = cv2.threshold(cover, 127, 255, cv2.THRESH_BINARY)[1]
        self.depth = cv2.distanceTransform(self.mask, cv2.DIST_L2, cv2.DIST_MASK_5)
        """Each pixel's distance from the nearest one outside."""
        _, self.radius, _, (x, y) = cv2.minMaxLoc(self.depth)
        self.heart = complex(x + 0.5, y + 0.5)
        """Its deepest point, which unlike the centre of a curled body is always on it."""

    def trunk(self, share: float) -> Mask:
        """All that a disc of this share of the body's thickness can reach, sliding from the heart."""
        reach = share * self.radius
        inner = cv2.threshold(self.depth, reach, 1, cv2.THRESH_BINARY)[1].astype(np.uint8)
        cv2.floodFill(inner, None, (int(self.heart.real), int(self.heart.imag)), (2,), flags=8)
        beyond = cv2.distanceTransform((inner != 2).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
        return np.asarray(self.mask * (beyond <= reach + 0.5))
