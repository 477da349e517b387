"""Turns the gate's outcomes into faults that say what would help."""

from collections import deque

from catchsort.core.reasons import Reason
from catchsort.sorting.passage import HELD_BACK, Outcome

SHOWN_S = 30.0
MANY = ((5.0, 3, 0.4), (60.0, 10, 0.1))
"""Within these seconds, this many animals and this share held back for one reason is a fault."""
ADVICE = {
    Reason.TOO_CLOSE: "many animals lie too close for the gate to part: spread them out, or add sections",
    Reason.NOT_CLEAR: "things that cannot be judged lie beside the animals: clear the belt, and keep animals "
    "inside the region",
    Reason.POSITION_LOST: "the gate missed an animal: position lost (see `catchsort doctor`)",
}
EXPECTED = (Reason.NO_SCALE, Reason.BELT_STOPPED, Reason.STOPPED, Reason.PAUSED)


class Trouble:
    def __init__(self) -> None:
        self._recent: deque[tuple[float, Reason | None]] = deque()
        self._until: dict[Reason, float] = {}

    def note(self, outcome: Outcome, now: float) -> None:
        recent, reason = self._recent, outcome.reason
        recent.append((now, reason))
        while now - recent[0][0] > MANY[-1][0]:
            recent.popleft()
        if reason is None or reason in EXPECTED:
            return
        worrying = self._many(reason, now) if reason in HELD_BACK else outcome.gate == "missed"
        if worrying:
            self._until = {**self._until, reason: now + SHOWN_S}

    def faults(self, now: float) -> list[str]:
        shown = (reason for reason, until in self._until.items() if now < until)
        return [ADVICE.get(reason, f"the gate missed an animal: {reason}") for reason in shown]

    def _many(self, reason: Reason, now: float) -> bool:
        for seconds, fewest, share in MANY:
            reasons = [other for at, other in self._recent if now - at <= seconds]
            if reasons.count(reason) >= max(fewest, share * len(reasons)):
                return True
        return False
