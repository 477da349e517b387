"""Turns the gate's outcomes into faults that say what would help."""

from collections import deque

from catchsort.core.reasons import Reason
from catchsort.sorting.passage import Outcome

RECENT_S, SHOWN_S = 10.0, 30.0
MANY = 0.15
FEWEST = {Reason.TOO_CLOSE: 6, Reason.NOT_CLEAR: 2}
"""Fewer than these among the recent animals are part of a day's work."""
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
        while now - recent[0][0] > RECENT_S:
            recent.popleft()
        if reason is None or reason in EXPECTED:
            return
        if reason in FEWEST:
            worrying = sum(other is reason for _, other in recent) >= max(FEWEST[reason], MANY * len(recent))
        else:
            worrying = outcome.gate == "missed"
        if worrying:
            self._until = {**self._until, reason: now + SHOWN_S}

    def faults(self, now: float) -> list[str]:
        shown = (reason for reason, until in self._until.items() if now < until)
        return [ADVICE.get(reason, f"the gate missed an animal: {reason}") for reason in shown]
