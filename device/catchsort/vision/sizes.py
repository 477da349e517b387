"""The usual size and shape of one animal, learnt from those that have gone by."""

import math
import statistics
from collections import deque

import numpy as np

_WINDOW = 60
_SETTLED = 15
_FIRST_SPREAD = 0.6
_LEAST_SPREAD = 0.16
_CRUMB_AREA = 0.09
_CRUMB_RADIUS = 0.3
_MOST_IGNORED = 20
"""After this many things in a row were too small to count, it is the standard that is wrong."""


class Sizes:
    """Areas and radii are in map pixels. A body's radius is half its greatest thickness."""

    def __init__(self) -> None:
        self._forget()

    def _forget(self) -> None:
        self.area = self.radius = 1.0
        self.spread = _FIRST_SPREAD
        """The deviation of the logarithm of area."""
        self.notch = 0.0
        """How notched single animals are, as with claws held out; see `Notches.second`."""
        self.elongation = math.inf
        self._seen: dict[int, tuple[float, ...]] = {}
        self._builds: deque[float] = deque(maxlen=_WINDOW // 2)
        self._alike = self._added = self._ignored = 0

    @property
    def known(self) -> bool:
        return self._alike > 0

    @property
    def settled(self) -> bool:
        return self._alike >= _SETTLED

    @property
    def runt(self) -> float:
        """The least share of the usual area that an animal of this lot is likely to have."""
        return math.exp(-3 * self.spread)

    def is_crumb(self, area: float, radius: float = math.inf) -> bool:
        # One large thing, such as a hand, must not make crumbs of all that follow.
        return self._alike >= 2 and (area < _CRUMB_AREA * self.area or radius < _CRUMB_RADIUS * self.radius)

    def add(self, animal: int, area: float, radius: float, notch: float, elongation: float) -> None:
        """A later measure of the same animal replaces the earlier one."""
        self._seen[animal] = (math.log(area), radius, notch, elongation)
        if len(self._seen) > _WINDOW:
            del self._seen[next(iter(self._seen))]
        self._added, self._ignored = self._added + 1, 0
        if not self.settled or self._added % 6 == 0:
            self._refit()

    def vet(self, length: float, radius: float) -> float | None:
        """The length, unless it is so far out of proportion that it took in a claw or lost the tail."""
        builds, build = self._builds, length / radius
        plausible = True
        if len(builds) >= 8:
            low, usual, high = statistics.quantiles(builds)
            plausible = abs(build - usual) < max(0.2 * usual, 3 * (high - low))
        builds.append(build)
        return length if plausible else None

    def ignored(self) -> None:
        self._ignored += 1
        if self._ignored >= _MOST_IGNORED:
            self._forget()

    def _refit(self) -> None:
        seen = np.array(sorted(self._seen.values()))
        # Weighted by size, so that crumbs do not set the standard.
        weights = np.exp(seen[:, 0] / 2).cumsum()
        seen = seen[np.abs(seen[:, 0] - seen[weights.searchsorted(weights[-1] / 2), 0]) < 1.2]
        count = self._alike = len(seen)
        ranked = np.sort(seen, axis=0)
        low, usual, high = (ranked[int(share * (count - 1) + 0.4)].tolist() for share in (0.16, 0.5, 0.84))
        trust = count / (count + 3)
        self.spread = max(trust * (high[0] - low[0]) / 2 + (1 - trust) * _FIRST_SPREAD, _LEAST_SPREAD)
        self.area, self.radius, self.notch = math.exp(usual[0]), usual[1], high[2]
        self.elongation = high[3] if count >= 5 else math.inf
