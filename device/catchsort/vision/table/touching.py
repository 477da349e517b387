"""Parts animals that were put down together and touch."""

import cv2
import numpy as np

from catchsort.core.types import Mask, View
from catchsort.vision.segment.masks import grown
from catchsort.vision.segment.parting import part
from catchsort.vision.table.surface import shared, union
from catchsort.vision.tray import holds_several

_SOLID = 0.83
"""An outline that fills this share of its hull has none of the bays that two animals leave between them."""
_LEAST_PART = 0.55
"""Of the largest part's area. Where one is smaller it may be a claw, and nothing is parted."""
_LONG = 2.4
"""A part that is this many times as long as it is wide is a whole long animal, not half of a stout one."""
_NECK = 0.7
"""Stout animals touch along less than this share of their thickness."""


def animals_in(view: View) -> list[Mask]:
    """A mask for each animal in the view. On a table most lie alone, so a parting needs clear evidence."""
    assert view.mask is not None
    points = cv2.findNonZero(view.mask)
    if points is None or len(points) >= _SOLID * cv2.contourArea(cv2.convexHull(points)):
        return [view.mask]
    parts = part(view.image, view.mask)
    alike = len(parts) > 1 and cv2.countNonZero(parts[-1]) > _LEAST_PART * cv2.countNonZero(parts[0])
    if alike and all(_is_whole(mask, parts) for mask in parts) and holds_several(view.image):
        return parts
    return [view.mask]


def _is_whole(mask: Mask, parts: list[Mask]) -> bool:
    radius = float(cv2.distanceTransform(mask, cv2.DIST_L2, 3).max())
    contact = shared(grown(mask, 3), union(other for other in parts if other is not mask))
    across, along = np.linalg.eigvalsh(np.cov(np.nonzero(mask)))
    return bool(along > _LONG**2 * across) or contact < _NECK * 2 * radius
