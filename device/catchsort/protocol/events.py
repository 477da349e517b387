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


class Totals(Payload):
    """Counts for the current lot, up to and including `last_seq`."""

    stream: str
    last_seq: int = Field(ge=0)
    lot: str | None
    total: int = 0
    healthy: int = 0
    sick: int = 0
    unknown_health: int = 0
    male: int = 0
    female: int = 0
    unknown_sex: int = 0
    lanes: dict[str, int] = {}
    demo: bool = False


class Status(Payload):
    """The last will carries only what the station knew when it connected, and no vital signs."""

    state: Literal["online", "degraded", "offline"]
    reason: str | None = None
    stream: str | None = None
    """None only while the station cannot open its database."""
    last_seq: int = Field(default=0, ge=0)
    lot: str | None = None
    demo: bool = False
    version: str | None = None
    interval_s: float | None = None
    """A running station publishes its status at least this often."""
    time: str | None = None
    time_reliable: bool | None = None
    health_model: str | None = None
    sex_model: str | None = None
    health_sensitivity: float | None = None
    health_specificity: float | None = None
    health_sick_n: int | None = None
    health_healthy_n: int | None = None
    uptime_s: int | None = None
    fps: float | None = None
    dropped_frames: int | None = None
    views: int | None = None
    """Views judged for each animal. Fewer than configured when the board cannot keep up."""
    belt_px_s: float | None = None
    backlog: int | None = None
    """Events that the broker has not yet accepted."""
    gate_late: int | None = None
    gate_missed: int | None = None
    disk_free_mb: int | None = None
    temperature_c: float | None = None
