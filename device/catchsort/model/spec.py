"""The metadata that a model file carries, so that nothing about a model lives beside it."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from catchsort.core.types import LABELS, Task
from catchsort.model.views.framing import FRAMING_VERSION

METADATA_KEY = "catchsort"
FORMAT_VERSION = 2
"""2 added further tasks, the `clump` and `outlier` outputs, and the checksum."""
INPUT = "input"
CLUMP, OUTLIER = GUARDS = "clump", "outlier"
"""Optional outputs: the probability that a view holds several animals, and that it holds something else."""
TASK_NAME = r"^[a-z][a-z0-9_-]{0,31}$"
TAKEN_NAMES = {
    *("file", "line", "explanation", "model", "run", "recipe", "summary", "unreadable", "lanes", "by_class"),
    *("picture", "number", "box", "animal", "chosen", "by_lot"),
}
"""A further task is a field of the commands' JSON, and a column of data sets, beside these."""
MOST_CLASSES, LONGEST_CLASS = 100, 100
ClassName = Annotated[str, Field(max_length=LONGEST_CLASS)]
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
    """How to read a task's output: the probability of sick, of female, or of each class of a further task."""

    labels: tuple[ClassName, ...] = Field(min_length=2, max_length=MOST_CLASSES)
    temperature: float = Field(default=1.0, gt=0)
    """Divides the log odds, to calibrate them."""
    low: float = Field(default=0.5, ge=0, le=0.5)
    """Below this the first label is sure. At 0 it never is, so nothing passes."""
    high: float = Field(default=0.5, ge=0.5, le=1)
    """From here up the second label is sure, or any class of a further task."""
    miss_rate: float | None = Field(default=None, ge=0, le=1)
    """For health, the bound on the expected share of sick animals below `low`."""
    novelty_limit: float | None = None
    """A view whose `novelty` for this task is higher is foreign."""
    shown_in: tuple[str, ...] = ()
    """The values of a data set's `view` column that show this task; empty if all do."""
    only_sick: tuple[str, ...] = ()
    """The classes of a further task that no healthy animal had in training, such as diseases."""
    scores: dict[str, float] = {}
    """Measured on animals that were not fitted on, per photo: a belt shows one side."""

    @field_validator("scores")
    @classmethod
    def _fit_for_a_status(cls, scores: dict[str, float]) -> dict[str, float]:
        most = {"sensitivity": 1, "specificity": 1, "positives": 1e9, "negatives": 1e9}
        if not all(0 <= scores.get(name, 0) <= limit for name, limit in most.items()):
            raise ValueError("a score is out of range")
        return scores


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
    others: dict[str, list[float]] = {}
    """The outputs that are no task's. All are flattened."""
    tolerance: float


class ModelSpec(Strict):
    format_version: int = FORMAT_VERSION
    framing_version: int = FRAMING_VERSION
    recipe: str
    input: InputSpec
    tasks: dict[Annotated[Task, Field(pattern=TASK_NAME)], TaskSpec] = Field(min_length=1)
    """In the order of the `novelty` output's columns."""
    guard_limits: dict[str, float] = {}
    """For each of `GUARDS` in use, the probability above which it is believed."""
    quality: QualitySpec = QualitySpec()
    precision: Literal["int8", "float"] = "float"
    target: Target | None = None
    demo: bool = False
    reference: Reference | None = None


def is_taken(task: Task) -> bool:
    """Whether a further task cannot have this name."""
    from catchsort.protocol.events import AnimalEvent  # most models are spared the import

    return task in AnimalEvent.model_fields or task in TAKEN_NAMES or task.endswith("_p")


def output_name(task: Task) -> str:
    """Users name further tasks, so those are kept apart from the graph's own names."""
    return task if task in LABELS else f"task/{task}"
