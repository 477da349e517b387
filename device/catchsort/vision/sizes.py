"""The usual size and build of one animal, learnt from those that have gone by."""

import math
from collections import deque

import numpy as np

_WINDOW = 150
_FIRST_SPREADS = np.array([0.6, 0.5])
_LEAST_SPREADS = np.array([0.16, 0.14])


class Sizes:
    """Areas and radii are in map pixels. A body's radius is half its greatest thickness."""

    def __init__(self) -> None:
        self.known = False
        self.area = self.radius = 1.0
        self._seen: deque[tuple[float, float]] = deque(maxlen=_WINDOW)
        self._added = 0
        self._spreads = _FIRST_SPREADS.tolist()

    def add(self, area: float, radius: float) -> None:
        self._seen.append((math.log(area), math.log(area / radius**2)))
        self._added += 1
        if self._added < 30 or self._added % 10 == 0:
            self._refit()

    def oddness(self, area: float, radius: float) -> float:
        """How unlike one animal this is, as a negative log likelihood."""
        return self.size_oddness(area) + self.build_oddness(area, radius)

    def size_oddness(self, area: float) -> float:
        return self._surprise(area / self.area, self._spreads[0])

    def build_oddness(self, area: float, radius: float) -> float:
        return self._surprise(area / self.area * (self.radius / radius) ** 2, self._spreads[1])

    def _surprise(self, ratio: float, spread: float) -> float:
        # Student's t, whose long tails allow for the odd giant or runt.
        return 3.5 * math.log1p((math.log(ratio) / spread) ** 2 / 6) if self.known else 0.0

    def _refit(self) -> None:
        seen = np.array(sorted(self._seen))
        # Weighted by size, so that crumbs do not set the standard however many there are.
        weights = np.exp(seen[:, 0] / 2).cumsum()
        seen = seen[np.abs(seen[:, 0] - seen[weights.searchsorted(weights[-1] / 2), 0]) < 1.2]
        usual = np.median(seen, axis=0)
        spreads = 1.48 * np.median(np.abs(seen - usual), axis=0)
        trust = len(seen) / (len(seen) + 6)
        self._spreads = np.maximum(trust * spreads + (1 - trust) * _FIRST_SPREADS, _LEAST_SPREADS).tolist()
        self.area, self.radius = math.exp(usual[0]), math.exp((usual[0] - usual[1]) / 2)
        self.known = True
