"""Notices a view that the model no longer knows."""

from collections import deque


class ForeignShare:
    """A stone or a bunch of weed is no fault; a share of foreign things that stays high is."""

    RECENT, FEWEST = 60, 15
    RISEN, FALLEN = 0.3, 0.15
    LASTING_S = 5.0

    def __init__(self) -> None:
        self._recent: deque[bool] = deque(maxlen=self.RECENT)
        self._high_since: float | None = None
        self.fault: str | None = None

    def see(self, foreign: bool, now: float) -> None:
        self._recent.append(foreign)
        share = sum(self._recent) / len(self._recent)
        if share < self.FALLEN:
            self.fault = None
        if share < self.RISEN or len(self._recent) < self.FEWEST:
            self._high_since = None
        elif self._high_since is None:
            self._high_since = now
        elif foreign and now - self._high_since >= self.LASTING_S:
            self.fault = "many animals look foreign to the model: check the lens and the light"
