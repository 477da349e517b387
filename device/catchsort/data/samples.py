"""One labelled animal in one photo."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from catchsort.core.types import LABELS, Task
from catchsort.data.regions import Region

_ROBOFLOW_COPY = re.compile(r"(.+)\.rf\.[0-9a-zA-Z]{16,}")


@dataclass(frozen=True)
class Sample:
    """A photo, or one animal in it, and what is known of it."""

    path: Path
    labels: Mapping[Task, int]
    """For health and sex, an index into `LABELS[task]`. A task without a label is absent."""
    animal: str
    """Unique across data sets. A sample without an id is an animal of its own."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """Every further column by lower-case name, such as `view` and `lot`. An empty cell is absent."""
    region: Region | None = None
    """Where the animal lies, if it was marked. Several samples may then share a path."""

    def class_of(self, task: Task) -> str | None:
        """The name of its class, for health, sex or a further task that the data set was read for."""
        if task in LABELS:
            return LABELS[task][self.labels[task]] if task in self.labels else None
        return self.columns.get(task)

    @property
    def group(self) -> str:
        """Shared by the animals of one photo and by the altered copies that Roboflow makes of it."""
        copy = _ROBOFLOW_COPY.fullmatch(self.path.stem)
        return copy[1] if copy else str(self.path)
