"""The small values that travel between the stages."""

from dataclasses import dataclass
from typing import Any, Literal

from numpy.typing import NDArray

Image = NDArray[Any]
"""uint8 pixels: height x width x 3 in BGR order, or height x width for a mask."""
Floats = NDArray[Any]
Box = tuple[int, int, int, int]
"""x, y, width and height in full-frame pixels."""

Task = Literal["health", "sex"]
Health = Literal["healthy", "sick", "unknown"]
Sex = Literal["male", "female", "unknown"]
Direction = Literal["left", "right", "up", "down"]

LABELS: dict[Task, tuple[str, str]] = {"health": ("healthy", "sick"), "sex": ("male", "female")}
"""Each task's classes. Probabilities are those of the second."""
LANES = PASS, CHECK, REJECT = "pass", "check", "reject"


@dataclass(frozen=True)
class Frame:
    """One picture from a camera or a recording."""

    index: int
    """Counts captured frames, so it jumps where frames were dropped."""
    time: float
    """Capture time in seconds: the monotonic clock on a station, the position in a replay."""
    image: Image


@dataclass(frozen=True)
class View:
    """One look at one animal: a whole photo, or the part of a frame around the animal."""

    image: Image
    mask: Image | None = None
    """255 on the animal, 0 elsewhere. It spans the image but may be coarser. None if not cut out."""


@dataclass(frozen=True)
class Sighting:
    """One animal that has crossed the centre line. Positions are in full-frame pixels."""

    frame: int
    time: float
    """When its centre crossed, on the frames' clock, interpolated between frames."""
    x: int
    y: int
    travel: float
    """The belt's odometer at `time`, in pixels along the direction of travel."""
    extent: float
    """Its size along the direction of travel."""
    views: tuple[View, ...]
    """Best first."""
    length: float | None = None
    """Head to tail along the body's curve; None where the body was not all in view."""
    doubt: str | None = None
    """Why no verdict on these views may pass it, such as `clump` or `partly seen`."""


@dataclass(frozen=True)
class Verdict:
    """What the models make of one animal. The default is the verdict without a model."""

    health: Health = "unknown"
    health_p: float | None = None
    sex: Sex = "unknown"
    sex_p: float | None = None
    reason: str | None = "no health model"
    """Why `health` must not be acted on; None when it is sure. A doubtful animal keeps its likelier label."""
    health_model: str | None = None
    sex_model: str | None = None
    demo: bool = False
    foreign: bool = False
    """The views show nothing that a model knows, or are too poor to judge."""
    evidence: Floats | None = None
    """A coarse map from 0 to 1 of where the first view, as framed for the model, looks sick."""

    def probability(self, task: Task) -> float | None:
        return self.health_p if task == "health" else self.sex_p

    @property
    def lane(self) -> str:
        """The lane before any rule on sex or size."""
        if self.reason is not None:
            return CHECK
        return REJECT if self.health == "sick" else PASS
