"""An animal's measurements from its views."""

import cv2

from catchsort.core.animal import Animal, Measurements
from catchsort.core.types import View
from catchsort.settings import WeightSettings
from catchsort.vision.measure.length import body_length
from catchsort.vision.measure.silhouette import Silhouette

_LIMB = 0.3
"""What is thinner than this share of the body's greatest thickness is a limb."""


def measure(animal: Animal, mm_per_px: float | None, weight: WeightSettings | None = None) -> Measurements:
    """From the best view that can be measured. An animal in doubt has no measurements."""
    for view in () if animal.doubt else animal.views:
        if (size := measure_view(view, mm_per_px, weight)).length_mm:
            return size
    return Measurements()


def measure_view(view: View, mm_per_px: float | None, weight: WeightSettings | None = None) -> Measurements:
    """The view's mask must show one whole animal. `mm_per_px` is the scale of the view's image."""
    if not mm_per_px or view.mask is None or not cv2.countNonZero(view.mask):
        return Measurements()
    body = Silhouette(view)
    scale = body.pixel * mm_per_px
    length, width = body_length(body) * scale, (2 * body.radius - 1) * scale
    area = cv2.countNonZero(body.trunk(_LIMB)) * scale**2
    grams = round(weight.grams(length, width, area), 2) if weight else None
    return Measurements(round(length, 1), round(width, 1), round(area, 1), grams)
