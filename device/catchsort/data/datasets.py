"""Labelled photo sets: class folders, a label table, or a labelling tool's export."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from catchsort.core.errors import DataError
from catchsort.core.types import LABELS, Task
from catchsort.data.archives import unpacked
from catchsort.data.classes import ClassMap, Tasks, class_key, class_spellings
from catchsort.data.formats.discovery import read_source, root_of
from catchsort.data.formats.label_table import BOX, COLUMNS, OUTLINE
from catchsort.data.regions import Region
from catchsort.data.samples import Sample
from catchsort.data.tables import listed, write_table

__all__ = ["COLUMNS", "Sample", "read_datasets", "task_classes", "write_dataset"]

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
        folder = root_of(source)
        if folder not in set_names:
            taken = folder.name in set_names.values()
            set_names[folder] = f"{folder.name}#{len(set_names) + 1}" if taken else folder.name
        for sample in read_source(source, class_map, strict):
            if _SET_SEPARATOR not in sample.animal:
                sample = replace(sample, animal=f"{set_names[folder]}{_SET_SEPARATOR}{sample.animal}")
            key = sample.path, sample.region
            samples[key] = _merged(samples[key], sample, class_map.tasks) if key in samples else sample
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
                + (f"; the further columns are {listed(columns)}" if columns else "")
            )
        samples = [
            replace(sample, columns={**sample.columns, task: spelling[name]})
            if (name := sample.class_of(task))
            else sample
            for sample in samples
        ]
    return samples


def _merged(first: Sample, second: Sample, tasks: Tasks) -> Sample:
    for task in (*LABELS, *tasks):
        names = sorted(filter(None, (first.class_of(task), second.class_of(task))))
        if len(set(map(class_key, names))) > 1:
            raise DataError(f"{first.path} is listed as both {' and '.join(names)}: keep one row")
    return replace(
        first, labels={**second.labels, **first.labels}, columns={**second.columns, **first.columns}
    )
