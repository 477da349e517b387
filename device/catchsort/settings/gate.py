"""The `[gate]` table."""

from typing import Annotated, Literal

from pydantic import (
    BeforeValidator,
    Field,
    field_validator,
)

from catchsort.core.verdict import CHECK
from catchsort.settings.base import Name, Table, one_or_more

Pins = Annotated[tuple[Annotated[int, Field(ge=0, strict=True)], ...], BeforeValidator(one_or_more)]


class GateSettings(Table):
    distance_mm: float = Field(gt=0, le=50_000)
    pins: dict[Name, Pins] = Field(min_length=1)
    chip: int | None = Field(default=None, ge=0)
    active_high: bool = True
    aim: Literal["front", "centre"] = "front"
    lead_ms: float = Field(default=30, ge=0, le=2000)
    hold_ms: float = Field(default=30, ge=0, le=2000)
    longest_stop_s: float = Field(default=1, ge=0, le=60)

    @field_validator("pins")
    @classmethod
    def _lanes_differ(cls, pins: dict[str, tuple[int, ...]]) -> dict[str, tuple[int, ...]]:
        if CHECK in pins:
            raise ValueError("check is where the gate rests, so it takes no pin")
        if len({frozenset(lane) for lane in pins.values() if lane}) < len(pins):
            raise ValueError("each lane needs a pin, or a list of pins, that no other lane has")
        return pins
