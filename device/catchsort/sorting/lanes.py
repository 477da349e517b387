"""Which lane an animal should take."""

from collections.abc import Mapping
from dataclasses import dataclass

from catchsort.core.animal import Measurements
from catchsort.core.reasons import Reason
from catchsort.core.spelling import suggestion
from catchsort.core.types import Task
from catchsort.core.verdict import CHECK, REJECT, UNKNOWN, Verdict
from catchsort.model.spec import TaskSpec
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
    """Doubt outranks every rule; of the rules for the animal's health, the first that fits wins."""
    health_waived = lanes.without_health and verdict.reason is Reason.NO_HEALTH_MODEL
    if health_waived and verdict.foreign:
        return Choice(CHECK, Reason.FOREIGN)
    if not health_waived and verdict.lane == CHECK:
        return Choice(CHECK, verdict.reason)
    sick = verdict.lane == REJECT
    for rule in lanes.rules_for("sick" if sick else "healthy"):
        if choice := _apply(rule, verdict, size):
            # Whatever else is unknown about it, it is known to be sick.
            return Choice(REJECT) if sick and choice.lane != rule.lane else choice
    return Choice(CHECK, Reason.NO_RULE_FITS) if health_waived else Choice(verdict.lane)


def unmet_rules(lanes: LaneSettings, tasks: Mapping[Task, TaskSpec]) -> list[str]:
    """A fault for each class that a rule names and will never meet. With no model there is none."""
    faults = set()
    for rule in lanes.rules if tasks else ():
        for task, wanted in rule.classes.items():
            spec = tasks.get(task)
            known = [name.casefold() for name in spec.labels] if spec else []
            for name in wanted.difference(known):
                hint = suggestion(name, known) if known else suggestion(task, list(tasks))
                faults.add(
                    f"a lane rule asks for {task} {name!r}, which no model gives{hint.replace(';', ':')}"
                )
            if spec and rule.health == "healthy" and "health" in tasks:
                faults.update(
                    f'a lane rule asks for {task} {name!r}, which only the sick have: add health = "sick"'
                    for name in wanted.intersection(map(str.casefold, spec.only_sick))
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
