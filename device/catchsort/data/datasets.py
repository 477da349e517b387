"""Labelled photo sets: class folders, or a label table."""

import logging
import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from catchsort.core.errors import DataError
from catchsort.core.types import LABELS, Task
from catchsort.data.archives import unpacked
from catchsort.data.classes import CLASSES, ClassMap, unmapped
from catchsort.data.photos import find_photos
from catchsort.data.tables import Table, is_table, name_key, read_table, write_table

log = logging.getLogger(__name__)

_LABEL_TABLES = ("labels.csv", "labels.xlsx", "labels.tsv")
COLUMNS = {
    "file": ("file", "filename", "file name", "path", "image", "photo"),
    "animal": ("animal", "animal id"),
    "health": ("health",),
    "sex": ("sex", "gender"),
}
_SPLIT_FOLDERS = {"train", "training", "test", "testing", "val", "valid", "validation"}
_SET_SEPARATOR = "::"


@dataclass(frozen=True)
class Sample:
    """One photo and what is known of it."""

    path: Path
    labels: Mapping[Task, int]
    """Index into `LABELS[task]`. A task without a label is absent."""
    animal: str
    """Unique across data sets. A photo without an id is an animal of its own."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """Every further column by lower-case name, such as `view` and `lot`. An empty cell is absent."""


def read_datasets(
    sources: Sequence[Path], classes: Mapping[str, str] | None = None, *, strict: bool = True
) -> list[Sample]:
    """Photos from class folders or label tables, zipped or not. `classes` maps other names onto ours.

    Photos are not opened, so a listed photo may prove missing. Unless `strict`, a folder that cannot be
    mapped is no error, and its name goes into the column `class`.
    """
    class_map = ClassMap(classes)
    set_names: dict[Path, str] = {}
    samples: dict[Path, Sample] = {}
    for given in sources:
        source = unpacked(given) if given.suffix.lower() == ".zip" and given.is_file() else given
        table = _label_table(source)
        folder = (table.parent if table else source).resolve()
        if folder not in set_names:
            taken = folder.name in set_names.values()
            set_names[folder] = f"{folder.name}#{len(set_names) + 1}" if taken else folder.name
        found = _from_table(table, folder, class_map) if table else _from_folders(folder, class_map, strict)
        for sample in found:
            if _SET_SEPARATOR not in sample.animal:
                sample = replace(sample, animal=f"{set_names[folder]}{_SET_SEPARATOR}{sample.animal}")
            samples[sample.path] = _merged(samples[sample.path], sample) if sample.path in samples else sample
        present = find_photos(folder) if table and source.is_dir() else []
        if unlisted := [path for path in present if path not in samples]:
            log.warning("%s does not list %d photos, such as %s", table, len(unlisted), unlisted[0])
    return list(samples.values())


def write_dataset(samples: Sequence[Sample], table: Path) -> None:
    """A label table that `read_datasets` reads back as these samples."""
    extra = sorted({name for sample in samples for name in sample.columns})
    rows = (
        [
            sample.path.absolute(),
            sample.animal,
            *(names[sample.labels[task]] if task in sample.labels else "" for task, names in LABELS.items()),
            *(sample.columns.get(name, "") for name in extra),
        ]
        for sample in samples
    )
    write_table(table, ["file", "animal", *LABELS, *extra], rows)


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


def _from_table(path: Path, folder: Path, class_map: ClassMap) -> Iterator[Sample]:
    table = read_table(path, [name for names in COLUMNS.values() for name in names])
    named = {ours: next(filter(table.has, names), None) for ours, names in COLUMNS.items()}
    if named["file"] is None:
        raise DataError(
            f"{path} has no `file` column (its columns are {', '.join(table.names)}); "
            "a table of measurements needs --label"
        )
    files = table.texts(named["file"])
    animals = one_spelling(table.texts(named["animal"])) if named["animal"] else [""] * len(files)
    given = {task: class_map.column(table, name, task) for task in LABELS if (name := named[task])}
    others = other_columns(table, {name for name in named.values() if name})
    photos = _PhotoFinder(folder)
    for index, file in enumerate(files):
        labels = dict(CLASSES[column[index]] for column in given.values() if column[index] in CLASSES)
        if not file:
            if labels:
                raise DataError(f"{table.place(table.rows[index])}: a label without a file")
            continue
        photo = photos.find(file, table.place(table.rows[index]))
        if len(given) < len(LABELS) and photo.is_relative_to(folder):
            in_folders = _folder_labels(folder, photo.parent.relative_to(folder).parts, class_map)
            labels |= {task: label for task, label in in_folders.items() if task not in given}
        columns = {name: column[index] for name, column in others.items() if column[index]}
        yield Sample(photo, labels, animals[index] or file, columns)


def other_columns(table: Table, used: set[str]) -> dict[str, list[str]]:
    """The columns besides those used, by lower-case name."""
    used = set(map(name_key, used))
    counts = Counter(map(name_key, table.names))
    names = [name for name in table.names if name_key(name) not in used and counts[name_key(name)] == 1]
    columns = {name.lower(): one_spelling(table.texts(name)) for name in names}
    if "view" in columns:
        columns["view"] = [name_key(view).rstrip(".") for view in columns["view"]]
    return columns


def one_spelling(texts: list[str]) -> list[str]:
    """`f1` and `F1` are one animal, and `Tank A` and `tank a` one lot."""
    first: dict[str, str] = {}
    spelling = {text: first.setdefault(name_key(text), text) for text in dict.fromkeys(texts)}
    return [spelling[text] for text in texts]


class _PhotoFinder:
    """Finds a listed photo though its name was typed in another case, or without its folder or extension."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def find(self, file: str, place: str) -> Path:
        file = file.replace("\\", "/")
        path = Path(os.path.normpath(self._folder / file))
        if os.path.exists(path):  # noqa: PTH110 - unlike Path.exists, it takes any text
            return path
        found = self._by_name.get(name_key(file), [path])
        if len(found) > 1:
            raise DataError(f"{place}: {file!r} could be {found[0]} or {found[1]}: give its full path")
        return found[0]

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        index = defaultdict(list)
        for path in find_photos(self._folder):
            relative = path.relative_to(self._folder)
            names = (relative.as_posix(), relative.with_suffix("").as_posix(), path.name, path.stem)
            for key in set(map(name_key, names)):
                index[key].append(path)
        return index


def _from_folders(root: Path, class_map: ClassMap, strict: bool) -> Iterator[Sample]:
    photos = defaultdict(list)
    for path in find_photos(root):
        photos[path.parent.relative_to(root).parts].append(path)
    if not photos:
        raise DataError(f"{root} holds no photos")
    children = defaultdict(set)
    for parts in photos:
        for depth, part in enumerate(parts):
            children[parts[:depth]].add(part)
    hold_classes = {parts for parts, names in children.items() if CLASSES.keys() & map(class_map, names)}
    strange = {
        parts: name
        for parts in photos
        if (name := _strange_folder(root, parts, children, hold_classes, class_map))
    }
    if strange and strict:
        raise DataError(f"{root} holds the folders {unmapped(strange.values())}")
    for parts, paths in photos.items():
        labels = _folder_labels(root, parts, class_map)
        plain = [part for part in parts if class_map(part) is None]
        columns = {"folder": "/".join(plain)} if plain else {}
        if parts in strange:
            columns["class"] = strange[parts]
        animal = None if parts in strange else _animal_folder(parts, children, class_map)
        for path in paths:
            yield Sample(path, labels, animal or path.relative_to(root).as_posix(), columns)


_Children = Mapping[tuple[str, ...], set[str]]


def _folder_labels(root: Path, parts: tuple[str, ...], class_map: ClassMap) -> dict[Task, int]:
    labels: dict[Task, int] = {}
    for ours in map(class_map, parts):
        if ours in CLASSES:
            task, label = CLASSES[ours]
            if labels.setdefault(task, label) != label:
                raise DataError(f"{root.joinpath(*parts)} lies in both {' and '.join(LABELS[task])} folders")
    # The set may itself be a class folder, as in `train photos/sick photos/healthy`.
    own = class_map.exact(root.name)
    return dict([CLASSES[own]]) | labels if own in CLASSES else labels


def _strange_folder(
    root: Path,
    parts: tuple[str, ...],
    children: _Children,
    hold_classes: set[tuple[str, ...]],
    class_map: ClassMap,
) -> str | None:
    """The folder on this path that stands where a class should, if there is one."""
    last_class = max((depth for depth, part in enumerate(parts) if class_map(part)), default=-1)
    for depth in range(last_class + 1, len(parts)):
        if parts[:depth] in hold_classes:
            return parts[depth]
    if last_class >= 0 or not parts or class_map.exact(root.name):
        return None
    forks = (part for depth, part in enumerate(parts) if len(children[parts[:depth]]) > 1)
    return next((part for part in forks if name_key(part) not in _SPLIT_FOLDERS), parts[-1])


def _animal_folder(parts: tuple[str, ...], children: _Children, class_map: ClassMap) -> str | None:
    """An id for photos that lie below their class folders, in one of several folders such as `female/F1`."""
    last_class = max((depth for depth, part in enumerate(parts) if class_map(part)), default=-1)
    for depth in range(last_class + 1, len(parts)):
        if len(children[parts[:depth]]) > 1 and name_key(parts[depth]) not in _SPLIT_FOLDERS:
            # An animal may fall sick or be filed under both Train and Test, but it keeps its sex.
            return "/".join(
                part
                for part in parts[: depth + 1]
                if class_map(part) not in LABELS["health"] and name_key(part) not in _SPLIT_FOLDERS
            )
    return None
