"""The payloads of the `animal`, `totals` and `status` topics."""

import uuid
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

from catchsort.core.animal import Doubt
from catchsort.core.types import Health, SceneKind, Sex, Task
from catchsort.protocol.limits import (
    LONGEST_NAME,
    LONGEST_REASON,
    MOST_NAMES,
    Amount,
    Count,
    Counts,
    Name,
    Pixel,
    Seq,
    Share,
    Signed,
    Sum,
    Text,
)

NAME_CLASH = "another station is also called"
"""How the fault begins that a station reports while it shares its name."""


class Payload(BaseModel):
    """Unknown fields are ignored, so that an older consumer reads a newer station."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    v: Literal[1] = 1
    station: Name


class AnimalEvent(Payload):
    """A further task adds two fields: `<task>`, a class or `unknown`, and `<task>_p`."""

    model_config = ConfigDict(extra="allow")

    id: Name
    stream: Name
    seq: Seq
    lot: Name | None
    time: Name
    time_reliable: bool
    health: Health
    health_p: Share | None
    sex: Sex
    sex_p: Share | None
    length_mm: Amount | None
    width_mm: Amount | None = None
    area_mm2: Amount | None = None
    weight_g: Amount | None = None
    doubt: Doubt | None = None
    lane: Name
    reason: Text | None
    gate: Literal["fired", "late", "missed", "none"]
    frame: Count
    x: Pixel
    y: Pixel
    health_model: Name | None
    sex_model: Name | None
    demo: bool

    @property
    def further_tasks(self) -> dict[Task, str]:
        """The class for each task other than health and sex."""
        extra = self.model_extra or {}
        return {task: name for task, name in extra.items() if isinstance(name, str) and f"{task}_p" in extra}

    @model_validator(mode="after")
    def _further_tasks_are_bounded(self) -> "AnimalEvent":
        if extra := self.model_extra:
            for task, name in self.further_tasks.items():
                probability = extra[f"{task}_p"]
                if max(len(task), len(name)) > LONGEST_NAME:
                    raise ValueError("the name of a task or class is too long")
                if probability is not None and not (
                    isinstance(probability, int | float) and 0 <= probability <= 1
                ):
                    raise ValueError("the probability of a task is out of range")
        return self


class Totals(Payload):
    """Counts for the current lot, up to and including `last_seq`."""

    stream: Name
    last_seq: Count
    last_id: Name | None = None
    """The id of the event numbered `last_seq`."""
    lot: Name | None
    total: Count = 0
    healthy: Count = 0
    sick: Count = 0
    unknown_health: Count = 0
    male: Count = 0
    female: Count = 0
    unknown_sex: Count = 0
    lanes: Counts = {}
    tasks: dict[Name, Counts] = Field(default={}, max_length=MOST_NAMES)
    """For each further task, the count of each class."""
    measured: Count = 0
    """The animals whose lengths are in `length_sum_mm`."""
    length_sum_mm: Sum = 0
    weighed: Count = 0
    """The animals whose weights are in `weight_sum_g`."""
    weight_sum_g: Sum = 0
    count_warnings: list[Text] = Field(default=[], max_length=MOST_NAMES)
    """Those of the status at any time during the lot."""
    demo: bool = False


class TableAnimal(BaseModel):
    """An animal in view on a table. `x` and `y` are shares of the frame's width and height."""

    model_config = Payload.model_config

    x: Signed
    y: Signed
    lane: Name | None = None
    """None until it has its event."""
    reason: Text | None = None
    prompt: Name | None = None
    """What the person at the table should do with it, such as `turn over` or `let go`."""
    length_mm: Amount | None = None
    weight_g: Amount | None = None


class Status(Payload):
    """The last will carries only what the station knew when it connected, and no vital signs."""

    state: Literal["online", "degraded", "offline"]
    reason: str | None = Field(default=None, max_length=LONGEST_REASON)
    instance: Name | None = None
    """Random for each run, so that two stations with one name can be told apart."""
    stream: Name | None = None
    """None only while the station cannot open its database."""
    last_seq: Count = 0
    last_id: Name | None = None
    """The id of the event numbered `last_seq`."""
    lot: Name | None = None
    demo: bool = False
    version: Name | None = None
    interval_s: Amount | None = None
    """A running station publishes its status at least this often."""
    time: Name | None = None
    time_reliable: bool | None = None
    health_model: Name | None = None
    sex_model: Name | None = None
    scene: SceneKind | None = None
    tasks: dict[Name, Annotated[list[Name], Field(max_length=MOST_NAMES)]] = Field(
        default={}, max_length=MOST_NAMES
    )
    """The classes of each task that the models judge."""
    blind: bool = False
    """The camera gives no usable picture."""
    sorting: bool | None = None
    """False while a fault keeps the gate at rest. None without a gate."""
    count_warnings: list[Text] = Field(default=[], max_length=MOST_NAMES)
    """Why the count may be wrong now, and what to change."""
    table: list[TableAnimal] = Field(default=[], max_length=MOST_NAMES)
    """With the scene `table`, the animals in view, oldest first."""
    health_miss_rate: Share | None = None
    """The share of sick animals that the health model promises not to exceed in `pass`."""
    health_sensitivity: Share | None = None
    health_specificity: Share | None = None
    health_sick_n: Count | None = None
    health_healthy_n: Count | None = None
    uptime_s: Count | None = None
    fps: Amount | None = None
    dropped_frames: Count | None = None
    views: Count | None = None
    """Views judged for each animal. Fewer than configured when the board cannot keep up."""
    belt_px_s: Signed | None = None
    backlog: Count | None = None
    """Events that the broker has not yet accepted."""
    gate_late: Count | None = None
    gate_missed: Count | None = None
    disk_free_mb: Count | None = None
    temperature_c: Signed | None = None


VITAL_SIGNS = (
    *("time", "time_reliable", "uptime_s", "fps", "dropped_frames", "views", "belt_px_s", "backlog"),
    *("gate_late", "gate_missed", "disk_free_mb", "temperature_c"),
)
"""The fields of a status that change all the time. A change in them is no reason to publish it early."""


def new_stream() -> str:
    return uuid.uuid4().hex[-16:]


def counted(before: Totals | None, event: AnimalEvent) -> Totals:
    """The totals with one more event in them."""
    totals = before or Totals(station=event.station, stream=event.stream, last_seq=0, lot=event.lot)
    health = "unknown_health" if event.health == "unknown" else event.health
    sex = "unknown_sex" if event.sex == "unknown" else event.sex
    added: dict[str, float] = dict.fromkeys(("total", health, sex), 1)
    if event.length_mm is not None:
        added |= {"measured": 1, "length_sum_mm": event.length_mm}
    if event.weight_g is not None:
        added |= {"weighed": 1, "weight_sum_g": event.weight_g}
    tasks = {task: _one_more(totals.tasks.get(task, {}), name) for task, name in event.further_tasks.items()}
    return totals.model_copy(
        update={
            **{name: round(getattr(totals, name) + amount, 3) for name, amount in added.items()},
            "lanes": _one_more(totals.lanes, event.lane),
            "tasks": totals.tasks | tasks,
            "last_seq": event.seq,
            "demo": totals.demo or event.demo,
        }
    )


def _one_more(counts: dict[str, int], name: str) -> dict[str, int]:
    return {**counts, name: counts.get(name, 0) + 1}
