"""What may be one animal, from its first close-up until it is long past the centre line."""

import math
from dataclasses import dataclass, field

from catchsort.types import View
from catchsort.vision.glimpse import Glimpse

_KEPT = 6


@dataclass(eq=False)
class Candidate:
    """Points are x + yj on the map."""

    centre: complex
    heart: complex
    blob: int
    """The index of the blob that it lies in; -1 while it is hidden or out of view."""
    origin: float
    """How far up the belt it, or the blob that it came in, was first seen."""
    first_x: float
    area: float = 0.0
    share: float = 0.0
    """How much of its blob's area it accounts for."""
    seen_x: float = 0.0
    votes: int = 0
    """The close-ups that showed it, less those that should have and did not."""
    alone: bool = True
    confirmed: bool = False
    """It has been seen to travel with the belt, which flicker and glare do not."""
    counted: bool = False
    crossing: tuple[float, float, float, float] | None = None
    """The frame index, time, odometer and y at which it last crossed the centre line."""
    glimpses: list[Glimpse] = field(default_factory=list)

    def move(self, step: complex) -> None:
        self.centre += step
        self.heart += step

    def keep(self, glimpse: Glimpse, wanted: int) -> None:
        self.glimpses.append(glimpse)
        if len(self.glimpses) > max(wanted, _KEPT):
            self.glimpses.remove(self._ranked()[-1])

    def best(self, wanted: int) -> tuple[tuple[View, ...], Glimpse, str | None]:
        """Its best views, the glimpse to measure, and any reason to doubt them."""
        ranked = self._ranked()
        first = ranked[0]
        alike = [
            other for other in ranked if (other.whole, other.body.clump) == (first.whole, first.body.clump)
        ]
        doubt = None if first.whole else "partly seen"
        if 2 * sum(other.body.clump for other in ranked) > len(ranked) or first.body.clump:
            doubt = "clump"
        return tuple(other.view for other in alike[:wanted]), first, doubt

    def _ranked(self) -> list[Glimpse]:
        areas = sorted(glimpse.area for glimpse in self.glimpses)
        usual = areas[len(areas) // 2]

        def rank(glimpse: Glimpse) -> tuple[bool, bool, float]:
            # An outline that disagrees with the others has lost a part or gained one.
            faults = 4 * abs(math.log(glimpse.area / usual)) + 3 * glimpse.dazzle
            return not glimpse.whole, glimpse.body.clump, faults - glimpse.crispness

        return sorted(self.glimpses, key=rank)
