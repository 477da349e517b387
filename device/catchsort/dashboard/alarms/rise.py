"""Finds a rise in how often a model calls animals sick. It needs none of the model's error rates.

Windows of the latest animals, from 60 to 2,000, are each compared with the animals before them by the
likelihood-ratio test for two proportions. `python -m benchmarks.dashboard_alarms` measures the result.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from math import copysign, log, sqrt
from typing import NamedTuple

WINDOWS = 60, 100, 160, 240, 360, 500, 640, 800, 1000, 1400, 2000
FEWEST_BEFORE, MOST_BEFORE = 200, 10_000
REMEMBERED = WINDOWS[-1] + MOST_BEFORE
AIM = 1000
"""The window with the lowest threshold. Most of the false alarms that we allow are spent around it."""
THRESHOLD, STRICTER = 3.65, 0.8
"""In standard deviations: at AIM, and how much more for each factor of e away from it."""
HYSTERESIS = 1.5
"""A raised alarm holds until the evidence is this far under the threshold."""
FEWEST_IN_LOT = 40


class Count(NamedTuple):
    judged: int
    sick: int

    @property
    def rate(self) -> float:
        return self.sick / self.judged


@dataclass(frozen=True)
class Rise:
    latest: Count
    before: Count

    @property
    def excess(self) -> float:
        """Standard deviations beyond the threshold."""
        return (
            _deviations(self.latest, self.before) - THRESHOLD - STRICTER * abs(log(self.latest.judged / AIM))
        )


def find_rise(own: Sequence[Count], earlier: Sequence[Count], *, raised: bool = False) -> Rise | None:
    """The clearest rise, if it is worth an alarm. The lists run back in time: the lot, then those before.

    Lots can be small, so a window may reach into earlier ones, but only if this lot shares in the rise.
    """
    counts = [*own, *earlier]
    judged, sick = (
        [0, *accumulate(column)] for column in ([n.judged for n in counts], [n.sick for n in counts])
    )
    lot = Count(judged[len(own)], sick[len(own)])
    rises = []
    for window in WINDOWS:
        start = bisect_left(judged, window)
        if start == len(judged) or judged[-1] - judged[start] < FEWEST_BEFORE:
            break
        end = min(len(counts), bisect_left(judged, judged[start] + MOST_BEFORE))
        rise = Rise(
            Count(judged[start], sick[start]), Count(judged[end] - judged[start], sick[end] - sick[start])
        )
        if start <= len(own) or (
            lot.judged >= FEWEST_IN_LOT and 2 * lot.rate >= rise.latest.rate + rise.before.rate
        ):
            rises.append(rise)
    clearest = max(rises, key=lambda rise: rise.excess, default=None)
    return clearest if clearest and clearest.excess > (-HYSTERESIS if raised else 0) else None


def total(counts: Sequence[Count], most: int) -> Count:
    """Of the first counts that hold about this many animals."""
    judged = sick = 0
    for count in counts:
        if judged >= most:
            break
        judged, sick = judged + count.judged, sick + count.sick
    return Count(judged, sick)


def _deviations(latest: Count, before: Count) -> float:
    """The signed root of the likelihood-ratio statistic, which is close to normal even when few are sick."""
    both = Count(latest.judged + before.judged, latest.sick + before.sick)
    statistic = 2 * (_log_likelihood(latest) + _log_likelihood(before) - _log_likelihood(both))
    return copysign(sqrt(max(0, statistic)), latest.rate - before.rate)


def _log_likelihood(count: Count) -> float:
    return sum(part * log(part / count.judged) for part in (count.sick, count.judged - count.sick) if part)
