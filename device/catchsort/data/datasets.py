"""Labelled photo sets: class folders, or a label table."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from catchsort.core.errors import DataError
from catchsort.core.types import LABELS, Task
from catchsort.data.archives import unpacked
from catchsort.data.classes import ClassMap, Tasks, class_spellings
from catchsort.data.formats.folders import read_folders
from catchsort.data.formats.label_table import BOX, COLUMNS, OUTLINE, read_label_table
from catchsort.data.photos import find_photos
from catchsort.data.regions import Region
from catchsort.data.samples import Sample
from catchsort.data.tables import is_table, write_table

__all__ = ["COLUMNS", "Sample", "read_datasets", "task_classes", "write_dataset"]

log = logging.getLogger(__name__)

_LABEL_TABLES = ("labels.csv", "labels.xlsx", "labels.tsv")
_SET_SEPARATOR = "::"


def read_datasets(
    sources: Sequence[Path],
    classes: Mapping[str, str] | None = None,
    *,
    tasks: Tasks | None = None,
    strict: bool = True,
) -> list[Sample]:
    """The samples of these data sets. `classes` maps other names onto ours.

    Photos are not opened, so a listed photo may prove missing. Unless `strict`, a name that cannot be
    mapped is no error, and goes into the column `class`.
    """
    class_map = ClassMap(classes, tasks)
    set_names: dict[Path, str] = {}
    samples: dict[tuple[Path, Region | None], Sample] = {}
    for given in sources:
        source = unpacked(given) if given.suffix.lower() == ".zip" and given.is_file() else given
        table = _label_table(source)
        folder = (table.parent if table else source).resolve()
        if folder not in set_names:
            taken = folder.name in set_names.values()
            set_names[folder] = f"{folder.name}#{len(set_names) + 1}" if taken else folder.name
        present = find_photos(folder) if source.is_dir() else []
        if not (table or present):
            raise DataError(f"{folder} holds no photos")
        found = (
            read_label_table(table, folder, class_map)
            if table
            else read_folders(folder, present, class_map, strict)
        )
        for sample in found:
            if _SET_SEPARATOR not in sample.animal:
                sample = replace(sample, animal=f"{set_names[folder]}{_SET_SEPARATOR}{sample.animal}")
            key = sample.path, sample.region
            samples[key] = _merged(samples[key], sample) if key in samples else sample
        listed = {path for path, _ in samples}
        if unlisted := [path for path in present if path not in listed]:
            log.warning("%s does not list %d photos, such as %s", table, len(unlisted), unlisted[0])
    return _with_one_spelling(list(samples.values()), class_map.tasks)


def task_classes(samples: Sequence[Sample], task: Task) -> tuple[str, ...]:
    """The classes of health or sex, or in alphabetical order those that a further task has here."""
    return LABELS.get(task) or tuple(sorted(filter(None, {sample.class_of(task) for sample in samples})))


def write_dataset(samples: Sequence[Sample], table: Path) -> None:
    """A label table that `read_datasets` reads back as these samples."""
    cells = [{**sample.columns, **_region_cell(sample.region)} for sample in samples]
    extra = sorted({name for own in cells for name in own})
    rows = (
        [sample.path.absolute(), sample.animal, *map(sample.class_of, LABELS), *map(own.get, extra)]
        for sample, own in zip(samples, cells, strict=True)
    )
    write_table(table, ["file", "animal", *LABELS, *extra], rows)


def _region_cell(region: Region | None) -> dict[str, str]:
    return {OUTLINE if region.is_outline else BOX: region.text()} if region else {}


def _with_one_spelling(samples: list[Sample], tasks: Tasks) -> list[Sample]:
    for task, known in tasks.items():
        spelling = class_spellings(filter(None, (sample.class_of(task) for sample in samples)), known)
        if not (spelling or known):
            columns = sorted({name for sample in samples for name in sample.columns} - {"folder"})
            raise DataError(
                f"no column or level of folders gives the classes of {task!r}"
                + (f"; the further columns are {', '.join(columns)}" if columns else "")
            )
        samples = [
            replace(sample, columns={**sample.columns, task: spelling[name]})
            if (name := sample.class_of(task))
            else sample
            for sample in samples
        ]
    return samples


def _label_table(source: Path) -> Path | None:
    if not source.exists():
        raise DataError(f"{source}: no such folder or table")
    if not source.is_dir():
        if not is_table(source):
            raise DataError(
                f"{source} is not a data set: give a folder of photos, a .zip, or a .csv or .xlsx table"
            )
        return source
    tables = sorted(path for path in source.iterdir() if path.name.lower() in _LABEL_TABLES)
    if len(tables) > 1:
        raise DataError(f"{source} holds both {tables[0].name} and {tables[1].name}: name the one to use")
    return tables[0] if tables else None


def _merged(first: Sample, second: Sample) -> Sample:
    for task in first.labels.keys() & second.labels.keys():
        if first.labels[task] != second.labels[task]:
            raise DataError(f"{first.path} is listed as both {' and '.join(LABELS[task])}: keep one row")
    return replace(
        first, labels={**second.labels, **first.labels}, columns={**second.columns, **first.columns}
    )
