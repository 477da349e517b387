"""A lot's true sick share, from verdicts that are sometimes wrong and sometimes absent.

The estimate is Rogan and Gladen's. Its interval joins Wilson's bounds on the count and on both error
rates by the method of variance estimates recovery (MOVER), so a model measured on few animals widens it.
Labels on the lot's own animals narrow it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import hypot, sqrt
from typing import NamedTuple


class Bounds(NamedTuple):
    value: float
    low: float
    high: float


class Confidence(NamedTuple):
    """Standard deviations allowed for the lot's count, the model's error rates and samples of labels."""

    lot: float
    model: float
    labels: float


REPORT = Confidence(1.96, 1.96, 2.4)
"""Wider for labels, so that the range that all the estimates share still holds 19 times in 20."""
ALARM = Confidence(4.2, 2.8, 2.8)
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


@dataclass(frozen=True)
class Labelled:
    """The health labels on a lot's animals. Each pair counts the sick and the healthy."""

    every: tuple[int, int] = 0, 0
    unjudged: tuple[int, int] = 0, 0
    """On animals that the model did not judge."""
    random: tuple[int, int] = 0, 0
    """On a fair sample of the lot."""
    called_sick: tuple[int, int] = 0, 0
    """On a fair sample of the animals that the model calls sick."""


@dataclass(frozen=True)
class Evidence:
    """All that is known of the health of some animals."""

    total: int
    judged: int
    called_sick: int
    judges: Judges
    labelled: Labelled = Labelled()

    def share(self, confidence: Confidence = REPORT) -> Bounds | None:
        """None without labels if nothing was judged, or only by models no better than chance.

        The bounds hold whatever the animals with neither verdict nor label are.
        """
        (sick, healthy), sample = self.labelled.every, self.labelled.random
        estimates = [self._with_unjudged(share) for share in self._among_judged(confidence)]
        if any(sample):
            estimates.append(wilson(sample[0], sum(sample), confidence.labels))
        if not estimates and not sick + healthy:
            return None
        share = _joined(estimates) if estimates else Bounds(sick / (sick + healthy), 0, 1)
        least, most = sick / self.total, (self.total - healthy) / self.total
        return Bounds(*(min(most, max(least, each)) for each in share))

    def is_above(self, level: float) -> bool:
        """Whether the share is so clearly above the level that it is worth an alarm."""
        share = self.share(ALARM)
        enough = max(self.judged, sum(self.labelled.every)) >= FEWEST_FOR_ALARM
        return enough and share is not None and share.low > level

    def _among_judged(self, confidence: Confidence) -> Iterator[Bounds]:
        """From the verdicts alone, and then from the labels on the sick verdicts."""
        if not self.judged or not self.judges:
            return
        seen = wilson(self.called_sick, self.judged, confidence.lot)
        hit, false = mixed_rates(self.judges, confidence.model)
        if hit.value - false.value < LEAST_SKILL:
            return
        value = min(1, max(0, (seen.value - false.value) / (hit.value - false.value)))
        low = _lowest(seen, hit, false)
        high = 1 - _lowest(_opposite(seen), _opposite(false), _opposite(hit))
        # Fewer sick verdicts than the false alarms expected must not shrink the interval to nothing.
        high = max(high, min(1, value + seen.high - seen.value))
        yield Bounds(value, min(low, max(0, value - seen.value + seen.low)), high)
        if any(checked := self.labelled.called_sick):  # this needs no rate of false alarms
            right = wilson(checked[0], sum(checked), confidence.labels)
            shares = right.value / hit.value, right.low / hit.high, right.high / hit.low
            yield Bounds(*(min(1, seen.value * share) for share in shares))

    def _with_unjudged(self, share: Bounds) -> Bounds:
        sick, healthy = self.labelled.unjudged
        unknown = max(0, self.total - self.judged - sick - healthy)
        among_unknown = share.value, 0, 1
        return Bounds(
            *(
                (each * self.judged + sick + guess * unknown) / self.total
                for each, guess in zip(share, among_unknown, strict=True)
            )
        )


def mixed_rates(judges: Judges, z: float = REPORT.model) -> tuple[Bounds, Bounds]:
    """How often these models together call a sick animal sick, and a healthy one."""
    return (
        _mix([(count, rates.sensitivity(z)) for count, rates in judges]),
        _mix([(count, rates.false_alarm_rate(z)) for count, rates in judges]),
    )


def _joined(estimates: Sequence[Bounds]) -> Bounds:
    """The range that all allow, around the most exact value. The later ones rest on labels.

    Labels that contradict the model replace it if they are the more exact. Until then either may be right.
    """
    joined = estimates[0]
    for other in estimates[1:]:
        exact = min(joined, other, key=lambda each: each.high - each.low)
        lows, highs = (joined.low, other.low), (joined.high, other.high)
        if joined.low <= other.value <= joined.high or other.low <= joined.value <= other.high:
            joined = Bounds(min(*highs, max(*lows, exact.value)), max(lows), min(highs))
        else:
            joined = other if exact is other else Bounds(joined.value, min(lows), max(highs))
    return joined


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
