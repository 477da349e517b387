"""The `[lanes]` table."""

import math
from dataclasses import fields
from typing import Annotated, Literal

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    model_validator,
)

from catchsort.core.animal import Measurements
from catchsort.core.verdict import CHECK, PASS, REJECT
from catchsort.settings.base import Name, Table, one_or_more

MEASUREMENTS = tuple(field.name for field in fields(Measurements))
Bound = Annotated[float | None, Field(gt=0)]


class Rule(Table):
    """Any other key names a task, and gives its class or a list of classes: `species = "tiger"`."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[
        str, Annotated[tuple[Name, ...], BeforeValidator(one_or_more), Field(min_length=1)]
    ]

    lane: Name
    health: Literal["healthy", "sick"] = "healthy"
    """The animals that the rule is for. The sick follow no other rule."""
    sex: Literal["male", "female"] | None = None
    min_length_mm: Bound = None
    max_length_mm: Bound = None
    min_width_mm: Bound = None
    max_width_mm: Bound = None
    min_area_mm2: Bound = None
    max_area_mm2: Bound = None
    min_weight_g: Bound = None
    max_weight_g: Bound = None

    @model_validator(mode="after")
    def _ranges_are_not_empty(self) -> "Rule":
        for name, (least, most) in self.ranges.items():
            if least >= most:
                raise ValueError(f"min_{name} must be below max_{name}")
        return self

    @property
    def classes(self) -> dict[str, set[str]]:
        """For each task that it names, the classes that fit, without case."""
        named = {**({"sex": (self.sex,)} if self.sex else {}), **self.__pydantic_extra__}
        return {task: {name.casefold() for name in names} for task, names in named.items()}

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        """For each measurement that it bounds, the least value and the first that is too large."""
        bounds = {name: (getattr(self, f"min_{name}"), getattr(self, f"max_{name}")) for name in MEASUREMENTS}
        return {
            name: (least or 0, most or math.inf) for name, (least, most) in bounds.items() if least or most
        }


class LaneSettings(Table):
    rules: tuple[Rule, ...] = ()
    without_health: bool = False

    @model_validator(mode="after")
    def _something_sorts(self) -> "LaneSettings":
        if self.without_health and not self.rules:
            raise ValueError("without_health needs at least one rule to sort by")
        return self

    @model_validator(mode="after")
    def _the_sick_stay_apart(self) -> "LaneSettings":
        healthy, sick = ({rule.lane for rule in self.rules_for(health)} for health in ("healthy", "sick"))
        if shared := sick & (healthy | {PASS}) - {CHECK, REJECT}:
            raise ValueError(f"a rule sends sick animals to '{min(shared)}', where healthy ones go")
        return self

    def rules_for(self, health: str) -> list[Rule]:
        return [rule for rule in self.rules if rule.health == health]
