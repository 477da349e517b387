"""Which lane an animal should take."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from catchsort.core.animal import Measurements
from catchsort.core.reasons import Reason
from catchsort.core.spelling import suggestion
from catchsort.core.types import Task
from catchsort.core.verdict import CHECK, PASS, UNKNOWN, Verdict
from catchsort.settings import LaneSettings, Rule

_UNMEASURED = {
    "length_mm": Reason.LENGTH_UNKNOWN,
    "width_mm": Reason.WIDTH_UNKNOWN,
    "area_mm2": Reason.AREA_UNKNOWN,
    "weight_g": Reason.WEIGHT_UNKNOWN,
}


@dataclass(frozen=True)
class Choice:
    lane: str
    reason: Reason | None = None


def choose_lane(verdict: Verdict, size: Measurements, lanes: LaneSettings) -> Choice:
    """Sick or doubtful outranks every rule; of the rules, the first that fits wins."""
    health_waived = lanes.without_health and verdict.reason is Reason.NO_HEALTH_MODEL
    if health_waived and verdict.foreign:
        return Choice(CHECK, Reason.FOREIGN)
    if not health_waived and verdict.lane != PASS:
        return Choice(verdict.lane, verdict.reason)
    for rule in lanes.rules:
        if choice := _apply(rule, verdict, size):
            return choice
    return Choice(CHECK, Reason.NO_RULE_FITS) if health_waived else Choice(PASS)


def unmet_rules(lanes: LaneSettings, classes: Mapping[Task, Sequence[str]]) -> list[str]:
    """A fault for each class that a rule names and the models lack. With no model there is none."""
    faults = set()
    for rule in lanes.rules if classes else ():
        for task, wanted in rule.classes.items():
            known = [name.casefold() for name in classes.get(task, ())]
            for name in wanted.difference(known):
                hint = suggestion(name, known) if known else suggestion(task, list(classes))
                faults.add(
                    f"a lane rule asks for {task} {name!r}, which no model gives{hint.replace(';', ':')}"
                )
    return sorted(faults)


def _apply(rule: Rule, verdict: Verdict, size: Measurements) -> Choice | None:
    """None where something known rules the animal out, so that what is unknown does not matter."""
    unknown = []
    for task, wanted in rule.classes.items():
        if (label := verdict[task].label) == UNKNOWN:
            unknown.append(Reason.SEX_UNKNOWN if task == "sex" else Reason.CLASS_UNKNOWN)
        elif label.casefold() not in wanted:
            return None
    for name, (least, most) in rule.ranges.items():
        if (value := getattr(size, name)) is None:
            unknown.append(_UNMEASURED[name])
        elif not least <= value < most:
            return None
    if unknown:
        return Choice(CHECK, unknown[0])
    return Choice(rule.lane, Reason.LANE_RULE if rule.lane == CHECK else None)
