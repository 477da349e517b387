"""Decides which lane is open, from the animals between the centre line and the gate.

There are no threads, pins or clocks here. Places are readings of the belt's odometer, in pixels.
"""

from dataclasses import dataclass
from typing import Literal

from catchsort.core.verdict import CHECK, REJECT
from catchsort.settings import GateSettings
from catchsort.sorting.lanes import Choice

Firing = Literal["fired", "late", "missed", "none"]

LATE_S = 0.01
TOO_CLOSE = "too close to another animal"
NOT_JUDGED = "not judged before the gate"
STOPPED = "the station stopped"
TOO_LATE = "the gate was too late"
MOST_PASSAGES = 1000


@dataclass(frozen=True)
class Outcome:
    """Where an animal really went."""

    lane: str
    reason: str | None
    gate: Firing


@dataclass(eq=False)
class Passage:
    """One animal's way to the gate."""

    front: float
    centre: float
    back: float
    """What the odometer will read when each of these is at the gate."""
    choice: Choice | None = None
    """None until it is judged."""
    served: Outcome | None = None
    """What the gate is doing for it, while it is in the gate."""
    failure: str | None = None
    """Why the gate cannot serve it. It then only keeps its neighbours from other lanes."""
    left: bool = False

    @property
    def outcome(self) -> Outcome | None:
        """None while that can still change."""
        if self.choice is None or not (self.left or self.failure):
            return None
        if self.failure is None and self.served is not None:
            return self.served
        return unserved(self.choice, self.failure or TOO_LATE)

    @property
    def lane(self) -> str | None:
        if self.failure:
            return CHECK
        known = self.served or self.choice
        return known.lane if known else None


def unserved(choice: Choice, why: str) -> Outcome:
    """The outcome when the gate stays at rest."""
    return Outcome(CHECK, choice.reason, "none") if choice.lane == CHECK else Outcome(CHECK, why, "missed")


@dataclass(frozen=True)
class Step:
    lane: str | None
    """None is rest."""
    wait: float
    """Seconds until that may change, if the belt keeps its speed."""


class Schedule:
    def __init__(self, settings: GateSettings) -> None:
        self._settings = settings
        self.passages: list[Passage] = []

    def admit(self, passage: Passage) -> None:
        self.passages.append(passage)
        self.passages.sort(key=lambda each: each.front)
        if len(self.passages) > MOST_PASSAGES:  # animals walk over a belt that stands still
            self.passages.pop(0).failure = "too many animals before the gate"

    def fail(self, why: str) -> None:
        """Send every animal on its way to `check`."""
        for passage in self.passages:
            passage.failure = passage.failure or why

    @property
    def busy(self) -> bool:
        return any(passage.failure is None for passage in self.passages)

    def step(self, travel: float, speed: float) -> Step:
        # A flap takes `lead` to move and is left alone for `hold` more: that is how far apart two
        # animals must be to take different lanes.
        lead, hold = (max(speed, 0) * ms / 1000 for ms in (self._settings.lead_ms, self._settings.hold_ms))
        for passage in self.passages:
            passage.left = travel >= passage.back + hold
        self.passages = [passage for passage in self.passages if not passage.left]
        group = self._inseparable(lead + hold)
        # Once the gate has moved for an animal, the odometer's jitter must not make it chatter.
        reached = {p: travel + lead + (max(speed, 0) * LATE_S if p.served else 0) for p in group}
        here = [passage for passage in group if reached[passage] >= passage.front]
        for passage in here:
            if passage.choice is None and travel >= passage.centre:
                passage.failure = passage.failure or NOT_JUDGED
        # One that is still far off is likely to be judged in time; one in the gate counts as doubtful.
        lane = _most_cautious({p.lane or CHECK for p in here} | {p.lane for p in group if p.lane})
        firing = False
        for passage in here:
            overdue = reached[passage] - self._aim(passage)
            if overdue >= 0 and passage.choice is not None and passage.failure is None:
                _serve(passage, passage.choice, lane, late=overdue > speed * LATE_S, past=travel)
                firing = firing or passage.failure is None
        edges = [
            edge - travel
            for p in self.passages
            for edge in (p.front - lead, self._aim(p) - lead, p.back + hold)
            if edge > travel
        ]
        wait = min(edges) / speed if edges and speed > 0 else float("inf")
        return Step(lane if firing and lane != CHECK else None, wait)

    def _aim(self, passage: Passage) -> float:
        return passage.front if self._settings.aim == "front" else passage.centre

    def _inseparable(self, gap: float) -> list[Passage]:
        """The first animal, and all that follow it with no room for the gate to move."""
        group: list[Passage] = []
        end = float("-inf")
        for passage in self.passages:
            if group and passage.front > end + gap:
                break
            group.append(passage)
            end = max(end, passage.back)
        return group


def _most_cautious(lanes: set[str]) -> str:
    """Of two ordinary lanes neither is right for both animals, so they go to `check`."""
    if REJECT in lanes:
        return REJECT
    return next(iter(lanes)) if len(lanes) == 1 else CHECK


def _serve(passage: Passage, choice: Choice, lane: str, *, late: bool, past: float) -> None:
    reason = choice.reason if lane == choice.lane else TOO_CLOSE
    if passage.served is not None:
        if passage.served.lane != lane:  # the gate moves with the animal in it
            passage.served = Outcome(lane, reason, "late")
    elif lane == CHECK:
        passage.served = Outcome(lane, reason, "none")
    elif late and past >= (passage.centre + passage.back) / 2:
        passage.failure = TOO_LATE
    else:
        passage.served = Outcome(lane, reason, "late" if late else "fired")
