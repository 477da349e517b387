"""What may be one animal, from its first close-up until it is long past the centre line."""

import itertools
import math
from dataclasses import dataclass, field
from typing import NamedTuple

from catchsort.core.animal import Doubt
from catchsort.core.types import View
from catchsort.vision.glimpse import Glimpse

_KEPT = 6


class Crossing(NamedTuple):
    frame: float
    time: float
    travel: float
    y: float


@dataclass(eq=False)
class Candidate:
    """Points are x + yj on the map."""

    centre: complex
    heart: complex
    origin: float
    """How far up the belt it, or the blob that it came in, was first seen."""
    first_x: float
    votes: int
    """The close-ups that showed it, less those that should have and did not."""
    number: int = field(default_factory=itertools.count(1).__next__)
    blob: int = -1
    """The index of the blob that it lies in; -1 while it is hidden or out of view."""
    unseen: int = 0
    """Looks since it was last in a blob, not counting those in which glare could have hidden it."""
    step: complex = 0
    area: float = 0.0
    share: float = 0.0
    """How much of its blob's area it accounts for."""
    seen_x: float = 0.0
    pose: tuple[float, float, float] | None = None
    """The area, width and height of a blob that it had to itself at its last close-up."""
    outline: Glimpse | None = None
    """A good look at it alone."""
    confirmed: bool = False
    """It has been seen to travel with the belt, which flicker and glare do not."""
    counted: bool = False
    crossing: Crossing | None = None
    glimpses: list[Glimpse] = field(default_factory=list)

    def move(self, step: complex) -> None:
        self.step = step
        self.centre += step
        self.heart += step

    def place(self, glimpse: Glimpse, *, firmly: bool) -> None:
        """`firmly` lets one odd division of a group pull it only a little way."""
        jump, limit = glimpse.centre - self.centre, 0.2 * math.sqrt(glimpse.area)
        if firmly and abs(jump) > limit:
            self.centre += jump * limit / abs(jump)
            self.heart += jump * limit / abs(jump)
        else:
            self.centre, self.heart = glimpse.centre, glimpse.heart
        self.seen_x = self.centre.real

    def has_piece(self, glimpse: Glimpse) -> bool:
        whole = self.outline
        if whole is None or glimpse.area > 0.7 * whole.area:
            return False
        return whole.holds(glimpse.heart - self.centre + whole.centre)

    def could_be(self, area: float, y: float) -> bool:
        """Whether a blob that turns up where it is expected is a group, or in its own lane."""
        return area > 1.5 * self.share or abs(y - self.centre.imag) < 2 + 0.4 * math.sqrt(self.area)

    def lies_as_before(self, pose: tuple[float, float, float]) -> bool:
        if self.pose is None:
            return False
        area, width, height = (abs(now - then) for now, then in zip(pose, self.pose, strict=True))
        return area < 0.1 * pose[0] and max(width, height) <= 2

    def keep(self, glimpse: Glimpse, wanted: int) -> None:
        self.seen_x = self.centre.real
        self.glimpses.append(glimpse)
        if len(self.glimpses) > max(wanted, _KEPT):
            self.glimpses.remove(self._ranked()[-1])

    def best(self, wanted: int) -> tuple[tuple[View, ...], Glimpse, Doubt | None]:
        """Its best views, the glimpse to measure, and any reason to doubt them."""
        ranked = self._ranked()
        first = ranked[0]
        alike = [
            other for other in ranked if (other.whole, other.body.clump) == (first.whole, first.body.clump)
        ]
        doubt: Doubt | None = None if first.whole else "partly seen"
        if 2 * sum(other.body.clump for other in ranked) > len(ranked) or first.body.clump:
            doubt = "clump"
        return tuple(other.view for other in alike[:wanted]), first, doubt

    def _ranked(self) -> list[Glimpse]:
        areas = sorted(glimpse.area for glimpse in self.glimpses)
        usual = areas[(len(areas) - 1) // 2]

        def rank(glimpse: Glimpse) -> tuple[bool, bool, float]:
            # An outline that disagrees with the others has lost a part or gained one.
            faults = 4 * abs(math.log(glimpse.area / usual)) + 3 * glimpse.dazzle
            return not glimpse.whole, glimpse.body.clump, faults - glimpse.crispness

        return sorted(self.glimpses, key=rank)
