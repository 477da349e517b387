"""A table of measurements, ready for a table recipe. Its graph takes raw values, with NaN for a gap."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx

from catchsort.core.errors import DataError
from catchsort.core.types import LABELS, Floats
from catchsort.data.datasets import COLUMNS
from catchsort.data.measurements import labelled_rows, open_table
from catchsort.data.tables import name_key
from catchsort.model.scores.scoring import class_columns, label_numbers
from catchsort.model.spec import InputSpec
from catchsort_export.cases import Cases, take
from catchsort_export.graph import Graph
from catchsort_train.data.prepared import Learner, Prepared
from catchsort_train.data.splits import linked_groups
from catchsort_train.options import FitOptions
from catchsort_train.papers.columns import MOST_FEATURES, choose_features, repeated_ids

log = logging.getLogger(__name__)

MOST_ROWS = 200_000


@dataclass(frozen=True)
class TableRecipe:
    head: str
    """A key of `HEADS`."""
    input: InputSpec

    def learner(self, data: Prepared, options: FitOptions, work: Path) -> Learner:
        return TableLearner(data, options, work, self.head)


@dataclass
class TableLearner(Learner):
    head: str

    def graph(self, chosen: Floats) -> onnx.ModelProto:
        from catchsort_train.papers.heads.graph import fit_heads

        data = self.data
        rows, labels = data.cases.rows(data.input)[chosen], take(data.labels, chosen)
        return fit_heads(
            Graph.empty(rows.shape[1]), None, self.head, rows, labels, data.groups[chosen], self.options
        )


def prepare_table(
    paths: Sequence[Path],
    recipe: str,
    *,
    label: str,
    features: Sequence[str] = (),
    animal: str | None = None,
    left_out: str | None = None,
    classes: Mapping[str, str] | None = None,
) -> Prepared:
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
    labels = {task: label_numbers(data.samples, task, names) for task, names in LABELS.items()}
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
    groups = linked_groups(keys)
    return Prepared(
        recipe=recipe,
        input=InputSpec(kind="measurements", features=tuple(features)),
        samples=data.samples,
        cases=Cases(data.rows, labels, list(map(str, groups)), class_columns(data.samples)),
        tasks={task: LABELS[task]},
        groups=groups,
        notes=notes,
    )
