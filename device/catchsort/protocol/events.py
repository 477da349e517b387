"""The payloads of the `animal`, `totals` and `status` topics."""

import uuid
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from catchsort.core.animal import Doubt
from catchsort.core.types import Health, SceneKind, Sex, Task


class Payload(BaseModel):
    """Unknown fields are ignored, so that an older consumer reads a newer station."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    v: Literal[1] = 1
    station: str


class AnimalEvent(Payload):
    """A further task adds two fields: `<task>`, a class or `unknown`, and `<task>_p`."""

    model_config = ConfigDict(extra="allow")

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
    width_mm: float | None = None
    area_mm2: float | None = None
    weight_g: float | None = None
    doubt: Doubt | None = None
    lane: str
    reason: str | None
    gate: Literal["fired", "late", "missed", "none"]
    frame: int
    x: int
    y: int
    health_model: str | None
    sex_model: str | None
    demo: bool

    @property
    def further_tasks(self) -> dict[Task, str]:
        """The class for each task other than health and sex."""
        extra = self.model_extra or {}
        return {task: name for task, name in extra.items() if isinstance(name, str) and f"{task}_p" in extra}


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
    tasks: dict[Task, dict[str, int]] = {}
    """For each further task, the count of each class."""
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
    scene: SceneKind | None = None
    tasks: dict[Task, list[str]] = {}
    """The classes of each task that the models judge."""
    blind: bool = False
    """The camera gives no usable picture."""
    sorting: bool | None = None
    """False while a fault keeps the gate at rest. None without a gate."""
    count_warnings: list[str] = []
    """Why the count may be wrong now, and what to change."""
    health_miss_rate: float | None = None
    """The share of sick animals that the health model promises not to exceed in `pass`."""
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


def new_stream() -> str:
    return uuid.uuid4().hex[-16:]


def counted(before: Totals | None, event: AnimalEvent) -> Totals:
    totals = before or Totals(station=event.station, stream=event.stream, last_seq=0, lot=event.lot)
    health = "unknown_health" if event.health == "unknown" else event.health
    sex = "unknown_sex" if event.sex == "unknown" else event.sex
    counts = {name: getattr(totals, name) + 1 for name in ("total", health, sex)}
    tasks = {task: _one_more(totals.tasks.get(task, {}), name) for task, name in event.further_tasks.items()}
    return totals.model_copy(
        update={
            **counts,
            "lanes": _one_more(totals.lanes, event.lane),
            "tasks": totals.tasks | tasks,
            "last_seq": event.seq,
            "demo": totals.demo or event.demo,
        }
    )


def _one_more(counts: dict[str, int], name: str) -> dict[str, int]:
    return {**counts, name: counts.get(name, 0) + 1}
