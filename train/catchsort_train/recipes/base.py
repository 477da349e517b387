"""What every photo recipe offers to `train` and `compare`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from catchsort.core.types import Task
from catchsort.model.spec import InputSpec
from catchsort_train.examples import Example
from catchsort_train.fitting import FitOptions

if TYPE_CHECKING:
    import onnx


class Recipe(Protocol):
    @property
    def input(self) -> InputSpec: ...

    def fit(
        self, examples: Sequence[Example], tasks: Sequence[Task], options: FitOptions, work: Path
    ) -> "onnx.ModelProto":
        """A float graph from `input` to a probability per row for each task, named after the task.

        It may add `novelty` (rows x tasks) and `evidence`. `work` is where it keeps what it needs to resume.
        """
        ...
