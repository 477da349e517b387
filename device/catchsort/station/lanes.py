"""Which lane an animal should take."""

from dataclasses import dataclass

from catchsort.settings import LaneSettings, Rule
from catchsort.types import CHECK, PASS, Verdict


@dataclass(frozen=True)
class Choice:
    lane: str
    reason: str | None = None


def choose_lane(verdict: Verdict, doubt: str | None, length_mm: float | None, lanes: LaneSettings) -> Choice:
    """Sick or doubtful outranks every rule; of the rules, the first that fits wins."""
    if doubt is not None:
        return Choice(CHECK, doubt)
    health_waived = lanes.without_health and verdict.reason == Verdict.reason
    if health_waived and verdict.foreign:
        return Choice(CHECK, "foreign")
    if not health_waived and verdict.lane != PASS:
        return Choice(verdict.lane, verdict.reason)
    for rule in lanes.rules:
        if choice := _apply(rule, verdict, length_mm):
            return choice
    return Choice(CHECK, "no rule fits") if health_waived else Choice(PASS)


def _apply(rule: Rule, verdict: Verdict, length_mm: float | None) -> Choice | None:
    """None where something known rules the animal out, so that what is unknown does not matter."""
    shortest, longest = rule.min_length_mm or 0, rule.max_length_mm or float("inf")
    if length_mm is not None and not shortest <= length_mm < longest:
        return None
    if rule.sex is not None and verdict.sex != rule.sex:
        return Choice(CHECK, "sex unknown") if verdict.sex == "unknown" else None
    if length_mm is None and (rule.min_length_mm or rule.max_length_mm):
        return Choice(CHECK, "length unknown")
    return Choice(rule.lane, "lane rule" if rule.lane == CHECK else None)
