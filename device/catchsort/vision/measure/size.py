"""An animal's measurements from its views."""

import math

import cv2

from catchsort.core.animal import Animal, Measurements
from catchsort.core.types import View
from catchsort.settings import WeightSettings
from catchsort.vision.measure.carapace import Carapace
from catchsort.vision.measure.sharpen import sharpened
from catchsort.vision.measure.silhouette import Silhouette, Size
from catchsort.vision.measure.spine import spine_size

_SPAN = 64
"""Silhouettes are measured at about this many pixels squared; a carapace at twice the side."""
_LEAST_PIXELS = 150
"""In a smaller mask, one pixel is too large a share of any measurement."""
_STOUT, _SLENDER = 2.3, 3.2
"""The trunk's area over that of the largest disc in it. Between the two, crabs and shrimp overlap."""
_LONG = 3.6
"""There, what is this many times as long as thick is no crab, even measured out along its claws."""


def measure(animal: Animal, mm_per_px: float | None, weight: WeightSettings | None = None) -> Measurements:
    """From the best view that can be measured. One in doubt, or in a hand, has no measurements."""
    for view in () if animal.doubt or animal.held else animal.views:
        if (size := measure_view(view, mm_per_px, weight)).length_mm:
            return size
    return Measurements()


def measure_view(view: View, mm_per_px: float | None, weight: WeightSettings | None = None) -> Measurements:
    """The view's mask must show one whole animal. `mm_per_px` is the scale of the view's image."""
    if not mm_per_px or view.mask is None or cv2.countNonZero(view.mask) < _LEAST_PIXELS:
        return Measurements()
    body, size = _size(view)
    if size is None or size.width < body.radius:
        return Measurements()
    scale = body.pixel * mm_per_px
    length, width, area = float(size.length * scale), float(size.width * scale), float(size.area * scale**2)
    grams = round(weight.grams(length, width, area), 2) if weight else None
    return Measurements(round(length, 1), round(width, 1), round(area, 1), grams)


def _size(view: View) -> tuple[Silhouette, Size | None]:
    """Along the spine of a long animal or a fish; across the carapace of a crab."""
    body = Silhouette(view, _SPAN, fill_glints=True)
    size = spine_size(body)
    build = cv2.countNonZero(body.trunk(0.45)) / (math.pi * body.radius**2)
    if build < _STOUT or (build < _SLENDER and (size is None or size.length < _LONG * size.width)):
        # A counter's outline may have closed the narrow gaps between legs, where the carapace shows.
        finer = Silhouette(sharpened(view, slack=0.15, step=0.5), 2 * _SPAN)
        carapace = Carapace(finer)
        if (build < _STOUT or carapace.is_oval) and not carapace.has_tail:
            return finer, carapace.size()
    return body, size
