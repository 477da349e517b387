"""The metadata that a model file carries, so that nothing about a model lives beside it."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from catchsort.core.types import Task
from catchsort.model.framing import FRAMING_VERSION

METADATA_KEY = "catchsort"
FORMAT_VERSION = 1
INPUT = "input"
Target = Literal["pi4", "pi5", "jetson", "x86"]


class Strict(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class InputSpec(Strict):
    """What one row of the graph's input holds."""

    kind: Literal["pixels", "texture", "measurements"] = "pixels"
    """uint8 BGR pixels (height x width x 3), or float32 texture features or raw measurements."""
    width: int = Field(default=224, ge=1, le=4096)
    height: int = Field(default=224, ge=1, le=4096)
    framing: Literal["animal", "whole"] = "animal"
    features: tuple[str, ...] = ()
    """Column names, for measurements."""


class TaskSpec(Strict):
    """How to read the graph's output of the same name: the probability of the second label."""

    labels: tuple[str, str]
    temperature: float = Field(default=1.0, gt=0)
    """Divides the log odds, to calibrate them."""
    low: float = Field(default=0.5, ge=0, le=0.5)
    """Below this the first label is sure. At 0 it never is, so nothing passes."""
    high: float = Field(default=0.5, ge=0.5, le=1)
    """From here up the second label is sure."""
    miss_rate: float | None = None
    """For health, the bound on the expected share of sick animals below `low`."""
    novelty_limit: float | None = None
    """A view whose `novelty` for this task is higher is foreign."""
    shown_in: tuple[str, ...] = ()
    """The values of a data set's `view` column that show this task; empty if all do."""
    scores: dict[str, float] = {}
    """Measured on held-back animals, per photo: a belt shows one side."""


class QualitySpec(Strict):
    """The poorest views that the model may judge, taken from what it was trained on."""

    least_size: float = 0
    least_sharpness: float = 0
    most_glare: float = 1


class Reference(Strict):
    """Inputs and what they gave at export. A runtime that computes something else is refused."""

    inputs: str
    """A `.npy` array, compressed with zlib, in base64."""
    outputs: dict[Task, list[float]]
    tolerance: float


class ModelSpec(Strict):
    format_version: int = FORMAT_VERSION
    framing_version: int = FRAMING_VERSION
    recipe: str
    input: InputSpec
    tasks: dict[Task, TaskSpec] = Field(min_length=1)
    """In the order of the `novelty` output's columns."""
    quality: QualitySpec = QualitySpec()
    precision: Literal["int8", "float"] = "float"
    target: Target | None = None
    demo: bool = False
    reference: Reference | None = None
