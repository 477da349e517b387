"""Turns one blob into a glimpse of each animal in it."""

import numpy as np

from catchsort.core.types import Image
from catchsort.vision.blobs import LEAST_SHARE, Blobs
from catchsort.vision.body import Body
from catchsort.vision.closeup import CloseUp, close_up
from catchsort.vision.foreground import Foreground
from catchsort.vision.glimpse import Glimpse
from catchsort.vision.sizes import Sizes
from catchsort.vision.splitting import Splitter
from catchsort.vision.viewport import Viewport

_LEAST_CRISPNESS = 0.18
_MOST_SLENDER = 90
"""Area over the square of the radius, beyond which a thing is a line rather than an animal."""
_LIMB = 0.3
_SHADE_EVERY = 8


class Inspector:
    def __init__(self, viewport: Viewport, foreground: Foreground) -> None:
        self.viewport, self.foreground = viewport, foreground
        self.sizes = Sizes()
        self._inspections = 0

    def inspect(self, image: Image, blobs: Blobs, index: int) -> list[Glimpse]:
        if self._is_limb(blobs, index):
            return []
        sizes, area = self.sizes, float(blobs.area[index])
        usual = min(sizes.area, 2 * area) if sizes.known else min(area, 0.03 * blobs.labels.size)
        close = close_up(image, self.viewport, self.foreground, blobs, index, usual)
        bodies = [body for body in Splitter(close, sizes).bodies() if self._plausible(body, close)]
        if len(bodies) > 1:
            shade = close.evidence.shade()
            bodies = [body for body in bodies if body.share_in(shade) < 0.5]
        self._inspections += 1
        if bodies and (not sizes.settled or self._inspections % _SHADE_EVERY == 0):
            self.foreground.note_shade(close.evidence.shade_tint())
        glimpses = (Glimpse(image, self.viewport, self.foreground, close, body) for body in bodies)
        return [glimpse for glimpse in glimpses if glimpse.crispness >= _LEAST_CRISPNESS]

    def _is_limb(self, blobs: Blobs, index: int) -> bool:
        """Too small for this lot, and right beside something larger."""
        sizes, area = self.sizes, blobs.area[index]
        if area > min(_LIMB, sizes.runt) * sizes.area:
            return False
        reach = round(2 * sizes.radius)
        top, left = (max(0, int(edge[index]) - reach) for edge in (blobs.top, blobs.left))
        around = np.unique(
            blobs.labels[top : int(blobs.bottom[index]) + reach, left : int(blobs.right[index]) + reach]
        )
        return bool(blobs.area[around[around > 0] - 1].max(initial=0) > 2 * area)

    def _plausible(self, body: Body, close: CloseUp) -> bool:
        area, radius = body.area / close.zoom**2, body.radius / close.zoom
        along, across = self.viewport.along, self.viewport.across
        if area < max(0.7 * LEAST_SHARE * along * across, self.foreground.perforations.hole_area):
            return False
        if self.sizes.is_crumb(area, radius) or area > radius**2 * min(_MOST_SLENDER, 9 * body.radius):
            return False
        _, top, width, height = (size / close.zoom for size in body.box)
        top += close.corner.imag
        if (top < 1 or top + height > across - 1) and height < min(0.5 * width, 0.1 * across):
            return False  # a rail that has drifted into view
        # A drifting camera shows strips of the background, which are thinner than the animals.
        stout = self.sizes.known and radius > 0.5 * self.sizes.radius
        return stout or close.displaced is None or body.share_in(close.displaced) < 0.65
