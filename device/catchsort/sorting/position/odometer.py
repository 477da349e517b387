"""What the gate asks of whatever follows the belt. Distances are in millimetres."""

from collections.abc import Reversible
from typing import NamedTuple, Protocol

from catchsort.core.observation import Motion

GRACE_S = 0.3
"""A belt keeps about its speed for this long, so a measurement stays good until the next is due."""


class Position(NamedTuple):
    travel: float
    speed: float
    measured: float
    """The travel at the latest measurement. The rest is reckoned from the speed."""
    blind: float = 0
    """All the travel so far that nothing has borne out."""
    fresh: bool = True
    """Whether the belt is being followed right now. If not, no lane opens."""
    breaks: int = 0
    """Grows whenever the travel proves wrong, so that everything on the belt has lost its place."""
    overrun: float = 0
    """How much further the belt may have run, once the reckoning has been given up."""


class Odometer(Protocol):
    wired: bool
    """It learns of the belt between the camera's looks too."""

    @property
    def fault(self) -> str | None: ...

    def see(self, time: float, motion: Motion) -> None:
        """What the camera made of the belt at a look."""

    def travel_at(self, time: float) -> float:
        """For a recent frame."""

    def position(self, now: float) -> Position: ...


def interpolate(readings: Reversible[tuple[float, float]], speed: float, time: float) -> float:
    """The travel at a time, from readings of time and travel; at `speed` after the last."""
    later = None
    for earlier in reversed(readings):
        if earlier[0] <= time:
            slope = speed if later is None else (later[1] - earlier[1]) / (later[0] - earlier[0])
            return earlier[1] + slope * (time - earlier[0])
        later = earlier
    return 0.0 if later is None else later[1] + speed * (time - later[0])
