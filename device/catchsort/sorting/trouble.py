"""Turns the gate's outcomes into faults that say what would help."""

from collections import deque

from catchsort.core.reasons import Reason
from catchsort.sorting.passage import HELD_BACK, Outcome

SHOWN_S = 30.0
MANY = ((5.0, 3, 0.3), (60.0, 10, 0.1))
"""Within these seconds, this many animals and this share of them with one reason are a fault."""
ADVICE = {
    Reason.TOO_CLOSE: "many animals lie too close for the gate to part: spread them out, or add sections",
    Reason.NOT_CLEAR: "things that cannot be judged lie beside the animals: clear the belt, and keep animals "
    "inside the region",
    Reason.PARTLY_SEEN: "many animals are only partly seen: widen the region, or guide them into it",
    Reason.TOO_SMALL: "many animals are too small to judge: move the camera closer",
    Reason.POSITION_LOST: "the gate missed an animal: position lost (see `catchsort doctor`)",
}
POORLY_SEEN = (Reason.PARTLY_SEEN, Reason.TOO_SMALL)
EXPECTED = (Reason.NO_SCALE, Reason.BELT_STOPPED, Reason.STOPPED, Reason.PAUSED)

Recent = deque[tuple[float, Reason | None]]


class Trouble:
    def __init__(self) -> None:
        self._judged: Recent = deque()
        self._sorted: Recent = deque()
        self._until: dict[Reason, float] = {}

    def judged(self, reason: Reason | None, now: float) -> None:
        """Animals that are poorly seen hold their neighbours back, and that is known before the gate."""
        _add(self._judged, reason, now)
        if reason in POORLY_SEEN and _many(self._judged, reason, now):
            self._show(reason, now)

    def sorted(self, outcome: Outcome, now: float) -> None:
        _add(self._sorted, reason := outcome.reason, now)
        if reason is None or reason in EXPECTED:
            return
        if _many(self._sorted, reason, now) if reason in HELD_BACK else outcome.gate == "missed":
            self._show(reason, now)

    def faults(self, now: float) -> list[str]:
        shown = (reason for reason, until in self._until.items() if now < until)
        return [ADVICE.get(reason, f"the gate missed an animal: {reason}") for reason in shown]

    def _show(self, reason: Reason, now: float) -> None:
        self._until = {**self._until, reason: now + SHOWN_S}  # another thread may be reading the old one


def _add(recent: Recent, reason: Reason | None, now: float) -> None:
    recent.append((now, reason))
    while now - recent[0][0] > MANY[-1][0]:
        recent.popleft()


def _many(recent: Recent, reason: Reason | None, now: float) -> bool:
    for seconds, fewest, share in MANY:
        reasons = [other for at, other in recent if now - at <= seconds]
        if reasons.count(reason) >= max(fewest, share * len(reasons)):
            return True
    return False
