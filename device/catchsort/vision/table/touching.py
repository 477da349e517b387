"""Parts animals that were put down together and touch."""

import cv2

from catchsort.core.types import Mask, View
from catchsort.vision.segment.parting import part
from catchsort.vision.tray import holds_several

_SOLID = 0.83
"""An outline that fills this share of its hull has none of the bays that two animals leave between them."""
_LEAST_PART = 0.55
"""Of the largest part's area. Where one is smaller it may be a claw, and nothing is parted."""


def animals_in(view: View) -> list[Mask]:
    """A mask for each animal in the view. On a table most lie alone, so a parting needs clear evidence."""
    assert view.mask is not None
    points = cv2.findNonZero(view.mask)
    if points is None or len(points) >= _SOLID * cv2.contourArea(cv2.convexHull(points)):
        return [view.mask]
    parts = part(view.image, view.mask)
    alike = len(parts) > 1 and cv2.countNonZero(parts[-1]) > _LEAST_PART * cv2.countNonZero(parts[0])
    return parts if alike and holds_several(view.image) else [view.mask]
