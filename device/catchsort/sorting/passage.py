"""One animal's way to the gate, and where it really went."""

from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Literal

from catchsort.core.reasons import Reason
from catchsort.core.verdict import CHECK
from catchsort.sorting.lanes import Choice

Firing = Literal["fired", "late", "missed", "none"]

HELD_BACK = (Reason.TOO_CLOSE, Reason.NOT_CLEAR)
"""For these the gate stays at rest on purpose, so they are no miss."""


@dataclass(frozen=True)
class Outcome:
    lane: str
    reason: Reason | None
    gate: Firing


def at_rest(choice: Choice, why: Reason) -> Outcome:
    """The outcome when the gate does not open."""
    if choice.lane == CHECK:
        return Outcome(CHECK, choice.reason, "none")
    return Outcome(CHECK, why, "none" if why in HELD_BACK else "missed")


@dataclass(eq=False)
class Passage:
    choice: Choice | None = None
    """None until it is judged."""
    settled: "Future[Outcome]" = field(default_factory=Future)
    failure: Reason | None = None
    """Why the gate cannot serve it. It then only keeps its neighbours from other lanes."""
    obstacle: Reason | None = None
    """What the schedule now holds against opening its lane."""
    opened: bool = False
    late: bool = False
    taken: str | None = None
    """The lane that was open as it reached the gate."""
    over: bool = False
    """Its lane can no longer change."""

    @property
    def outcome(self) -> Outcome | None:
        """None while that can still change."""
        if self.choice is None or not self.over:
            return None
        if self.taken in (None, CHECK):
            return at_rest(self.choice, self.failure or self.obstacle or Reason.TOO_LATE)
        if self.taken == self.choice.lane:
            return Outcome(self.taken, self.choice.reason, "late" if self.late else "fired")
        return Outcome(self.taken, Reason.TOO_LATE, "late")  # a neighbour's lane closed too late
