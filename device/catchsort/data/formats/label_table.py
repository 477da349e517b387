"""Label tables: a row for each photo, or for each marked animal."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from catchsort.core.errors import DataError
from catchsort.core.types import LABELS
from catchsort.data.classes import CLASSES, ClassMap
from catchsort.data.formats.folders import Folders
from catchsort.data.photos import find_photos
from catchsort.data.regions import Region
from catchsort.data.samples import Sample
from catchsort.data.tables import Table, name_key, read_table

COLUMNS = {
    "file": ("file", "filename", "file name", "path", "image", "photo"),
    "animal": ("animal", "animal id"),
    "health": ("health",),
    "sex": ("sex", "gender"),
}
BOX, OUTLINE = "animal_box", "animal_outline"


def read_label_table(path: Path, folder: Path, class_map: ClassMap) -> Iterator[Sample]:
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
    others = other_columns(table, {name for name in named.values() if name} | {BOX, OUTLINE})
    others |= {
        task: [*map(class_map.further, table.texts(task))] for task in class_map.tasks if table.has(task)
    }
    shapes = {name: table.texts(name) for name in (BOX, OUTLINE) if table.has(name)}
    finder = _PhotoFinder(folder)
    photos = [
        finder.find(file, table.place(row)) if file else None
        for file, row in zip(files, table.rows, strict=True)
    ]
    folders = Folders(folder, filter(None, photos), class_map, without=others)
    for index, photo in enumerate(photos):
        labels = dict(CLASSES[column[index]] for column in given.values() if column[index] in CLASSES)
        if not photo:
            if labels:
                raise DataError(f"{table.place(table.rows[index])}: a label without a file")
            continue
        if len(given) < len(LABELS):
            labels |= {task: label for task, label in folders.labels(photo).items() if task not in given}
        columns = {name: column[index] for name, column in others.items() if column[index]}
        marked = [
            Region.parse(text[index], is_outline=name == OUTLINE)
            for name, text in shapes.items()
            if text[index]
        ]
        yield Sample(
            photo,
            labels,
            animals[index] or files[index],
            columns | folders.classes(photo),
            marked[-1] if marked else None,
        )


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
