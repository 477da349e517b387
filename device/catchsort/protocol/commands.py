"""The payloads of the `command` and `reply` topics. Both travel inside a signed envelope."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from catchsort.core.types import Box, Direction, Task
from catchsort.protocol.events import Payload

MAX_LOT_LENGTH = 80
MAX_MODEL_BYTES = 256 * 2**20
CHUNK_BYTES = 90_000
"""As base64 this stays under the 128 kB that the strictest hosted brokers allow."""

LONGEST_LIFETIME_S = 60

Sha256 = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Setup(Part):
    """None stands for the whole picture, a direction still to be learnt and an uncalibrated scale."""

    region: Box | None = None
    direction: Direction | None = None
    mm_per_px: float | None = Field(default=None, gt=0, le=100)


SetupField = Literal["region", "direction", "mm_per_px"]
SETUP_FIELDS: tuple[SetupField, ...] = ("region", "direction", "mm_per_px")


class Ping(Part):
    """Proves the pairing code, and asks which models are in use."""

    do: Literal["ping"] = "ping"


class SetLot(Part):
    do: Literal["set_lot"] = "set_lot"
    lot: str | None = Field(min_length=1, max_length=MAX_LOT_LENGTH)


class TakeSnapshot(Part):
    """Answered on the `snapshot` topic, so that the picture can be kept off a costly link."""

    do: Literal["snapshot"] = "snapshot"


class ApplySetup(Part):
    do: Literal["apply_setup"] = "apply_setup"
    setup: Setup
    only: tuple[SetupField, ...] = SETUP_FIELDS
    """The fields to take. The others stay as they are, whoever set them last."""
    picture: tuple[int, int] | None = None
    """The width and height of the picture on which they were marked."""


class FireGate(Part):
    do: Literal["test_gate"] = "test_gate"
    lane: str
    section: int | None = Field(default=None, ge=0)
    """From 0, in the order of the settings. None is all of them."""


class SendChunk(Part):
    """Part of a model file. One at the wrong offset only asks how much the station has."""

    do: Literal["model_chunk"] = "model_chunk"
    sha256: Sha256
    size: int = Field(gt=0, le=MAX_MODEL_BYTES)
    offset: int = Field(ge=0)
    data: str
    """Base64."""


class ChangeModel(Part):
    drop_tasks: bool = False
    """The operator accepts that the station stops judging a task."""
    check_only: bool = False
    """Do the slow part, switch nothing and answer `ready`. The same command without it is then quick."""


class InstallModel(ChangeModel):
    do: Literal["install_model"] = "install_model"
    sha256: Sha256
    name: str = Field(max_length=200)


class RollBack(ChangeModel):
    do: Literal["roll_back"] = "roll_back"
    to: tuple[str, ...] | None = None
    """The ids of the models that the operator expects, so that a second step cannot undo the first."""


class KeepModel(Part):
    """Accepts the model that the station went back to by itself, which ends that fault."""

    do: Literal["keep_model"] = "keep_model"


Action = (
    Ping | SetLot | TakeSnapshot | ApplySetup | FireGate | SendChunk | InstallModel | RollBack | KeepModel
)


def lifetime_s(action: Action) -> float:
    """How long a command may be on its way. A gate must not move once the operator has stopped watching."""
    return {"test_gate": 5, "model_chunk": LONGEST_LIFETIME_S}.get(action.do, 15)


class Command(Payload):
    id: str = Field(max_length=64)
    ticket: str | None
    """From one of the station's recent replies. It proves, without a clock, that the command is new."""
    within_s: float | None = None
    """It expires this long after its ticket was issued, if that is sooner than its lifetime."""
    action: Action = Field(discriminator="do")


class Snapshot(Part):
    jpeg: str
    """Base64. It may be smaller than the frame."""
    width: int = Field(gt=0)
    height: int = Field(gt=0)
    boxes: list[Box]
    setup: Setup
    """What the station uses now."""
    gate_lanes: list[str]
    learns_direction: bool = False
    fault: str | None = None
    """What has to be set up again."""


class GateSection(Part):
    """Measured across the belt from the region's top or left edge. None spans the belt."""

    from_mm: float | None
    to_mm: float | None
    lanes: list[str]


class ModelInfo(Part):
    id: str
    name: str
    tasks: list[Task]
    demo: bool


class Models(Part):
    current: list[ModelInfo]
    previous: list[ModelInfo] | None
    """What one step back gives. Empty is counting without a model; None is no step to take."""
    failure: str | None = None
    """Why the station went back by itself."""
    target: str | None = None
    """The `--target` of `catchsort export` that suits this station."""

    @property
    def ids(self) -> tuple[str, ...]:
        return tuple(model.id for model in self.current)


Outcome = Literal["done", "ready", "refused", "confirm", "stale", "unauthenticated"]


class Reply(Payload):
    id: str
    outcome: Outcome
    message: str = ""
    ticket: str | None = None
    received: int | None = None
    """Bytes of the model file that the station holds."""
    snapshot: Snapshot | None = None
    models: Models | None = None
    gate: list[GateSection] | None = None
    setup: Setup | None = None
