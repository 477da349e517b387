"""The `[gate]` table: its sections, its timing, and what tells it where the belt is."""

import itertools
import math
from functools import cached_property
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from catchsort.core.verdict import CHECK
from catchsort.settings.base import Name, Table, one_or_more

MOST_SECTIONS = 32

Pin = Annotated[int, Field(ge=0, strict=True)]
Address = Annotated[int, Field(ge=0, le=0xFFFF, strict=True)]


def _lanes_differ(outputs: dict[str, tuple[int, ...]]) -> dict[str, tuple[int, ...]]:
    if CHECK in outputs:
        raise ValueError("check is where the gate rests, so it takes no pin")
    if len({frozenset(lane) for lane in outputs.values() if lane}) < len(outputs):
        raise ValueError("each lane needs a pin, or a list of pins, that no other lane has")
    return outputs


Pins = Annotated[
    dict[Name, Annotated[tuple[Pin, ...], BeforeValidator(one_or_more)]], AfterValidator(_lanes_differ)
]
Coils = Annotated[
    dict[Name, Annotated[tuple[Address, ...], BeforeValidator(one_or_more)]], AfterValidator(_lanes_differ)
]


class Section(Table):
    """One of the gates side by side. Without `from_mm` and `to_mm` it spans the belt."""

    from_mm: float | None = Field(default=None, ge=0)
    to_mm: float | None = Field(default=None, gt=0)
    pins: Pins = Field(default_factory=dict)
    coils: Coils = Field(default_factory=dict)

    @property
    def lanes(self) -> list[str]:
        return list(self.pins | self.coils)

    @property
    def span(self) -> tuple[float, float]:
        return (
            -math.inf if self.from_mm is None else self.from_mm,
            math.inf if self.to_mm is None else self.to_mm,
        )


class EncoderSettings(Table):
    pin: Pin
    second_pin: Pin | None = None
    """The B channel, which tells a belt that backs up."""
    mm_per_pulse: float = Field(gt=0, le=50)


class PlcSettings(Table):
    host: str = Field(min_length=1, max_length=253)
    port: int = Field(default=502, ge=1, le=0xFFFF)
    unit: int = Field(default=1, ge=0, le=255)
    timeout_ms: float = Field(default=200, ge=10, le=5000)
    heartbeat_register: Address = 0
    position_register: Address | None = None
    mm_per_count: float = Field(default=1, gt=0, le=50)

    @model_validator(mode="after")
    def _registers_differ(self) -> "PlcSettings":
        if self.position_register == self.heartbeat_register:
            raise ValueError("position_register and heartbeat_register must differ")
        return self


class GateSettings(Table):
    distance_mm: float | None = Field(default=None, gt=0, le=50_000)
    """None only on a table, where the outputs are lamps."""
    pins: Pins = Field(default_factory=dict)
    coils: Coils = Field(default_factory=dict)
    sections: tuple[Section, ...] = Field(default=(), max_length=MOST_SECTIONS)
    chip: int | None = Field(default=None, ge=0)
    active_high: bool = True
    aim: Literal["front", "centre"] = "front"
    lead_ms: float = Field(default=30, ge=0, le=2000)
    hold_ms: float = Field(default=30, ge=0, le=2000)
    longest_stop_s: float = Field(default=1, ge=0, le=60)
    blind_travel_mm: float = Field(default=100, ge=0, le=50_000)
    running_pin: Pin | None = None
    encoder: EncoderSettings | None = None
    plc: PlcSettings | None = None

    @cached_property
    def wiring(self) -> tuple[Section, ...]:
        """The sections. A gate with its own pins is one."""
        return self.sections or (Section(pins=self.pins, coils=self.coils),)

    @property
    def lanes(self) -> list[str]:
        return self.wiring[0].lanes

    @property
    def encoded(self) -> bool:
        """Whether something other than the camera measures the belt's travel."""
        return self.encoder is not None or (self.plc is not None and self.plc.position_register is not None)

    @model_validator(mode="after")
    def _sections_fit(self) -> "GateSettings":
        if self.sections and (self.pins or self.coils):
            raise ValueError("give the pins either in [gate] or in each of [[gate.sections]], not both")
        if not self.lanes:
            raise ValueError("give pins, coils or sections")
        if any(set(section.lanes) != set(self.lanes) for section in self.wiring):
            raise ValueError("every section needs the same lanes")
        for section in self.sections:
            if section.from_mm is None or section.to_mm is None or section.from_mm >= section.to_mm:
                raise ValueError("each section needs from_mm and a larger to_mm")
        spans = sorted(section.span for section in self.sections)
        if any(first[1] > second[0] for first, second in itertools.pairwise(spans)):
            raise ValueError("two sections overlap")
        return self

    @model_validator(mode="after")
    def _each_output_has_one_job(self) -> "GateSettings":
        inputs = [self.running_pin, *((self.encoder.pin, self.encoder.second_pin) if self.encoder else ())]
        pins = [pin for section in self.wiring for pin in numbers(section.pins)]
        coils = [coil for section in self.wiring for coil in numbers(section.coils)]
        for kind, used in (("pin", pins + [pin for pin in inputs if pin is not None]), ("coil", coils)):
            if twice := {number for number in used if used.count(number) > 1}:
                raise ValueError(f"{kind} {min(twice)} has two jobs")
        if coils and self.plc is None:
            raise ValueError("coils need [gate.plc]")
        if self.encoder and self.plc and self.plc.position_register is not None:
            raise ValueError("give either an encoder or the PLC's position_register, not both")
        return self


def numbers(outputs: dict[str, tuple[int, ...]]) -> set[int]:
    """The pins or coils of all lanes."""
    return {number for lane in outputs.values() for number in lane}
