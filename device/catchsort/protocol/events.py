"""The payloads of the `animal`, `totals` and `status` topics."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from catchsort.types import Health, Sex


class Payload(BaseModel):
    """Unknown fields are ignored, so that an older consumer reads a newer station."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    v: Literal[1] = 1
    station: str


class AnimalEvent(Payload):
    id: str
    stream: str
    seq: int = Field(ge=1)
    lot: str | None
    time: str
    time_reliable: bool
    health: Health
    health_p: float | None = Field(ge=0, le=1)
    sex: Sex
    sex_p: float | None = Field(ge=0, le=1)
    length_mm: float | None
    lane: str
    reason: str | None
    gate: Literal["fired", "late", "missed", "none"]
    frame: int
    x: int
    y: int
    health_model: str | None
    sex_model: str | None
    demo: bool
