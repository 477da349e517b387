"""A station's settings, and the checks that span their tables."""

import os
import socket
from pathlib import Path
from typing import Annotated, Literal

from pydantic import (
    BeforeValidator,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from catchsort.cameras import CameraSettings
from catchsort.core.disk.versions import refuse_newer
from catchsort.core.types import SceneKind
from catchsort.core.verdict import CHECK, PASS, REJECT
from catchsort.settings.base import File, Name, Table, one_or_more
from catchsort.settings.belt import BeltSettings
from catchsort.settings.broker import BrokerSettings
from catchsort.settings.gate import GateSettings
from catchsort.settings.lanes import LaneSettings
from catchsort.settings.storage import StorageSettings
from catchsort.settings.weight import WeightSettings

SYSTEM_SETTINGS = Path("/etc/catchsort/catchsort.toml")


def default_state() -> Path:
    """The service's state folder under systemd, and the user's own otherwise."""
    if folder := os.environ.get("STATE_DIRECTORY"):
        return Path(folder.split(":")[0])
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state") / "catchsort"


class Settings(Table):
    version: Literal[1] = 1
    station: Name = Field(default_factory=lambda: socket.gethostname().split(".")[0] or "station")
    source: str | None = Field(default=None, repr=False)
    model: Annotated[tuple[File, ...], BeforeValidator(one_or_more), Field(max_length=8)] = ()
    state: File = Field(default_factory=default_state)
    threads: int = Field(default=1, ge=1, le=64)
    scene: SceneKind = "belt"
    camera: CameraSettings = CameraSettings()
    belt: BeltSettings = BeltSettings()
    broker: BrokerSettings | None = None
    gate: GateSettings | None = None
    lanes: LaneSettings = LaneSettings()
    weight: WeightSettings | None = None
    storage: StorageSettings = StorageSettings()

    @field_validator("version", mode="before")
    @classmethod
    def _not_newer(cls, version: object) -> object:
        refuse_newer("this file", version, 1, ValueError)
        return version

    @field_validator("source", mode="before")
    @classmethod
    def _source_as_text(cls, source: object, info: ValidationInfo) -> str:
        beside = Path(info.context or "") / str(source)
        return str(beside) if info.context and source and os.path.exists(beside) else str(source)  # noqa: PTH110

    @model_validator(mode="after")
    def _gate_reaches_every_lane(self) -> "Settings":
        if self.gate:
            if self.gate.distance_mm is None and self.scene != "table":
                raise ValueError("gate.distance_mm is required: from the middle of the region to the gate")
            used = {rule.lane for rule in self.lanes.rules} - {CHECK}
            if unwired := used - set(self.gate.lanes):
                raise ValueError(f"a rule sends animals to '{min(unwired)}', which has no pin in gate.pins")
            if unused := set(self.gate.lanes) - used - {PASS, REJECT}:
                raise ValueError(f"gate.pins has '{min(unused)}', which is not pass, reject or a rule's lane")
        return self
