"""Outputs that move nothing, and tell of each movement: for a replay."""

from collections.abc import Callable
from dataclasses import dataclass

from catchsort.core.verdict import CHECK
from catchsort.sorting.outputs.base import Lanes


@dataclass(frozen=True)
class Movement:
    time: float
    section: int
    lane: str
    """`check` at rest."""


class RecordedOutputs:
    real = False
    fault = None

    def __init__(self, sections: int, clock: Callable[[], float], moved: Callable[[Movement], None]) -> None:
        self._clock, self._moved = clock, moved
        self.lanes: Lanes = [None] * sections

    def set(self, lanes: Lanes) -> None:
        for section, (old, new) in enumerate(zip(self.lanes, lanes, strict=True)):
            if new != old:
                self._moved(Movement(round(self._clock(), 4), section, new or CHECK))
        self.lanes = lanes
