"""A lot's true sick share, from verdicts that are sometimes wrong and sometimes absent.

The estimate is Rogan and Gladen's. Its interval joins Wilson's bounds on the count and on both error
rates by the method of variance estimates recovery (MOVER), so a model measured on few animals widens it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import hypot, sqrt
from typing import NamedTuple


class Bounds(NamedTuple):
    value: float
    low: float
    high: float


class Confidence(NamedTuple):
    """Standard deviations allowed for the lot's count and for the model's error rates."""

    lot: float
    model: float


REPORT = Confidence(1.96, 1.96)
ALARM = Confidence(3.5, 2.8)
"""Stricter than 95%, because the alarm looks at every lot again after every animal."""
FEWEST_FOR_ALARM = 30
UNMEASURED_ERROR = 0.25
"""A model without measured rates is taken to be wrong up to this often."""
LEAST_SKILL = 0.1


@dataclass(frozen=True)
class ErrorRates:
    """How many sick and healthy animals a model was tried on, and how many of each it called sick."""

    sick: float = 0
    caught: float = 0
    healthy: float = 0
    false_alarms: float = 0

    @property
    def measured(self) -> bool:
        return self.sick > 0 and self.healthy > 0

    def sensitivity(self, z: float) -> Bounds:
        return wilson(self.caught, self.sick, z) if self.sick else Bounds(1, 1 - UNMEASURED_ERROR, 1)

    def false_alarm_rate(self, z: float) -> Bounds:
        return wilson(self.false_alarms, self.healthy, z) if self.healthy else Bounds(0, 0, UNMEASURED_ERROR)


Judges = Sequence[tuple[int, ErrorRates]]
"""For each model that judged part of a lot, how many animals it judged and its error rates."""


def wilson(hits: float, trials: float, z: float = REPORT.lot) -> Bounds:
    share = hits / trials
    centre = (hits + z * z / 2) / (trials + z * z)
    spread = z * sqrt(trials * share * (1 - share) + z * z / 4) / (trials + z * z)
    return Bounds(share, max(0, centre - spread), min(1, centre + spread))


def sick_share(
    *, sick: int, judged: int, total: int, judges: Judges, confidence: Confidence = REPORT
) -> Bounds | None:
    """None if nothing was judged, or by models no better than chance.

    The bounds hold whatever the unjudged animals are: all healthy for the low one, all sick for the high.
    """
    if not judged or not judges:
        return None
    seen = wilson(sick, judged, confidence.lot)
    hit = _mix([(count, rates.sensitivity(confidence.model)) for count, rates in judges])
    false = _mix([(count, rates.false_alarm_rate(confidence.model)) for count, rates in judges])
    if hit.value - false.value < LEAST_SKILL:
        return None
    value = min(1, max(0, (seen.value - false.value) / (hit.value - false.value)))
    low = _lowest(seen, hit, false)
    high = 1 - _lowest(_opposite(seen), _opposite(false), _opposite(hit))
    # Fewer sick verdicts than the false alarms expected must not shrink the interval to nothing.
    high = max(high, min(1, value + seen.high - seen.value))
    low = min(low, max(0, value - seen.value + seen.low))
    part = judged / total
    return Bounds(value, low * part, high * part + 1 - part)


def is_credibly_above(level: float, *, sick: int, judged: int, total: int, judges: Judges) -> bool:
    share = sick_share(sick=sick, judged=judged, total=total, judges=judges, confidence=ALARM)
    return share is not None and judged >= FEWEST_FOR_ALARM and share.low > level


def _lowest(seen: Bounds, hit: Bounds, false: Bounds) -> float:
    """The least true share that could have given as many sick verdicts as were seen."""

    def too_low(share: float) -> bool:
        expected = share * hit.value + (1 - share) * false.value
        slack = hypot(
            seen.value - seen.low, share * (hit.high - hit.value), (1 - share) * (false.high - false.value)
        )
        return seen.value - expected > slack

    low, high = 0.0, 1.0
    while too_low(low) and high - low > 1e-4:
        middle = (low + high) / 2
        low, high = (middle, high) if too_low(middle) else (low, middle)
    return low


def _opposite(rate: Bounds) -> Bounds:
    return Bounds(1 - rate.value, 1 - rate.high, 1 - rate.low)


def _mix(parts: Sequence[tuple[int, Bounds]]) -> Bounds:
    whole = sum(count for count, _ in parts)
    return Bounds(*(sum(count * rate[index] for count, rate in parts) / whole for index in range(3)))
