"""A table of measurements, ready for a table recipe. Its graph takes raw values, with NaN for a gap."""

import hashlib
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from catchsort.core.errors import DataError
from catchsort.core.types import LABELS, Floats
from catchsort.data.datasets import COLUMNS
from catchsort.data.measurements import labelled_rows, open_table
from catchsort.data.tables import name_key, write_table
from catchsort.model.spec import InputSpec
from catchsort_export.cases import NO_LABEL, Cases
from catchsort_train.columns import MOST_FEATURES, choose_features, repeated_ids
from catchsort_train.fitting import FitOptions
from catchsort_train.pipeline import Prepared
from catchsort_train.recipes import TABLE_RECIPES
from catchsort_train.splits import linked_groups

if TYPE_CHECKING:
    import onnx

log = logging.getLogger(__name__)

MOST_ROWS = 200_000


@dataclass(frozen=True, kw_only=True)
class TableData(Prepared):
    item = "row"

    def fit(self, chosen: Floats, options: FitOptions, work: Path) -> "onnx.ModelProto":
        from catchsort_train.graphs import Graph
        from catchsort_train.heads.graph import fit_heads

        rows = self.cases.rows(self.input)[chosen]
        labels = {task: self.cases.labels[task][chosen] for task in self.tasks}
        head = TABLE_RECIPES[self.recipe]
        return fit_heads(Graph(rows.shape[1]), None, head, rows, labels, self.groups[chosen], options)

    def digest(self) -> str:
        labels = b"".join(self.cases.labels[task].tobytes() for task in self.tasks)
        return hashlib.sha256(self.cases.rows(self.input).tobytes() + labels).hexdigest()

    def write_dataset(self, chosen: Floats, path: Path) -> None:
        (task,), rows = self.tasks, self.cases.rows(self.input)
        lines = (
            [
                self.samples[index].animal,
                LABELS[task][self.samples[index].labels[task]],
                *("" if np.isnan(value) else str(value) for value in rows[index]),
            ]
            for index in chosen
        )
        write_table(path, ["animal", task, *self.input.features], lines)


def prepare_table(
    paths: Sequence[Path],
    recipe: str,
    *,
    label: str,
    features: Sequence[str] = (),
    animal: str | None = None,
    left_out: str | None = None,
    classes: Mapping[str, str] | None = None,
) -> TableData:
    """`left_out` is a column that divides the data, and so is no feature."""
    tables = [open_table(path, label, animal, *features) for path in dict.fromkeys(paths)]
    tables[0].texts(label)  # a misspelt label is the first thing to report
    if name_key(label) in map(name_key, features):
        raise DataError(f"{label!r} is the label, so it cannot be a feature too")
    taken = [name for name in (animal, left_out, *COLUMNS["animal"]) if name]
    features = list(dict.fromkeys(features)) or choose_features(tables, label, taken)
    if len(features) > MOST_FEATURES or sum(len(table.rows) for table in tables) > MOST_ROWS:
        raise DataError(f"a run can hold {MOST_ROWS:,} rows of {MOST_FEATURES} measurements at most")
    data = labelled_rows(tables, features, label, animal, classes)
    labels = {
        task: np.array([sample.labels.get(task, NO_LABEL) for sample in data.samples]) for task in LABELS
    }
    task = next(iter(data.samples[0].labels))
    if set(labels[task]) != {0, 1}:
        raise DataError(f"column {label!r} needs both {' and '.join(LABELS[task])} rows, and no other class")
    notes = [f"Features: {', '.join(features)}"]
    ids = [] if animal else repeated_ids(data.samples)
    notes += [f"Rows that share a value of {name!r} stay on one side of the split" for name in ids]
    for note in notes:
        log.info("%s", note)
    keys = [
        [("animal", sample.animal), *((name, sample.columns[name]) for name in ids if name in sample.columns)]
        for sample in data.samples
    ]
    # With a few coarse measurements, equal rows are common and are not copies.
    if len(np.unique(data.rows, axis=0)) > len(data.rows) / 3 and len(features) > 2:
        keys = [[*own, ("copy", row.tobytes().hex())] for own, row in zip(keys, data.rows, strict=True)]
    return TableData(
        recipe=recipe,
        input=InputSpec(kind="measurements", features=tuple(features)),
        samples=data.samples,
        cases=Cases(data.rows, labels, [sample.animal for sample in data.samples]),
        tasks=(task,),
        groups=linked_groups(keys),
        notes=notes,
    )
