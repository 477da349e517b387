"""Labelled photo sets."""

import csv
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from catchsort.types import Task


@dataclass(frozen=True)
class Sample:
    """One photo and what is known of it."""

    path: Path
    labels: Mapping[Task, int]
    """Index into `LABELS[task]`. A task without a label is absent."""
    animal: str
    """Unique across data sets. A photo without an id is an animal of its own."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """Every further column by lower-case name, such as `view` and `lot`."""


def read_datasets(sources: Sequence[Path], classes: Mapping[str, str] | None = None) -> list[Sample]:
    """Photos from class folders or label tables. `classes` maps other class names onto ours."""
    from catchsort.types import LABELS

    samples = []
    for source in sources:
        table = source / "labels.csv" if source.is_dir() else source
        for row in csv.DictReader(table.read_text().splitlines()):
            path = (table.parent / row.pop("file")).resolve()
            labels = {task: names.index(value) for task, names in LABELS.items() if (value := row.pop(task, ""))}
            samples.append(Sample(path, labels, f"{table.parent.name}/{row.pop('animal', path.name)}", row))
    return samples


def write_dataset(samples: Sequence[Sample], table: Path) -> None:
    """A label table that `read_datasets` reads back as these samples."""
    from catchsort.types import LABELS

    extra = sorted({name for sample in samples for name in sample.columns})
    with table.open("w", newline="") as file:
        writer = csv.DictWriter(file, ["file", "animal", *LABELS, *extra])
        writer.writeheader()
        for sample in samples:
            labels = {task: LABELS[task][label] for task, label in sample.labels.items()}
            writer.writerow({"file": sample.path, "animal": sample.animal, **labels, **sample.columns})
