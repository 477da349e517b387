"""An animal's measurements from its views."""

from catchsort.core.animal import Animal, Measurements
from catchsort.settings import WeightSettings


def measure(animal: Animal, mm_per_px: float | None, weight: WeightSettings | None = None) -> Measurements:
    if not (mm_per_px and animal.length):
        return Measurements()
    return Measurements(length_mm=round(animal.length * mm_per_px, 1))
