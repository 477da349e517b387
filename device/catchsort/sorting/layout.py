"""Where things lie, from the picture's pixels to millimetres along and across the belt."""

from dataclasses import dataclass
from typing import NamedTuple

from catchsort.core.animal import Animal, Reach
from catchsort.core.types import Box, Direction


class Patch(NamedTuple):
    """A box in the view: `front` and `back` past the centre line, `low` and `high` across the belt."""

    front: float
    back: float
    low: float
    high: float
    centre: float


@dataclass(frozen=True)
class Layout:
    region: Box
    direction: Direction
    mm_per_px: float

    @property
    def view_mm(self) -> float:
        """The length of belt in view."""
        return self.region[2 if self.direction in ("left", "right") else 3] * self.mm_per_px

    def of_box(self, box: Box) -> Patch:
        x, y, width, height = box
        return self._patch(x, y, x + width, y + height, x + width / 2, y + height / 2)

    def of_animal(self, animal: Animal, reach: Reach | None = None) -> Patch:
        """At the moment of its crossing, when its centre is on the line more exactly than `x` and `y` say."""
        (left, top, right, bottom), x, y = reach or animal.reach, animal.x, animal.y
        patch = self._patch(x - left, y - top, x + right, y + bottom, x, y)
        shift = patch.centre if abs(patch.centre) <= self.mm_per_px else 0
        return Patch(patch.front - shift, patch.back - shift, patch.low, patch.high, patch.centre - shift)

    def _patch(self, left: float, top: float, right: float, bottom: float, x: float, y: float) -> Patch:
        start, side, length, _ = self.region
        if self.direction in ("up", "down"):
            side, start, _, length = self.region
            left, top, right, bottom, x = top, left, bottom, right, y
        line, scale = start + length / 2, self.mm_per_px
        low, high = (top - side) * scale, (bottom - side) * scale
        if self.direction in ("right", "down"):
            return Patch((right - line) * scale, (left - line) * scale, low, high, (x - line) * scale)
        return Patch((line - left) * scale, (line - right) * scale, low, high, (line - x) * scale)


class Footprint(NamedTuple):
    """`front`, `back` and `centre` are what the odometer will read when each is at the gate."""

    front: float
    back: float
    low: float
    high: float
    centre: float
    slack: float = 0
    """How much earlier or later it may arrive."""

    @property
    def length(self) -> float:
        return self.back - self.front

    @property
    def width(self) -> float:
        return self.high - self.low

    def core(self) -> "Footprint":
        """The middle half of the box."""
        along, across = self.length / 4, self.width / 4
        return Footprint(
            self.centre - along, self.centre + along, self.low + across, self.high - across, *self[4:]
        )

    def around(self, other: "Footprint") -> "Footprint":
        """Grown to cover the other too."""
        return Footprint(
            min(self.front, other.front),
            max(self.back, other.back),
            min(self.low, other.low),
            max(self.high, other.high),
            self.centre,
            max(self.slack, other.slack),
        )

    def shared_area(self, other: "Footprint") -> float:
        along = min(self.back, other.back) - max(self.front, other.front)
        across = min(self.high, other.high) - max(self.low, other.low)
        return max(along, 0) * max(across, 0)

    def reaches(self, span: tuple[float, float]) -> bool:
        """Whether it lies partly within a section's span."""
        return self.low < span[1] and self.high > span[0]
