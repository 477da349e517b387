"""Tables of measurements as data sets: a row for each look at an animal."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from catchsort.core.errors import DataError
from catchsort.core.types import LABELS, Floats, Task
from catchsort.data.classes import CLASSES, ClassMap
from catchsort.data.formats.label_table import COLUMNS, one_spelling, other_columns
from catchsort.data.samples import Sample
from catchsort.data.tables import Table, read_table

log = logging.getLogger(__name__)

LARGEST_VALUE = 1e15


@dataclass(frozen=True)
class Measurements:
    """Labelled rows. Each sample's path is its table's, and its column `line` says where it stands."""

    features: tuple[str, ...]
    rows: Floats
    samples: list[Sample]


def open_table(path: Path, *names: str | None) -> Table:
    """The table in a file, found by these column names or by those of the usual labels."""
    if path.is_dir():
        raise DataError(f"{path} is a folder, not a table of measurements")
    return read_table(path, [*filter(None, names), *(name for task in LABELS for name in COLUMNS[task])])


def feature_rows(table: Table, features: Sequence[str]) -> Floats:
    """The model's input, with NaN for a missing value."""
    rows = np.stack([table.numbers(name) for name in features], axis=1)
    for row, column in np.argwhere(np.abs(rows) > LARGEST_VALUE)[:1]:
        raise DataError(f"{table.place(table.rows[row])}: the value in {features[column]!r} is too large")
    return rows.astype(np.float32)


def label_column(table: Table, task: Task, classes: Mapping[str, str] | None) -> str:
    """The column named after a task, or else the only one that holds its classes."""
    if named := next(filter(table.has, COLUMNS[task]), None):
        return named
    class_map = ClassMap(classes)
    found = [name for name in table.names if set(LABELS[task]) <= set(map(class_map, set(table.texts(name))))]
    if len(found) != 1:
        raise DataError(f"{table.path}: name the column that holds the {task} with --label")
    return found[0]


def labelled_rows(
    tables: Sequence[Table],
    features: Sequence[str],
    label: str,
    animal: str | None,
    classes: Mapping[str, str] | None,
) -> Measurements:
    """The rows that have a label and a measurement. The others are counted and left out."""
    class_map = ClassMap(classes)
    samples, rows = [], []
    for table in tables:
        names, values = class_map.column(table, label), feature_rows(table, features)
        id_column = animal or next(filter(table.has, COLUMNS["animal"]), None)
        ids = one_spelling(table.texts(id_column)) if id_column else [""] * len(names)
        others = other_columns(table, {label, *features})
        labelled, measured = np.isin(names, list(CLASSES)), ~np.isnan(values).all(axis=1)
        for lacking, what in ((~labelled, "label"), (labelled & ~measured, "measurement")):
            if lacking.any():
                log.warning("%s: %d rows have no %s and are left out", table.path, lacking.sum(), what)
        for index in np.flatnonzero(labelled & measured).tolist():
            row = table.rows[index]
            columns = {name: column[index] for name, column in others.items() if column[index]}
            own_id = ids[index] or table.place(row)
            samples.append(
                Sample(table.path, dict([CLASSES[names[index]]]), own_id, columns | {"line": str(row.line)})
            )
        rows.append(values[labelled & measured])
    if not samples:
        raise DataError(f"no row has both a label in {label!r} and a measurement")
    return Measurements(tuple(features), np.concatenate(rows), samples)
