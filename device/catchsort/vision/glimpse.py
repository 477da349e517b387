"""One look at one animal, and how good a look it is."""

from dataclasses import dataclass

import cv2
import numpy as np

from catchsort.types import Image, View
from catchsort.vision.body import Body
from catchsort.vision.closeup import CloseUp
from catchsort.vision.length import body_length
from catchsort.vision.viewport import Viewport

_MARGIN = 4
_NEIGHBOURS = np.ones((3, 3), np.uint8)


@dataclass(frozen=True, eq=False)
class Glimpse:
    view: View
    body: Body
    pixel: float
    """Frame pixels to one of the body's."""
    whole: bool
    """The edge of the view cuts off no more than limbs."""
    crispness: float
    """How abruptly it stands out from the belt: near 1 in focus, near 0 for glare or shade."""
    dazzle: float
    """The share of it that is burnt out."""

    @property
    def area(self) -> float:
        return self.body.area * self.pixel**2

    @property
    def extent(self) -> float:
        """Its size along the belt, in frame pixels."""
        return self.body.box[2] * self.pixel

    @property
    def good(self) -> bool:
        return self.whole and not self.body.clump and self.dazzle < 0.05

    @property
    def length(self) -> float | None:
        return body_length(self.body) * self.pixel if self.whole and not self.body.clump else None


def glimpse(image: Image, viewport: Viewport, close: CloseUp, body: Body) -> Glimpse:
    rows, columns = body.mask.shape
    x, y, width, height = body.box
    left, top = max(0, x - _MARGIN), max(0, y - _MARGIN)
    right, bottom = min(columns, x + width + _MARGIN), min(rows, y + height + _MARGIN)
    window = np.s_[top:bottom, left:right]
    mask, contrast = body.mask[window], close.evidence.contrast[window]
    first, last = close.on_map(complex(left, top)), close.on_map(complex(right, bottom))
    x, y, width, height = viewport.frame_box(first.real, first.imag, last.real, last.imag)
    view = View(image[y : y + height, x : x + width].copy(), viewport.turn_back(mask).copy())

    depth = body.depth[window]
    sides = [
        (first.real <= 0, depth[:, 0]),
        (first.imag <= 0, depth[0]),
        (last.real >= viewport.along, depth[:, -1]),
        (last.imag >= viewport.across, depth[-1]),
    ]
    whole = not any(at_edge and side.max() > max(1.5, 0.3 * body.radius) for at_edge, side in sides)
    rim = cv2.subtract(mask, cv2.erode(mask, _NEIGHBOURS))
    step = cv2.mean(cv2.morphologyEx(contrast, cv2.MORPH_GRADIENT, _NEIGHBOURS), rim)[0]
    burnt = cv2.compare(cv2.extractChannel(close.picture[window], 0), (245,), cv2.CMP_GT) & mask
    crispness = step / (cv2.mean(contrast, mask)[0] + 1)
    return Glimpse(
        view, body, viewport.zoom / close.zoom, whole, crispness, cv2.countNonZero(burnt) / body.area
    )
