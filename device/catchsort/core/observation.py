"""What one frame showed. Everything is in the frame's pixels."""

from dataclasses import dataclass
from typing import Protocol

from catchsort.core.animal import Animal
from catchsort.core.types import Box, Direction, Frame


@dataclass(frozen=True)
class Detection:
    """Anything that is not background: an animal, part of one, a hand, a scrap."""

    track: int
    """The same number for as long as it is followed. Numbers are never used again."""
    box: Box


@dataclass(frozen=True)
class Motion:
    """Where the belt is at a frame's time, along the direction of travel."""

    travel: float = 0
    """How far it has run since the counter was made."""
    speed: float = 0
    """In pixels a second; negative while it backs up."""
    measured: bool = False
    """Whether the picture bore this out. If not, it is the last known speed carried forward."""


@dataclass(frozen=True)
class Observation:
    animals: tuple[Animal, ...] = ()
    """Those counted since the frame before."""
    detections: tuple[Detection, ...] | None = None
    """All that is in view. None for a frame that was skipped, or is a repeat of the one before."""
    hidden: tuple[Box, ...] = ()
    """Parts of the region where an animal could pass unseen, such as behind weed on the window."""
    motion: Motion = Motion()
    retaken: tuple[Animal, ...] = ()
    """On a table, animals counted before that lie still again after being turned, moved or let go."""


class Counter(Protocol):
    """Follows the animals of one scene through its frames, and reports each once."""

    views: int
    """The most views that an animal carries. Fewer cost less."""

    @property
    def direction(self) -> Direction | None:
        """Given or learnt; None until then, and on a table."""

    @property
    def warnings(self) -> tuple[str, ...]:
        """Why the count may be wrong now, and what to change. Each keeps its words while its cause lasts."""

    def update(self, frame: Frame) -> Observation: ...

    def flush(self) -> tuple[Animal, ...]:
        """At the end of a recording, the animals that were still waiting for a better view."""
