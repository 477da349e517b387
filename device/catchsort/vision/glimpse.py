"""One look at one animal, and how good a look it is."""

import copy

import cv2
import numpy as np

from catchsort.core.types import Image, View
from catchsort.vision.body import Body
from catchsort.vision.closeup import CloseUp
from catchsort.vision.foreground import Foreground
from catchsort.vision.masks import NEIGHBOURS
from catchsort.vision.measure.length import body_length
from catchsort.vision.viewport import Viewport

_MARGIN = 4
_BURNT = 245
_MOST_DAZZLE = 0.05


class Glimpse:
    """Points and sizes are the map's, except `extent` and `length`, which are the frame's."""

    def __init__(
        self, image: Image, viewport: Viewport, belt: Foreground, close: CloseUp, body: Body
    ) -> None:
        self.body = body
        self._viewport, self._belt, self._corner, self._zoom = viewport, belt, close.corner, close.zoom
        self.centre, self.heart = close.on_map(body.centre), close.on_map(body.heart)
        self.area, self.radius = body.area / close.zoom**2, body.radius / close.zoom
        rows, columns = body.mask.shape
        x, y, width, height = body.box
        self.extent = width * viewport.zoom / close.zoom
        left, top = max(0, x - _MARGIN), max(0, y - _MARGIN)
        right, bottom = min(columns, x + width + _MARGIN), min(rows, y + height + _MARGIN)
        window = np.s_[top:bottom, left:right]
        mask, contrast, depth = body.mask[window], close.evidence.contrast[window], body.depth[window]
        first, last = self._span = close.on_map(complex(left, top)), close.on_map(complex(right, bottom))
        self.view = View(viewport.crop(image, first, last), viewport.turn_back(mask).copy())

        sides = [
            (first.real <= 0, depth[:, 0]),
            (first.imag <= 0, depth[0]),
            (last.real >= viewport.along, depth[:, -1]),
            (last.imag >= viewport.across, depth[-1]),
        ]
        self.whole = not any(at_edge and side.max() > max(1.5, 0.3 * body.radius) for at_edge, side in sides)
        """The edge of the view cuts off no more than limbs."""
        rim = cv2.subtract(mask, cv2.erode(mask, NEIGHBOURS))
        # Motion blurs the front and back of an animal but not its sides, hence the better part of the rim.
        step = sum(part.item() for part in cv2.meanStdDev(close.evidence.steps[window], mask=rim))
        self.crispness = step / (cv2.mean(contrast, mask)[0] + 1)
        """How abruptly it stands out from the belt: near 1 in focus, near 0 for glare or shade."""
        burnt = cv2.inRange(close.picture[window], (_BURNT, 0, 0), (255, 255, 255)) & mask
        self.dazzle = cv2.countNonZero(burnt) / body.area + belt.obscured(first, last)
        """Roughly, the share of it that is burnt out, or under glare or a seam."""

    @property
    def clear(self) -> bool:
        return self.dazzle < _MOST_DAZZLE

    @property
    def good(self) -> bool:
        return self.whole and not self.body.clump and self.clear

    @property
    def length(self) -> float:
        return body_length(self.body) * self._viewport.zoom / self._zoom

    def on_map(self, point: complex) -> complex:
        return self._corner + point / self._zoom

    def holds(self, point: complex) -> bool:
        return self.body.holds((point - self._corner) * self._zoom)

    def again(self, image: Image, centre: complex) -> "Glimpse | None":
        """The same outline on a later frame, where it lies as it did; None if that is a worse view."""
        first, last = (corner + centre - self.centre for corner in self._span)
        inside = (
            min(first.real, first.imag, self._viewport.along - last.real, self._viewport.across - last.imag)
            >= 0
        )
        if not inside or self._belt.obscured(first, last) >= _MOST_DAZZLE:
            return None
        later = copy.copy(self)
        later.view = View(self._viewport.crop(image, first, last), self.view.mask)
        return later
