"""Label tables: a row for each photo, or for each marked animal."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from catchsort.core.errors import DataError
from catchsort.core.types import LABELS
from catchsort.data.classes import class_key
from catchsort.data.formats import label_studio
from catchsort.data.formats.marks import MAX_MARKS, Mark, explained
from catchsort.data.numbers import is_number
from catchsort.data.regions import Region
from catchsort.data.tables import Table, listed, name_key, read_table

COLUMNS = {
    "file": (
        "file",
        "filename",
        "file name",
        "path",
        "image",
        "photo",
        "image name",
        "image path",
        "file path",
        "filepath",
        "img",
    ),
    "animal": ("animal", "animal id"),
    "health": ("health",),
    "sex": ("sex", "gender"),
}
BOX, OUTLINE = "animal_box", "animal_outline"

_CORNERS, _SIZE = ("xmin", "ymin", "xmax", "ymax"), ("width", "height")
_TOTALS = ("total", "totals", "grand total", "sum")
_TICKS = dict.fromkeys(("1", "true", "yes", "x"), True) | dict.fromkeys(("0", "false", "no", ""), False)


def read_label_table(path: Path) -> Iterator[Mark]:
    table = open_label_table(path)
    file_column = next(filter(table.has, COLUMNS["file"]), None)
    if all(map(table.has, ("annotation_id", "annotator"))):
        rows = ((table.place(row), dict(zip(table.names, row.cells, strict=True))) for row in table.rows)
        yield from label_studio.flat_marks(path, rows)
        return
    if file_column is None:
        raise DataError(
            f"{path} has no `file` column (its columns are {listed(table.names)}); "
            "a table of measurements needs --label"
        )
    named = {ours: name for ours, names in COLUMNS.items() if (name := next(filter(table.has, names), None))}
    numbers = (
        {name: table.numbers(name) for name in _CORNERS + _SIZE}
        if all(map(table.has, _CORNERS + _SIZE))
        else {}
    )
    shapes = {name: table.texts(name) for name in (BOX, OUTLINE) if table.has(name)}
    ticks = _ticked_classes(table, named)
    columns = other_columns(table, {*named.values(), *numbers, *shapes, *ticks})
    columns |= {ours: table.texts(name) for ours, name in named.items()}
    files = columns.pop("file")
    for index, row in enumerate(table.rows):
        fields = {name: column[index] for name, column in columns.items()}
        names = tuple(name for name, column in ticks.items() if column[index])
        if not files[index]:
            if names or fields.get("health") or fields.get("sex"):
                raise DataError(f"{table.place(row)}: a label without a file")
            continue
        region, size = None, None
        with explained(table.place(row)):
            values = [float(column[index]) for column in numbers.values()]
            if not all(map(math.isnan, values[:4])):
                left, top, right, bottom, *size = values
                region = Region.box((left, top, right - left, bottom - top), size)
            for name, texts in shapes.items():
                if texts[index]:
                    region = Region.parse(texts[index], is_outline=name == OUTLINE)
        yield Mark(path, table.place(row), files[index], names, fields, region, size)


def open_label_table(path: Path) -> Table:
    table = read_table(
        path, [*(name for names in COLUMNS.values() for name in names), "annotation_id"], MAX_MARKS
    )
    last = table.rows[-1].cells
    is_total = name_key(next(filter(None, last))).rstrip(":") in _TOTALS
    return replace(table, rows=table.rows[:-1]) if is_total else table


def _ticked_classes(table: Table, named: Mapping[str, str]) -> dict[str, list[bool]]:
    """Roboflow's `_classes.csv` has a column of ones and zeros for each class."""
    others = [name for name in table.names if name_key(name) not in named.values()]
    if not table.path.name.lower().startswith("_classes"):
        pairs = (pair for task, pair in LABELS.items() if task not in named and all(map(table.has, pair)))
        others = [name for pair in pairs for name in pair]
    ticks: dict[str, list[bool]] = {}
    for name in others:
        if not any(is_number(text) or _TICKS.get(class_key(text)) for text in table.texts(name)):
            continue  # a column of notes
        ticks[name] = []
        for row, text in zip(table.rows, table.texts(name), strict=True):
            if (key := class_key(text)) not in _TICKS:
                raise DataError(f"{table.place(row)}: column {name!r} holds {text[:80]!r}, not 1 or 0")
            ticks[name].append(_TICKS[key])
    return ticks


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
