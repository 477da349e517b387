"""The usual size and shape of one animal, learnt from those that have gone by."""

import math
from collections import deque

import numpy as np

_WINDOW = 150
_SETTLED = 30
_FIRST_SPREAD = 0.6
_LEAST_SPREAD = 0.16


class Sizes:
    """Areas and radii are in map pixels. A body's radius is half its greatest thickness."""

    def __init__(self) -> None:
        self.known = False
        self.area = self.radius = 1.0
        self.spread = _FIRST_SPREAD
        """The deviation of the logarithm of area."""
        self.notch = 0.0
        """How notched single animals are, as with claws held out; see `Notches.second`."""
        self._seen: deque[tuple[float, float, float]] = deque(maxlen=_WINDOW)
        self._added = 0

    @property
    def settled(self) -> bool:
        return self._added >= _SETTLED

    def add(self, area: float, radius: float, notch: float) -> None:
        self._seen.append((math.log(area), radius, notch))
        self._added += 1
        if not self.settled or self._added % 10 == 0:
            self._refit()

    def _refit(self) -> None:
        seen = np.array(sorted(self._seen))
        # Weighted by size, so that crumbs do not set the standard however many there are.
        weights = np.exp(seen[:, 0] / 2).cumsum()
        seen = seen[np.abs(seen[:, 0] - seen[weights.searchsorted(weights[-1] / 2), 0]) < 1.2]
        count = len(seen)
        ranked = np.sort(seen, axis=0)
        low, usual, high = (ranked[round(share * (count - 1))].tolist() for share in (0.16, 0.5, 0.84))
        trust = count / (count + 6)
        self.spread = max(trust * (high[0] - low[0]) / 2 + (1 - trust) * _FIRST_SPREAD, _LEAST_SPREAD)
        self.area, self.radius, self.notch = math.exp(usual[0]), usual[1], high[2]
        self.known = True
