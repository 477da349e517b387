"""The one reader for label tables and measurement tables, as people and spreadsheets save them."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, time
from functools import cached_property, lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np

from catchsort.core.errors import DataError
from catchsort.core.spelling import suggestion
from catchsort.core.types import Floats
from catchsort.data.files import read_bytes, read_text
from catchsort.data.numbers import decimal_mark, is_ambiguous, is_number, parse_number
from catchsort.data.workbooks import read_sheets

TABLE_SUFFIXES = frozenset({".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".ods"})
MAX_BYTES = 100_000_000
MAX_CELLS = 10_000_000
MAX_ROWS, MAX_COLUMNS = 1_048_576, 16_384
"""As in a spreadsheet."""

_MISSING = {"na", "n/a", "n.a.", "nan", "null", "-", "--", "\u2013", "\u2014", "?", "."}
_MISSING |= {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
_UNIT = re.compile(r"[(\[].*[)\]]|[mcµμ]m[23²³]?|in|[mk]?g|oz|lb|m?l|%|°c|years?|days?|units?", re.IGNORECASE)
_NOT_TEXT = int | float | None
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_ROWS_TO_SEARCH = 50


class Row(NamedTuple):
    line: int
    """Its line in a text file or its row in a sheet, from 1."""
    cells: list[str]


@dataclass(frozen=True)
class Table:
    """Named columns of trimmed text. A missing value is "", however it was spelt."""

    path: Path
    names: tuple[str, ...]
    """As the header spells them. A column without a name is called by its position, from "1"."""
    rows: Sequence[Row]
    usual_mark: str | None
    """The decimal mark that this kind of file has unless its numbers show another."""

    def has(self, name: str) -> bool:
        return name_key(name) in self._positions

    def texts(self, name: str) -> list[str]:
        """A column, whatever the case and spacing of its name."""
        found = self._positions.get(name_key(name))
        if not found:
            raise DataError(
                f"{self.path} has no column {name!r}"
                + (suggestion(name, self.names) or f"; its columns are {listed(self.names)}")
            )
        if len(found) > 1:
            raise DataError(f"{self.path} has {len(found)} columns called {name!r}: rename all but one")
        return [row.cells[found[0]] for row in self.rows]

    def numbers(self, name: str) -> Floats:
        """A column as float64, with NaN where a value is missing."""
        texts = self.texts(name)
        mark = decimal_mark(texts) or self._decimal_mark
        values = {"": np.nan}
        for row, text in zip(self.rows, texts, strict=True):
            if text in values:
                continue
            if not is_number(text):
                raise DataError(f"{self.place(row)}: {text!r} in column {name!r} is not a number")
            if mark is None and is_ambiguous(text):
                raise DataError(
                    f"{self.place(row)}: {text!r} in column {name!r} could be a decimal or thousands: "
                    f"write it as {text}0 or as {re.sub('[.,]', '', text)}"
                )
            values[text] = parse_number(text, mark)
        return np.array([values[text] for text in texts])

    def place(self, row: Row) -> str:
        return f"{self.path}, line {row.line}"

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for index, name in enumerate(self.names):
            positions.setdefault(name_key(name), []).append(index)
        return positions

    @cached_property
    def _decimal_mark(self) -> str | None:
        cells = {cell for row in self.rows for cell in row.cells}
        if mark := decimal_mark(cells):
            return mark
        return None if any("," in cell and is_number(cell) for cell in cells) else self.usual_mark


@lru_cache(maxsize=1024)
def name_key(name: str) -> str:
    """What two spellings of one name, such as `Body_Mass ` and `body mass`, have in common."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


def is_missing(text: str) -> bool:
    """Whether it stands for a gap, as `NA` does."""
    return text.lower() in _MISSING


def listed(names: Sequence[str], most: int = 30) -> str:
    """Names for a message of one line."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(name[:80] for name in names[:most]) + more


def is_table(path: Path) -> bool:
    return path.suffix.lower() in TABLE_SUFFIXES


def read_table(path: Path, expected: Collection[str], most_lines: int = MAX_ROWS) -> Table:
    """The table whose header holds most of the `expected` names, below any title and in any sheet."""
    keys = {name_key(name) for name in expected}
    suffix = path.suffix.lower()
    if suffix in (".xls", ".ods"):
        raise DataError(f"{path}: {suffix} files are not read: save it as .xlsx or CSV")
    if suffix in (".xlsx", ".xlsm"):
        return _build_table(path, _sheet_rows(path, keys), keys, ".")
    text = read_text(path, MAX_BYTES, "a table")
    if max(map(text.count, "\r\n")) > most_lines:
        raise DataError(f"{path} is above the limit of {most_lines:,} rows")
    separator = max("\t;,|", key=lambda candidate: _regularity(text, candidate, keys))
    return _build_table(path, _text_rows(path, text, separator), keys, None if separator == ";" else ".")


def write_table(path: Path, names: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A CSV file that `read_table` reads back."""
    with path.open("w", newline="", encoding="utf-8") as file:
        write_rows(file, chain([names], rows))


def write_rows(file: TextIO, rows: Iterable[Iterable[object]]) -> None:
    """Streams CSV in which a spreadsheet takes no text for a formula."""
    csv.writer(file).writerows(map(_guarded, row) for row in rows)


def _guarded(cell: object) -> object:
    if isinstance(cell, _NOT_TEXT):
        return cell
    text = str(cell)
    return f"'{text}" if text.startswith(_FORMULA_STARTS) and not is_number(text) else text


def _regularity(text: str, separator: str, keys: set[str]) -> tuple[int, int]:
    """How well a separator splits the first lines: expected names found, then rows of equal width."""
    lines = islice(io.StringIO(text[:1_000_000], newline=None), 4 * _ROWS_TO_SEARCH)
    rows = [[cell.strip(' "\n') for cell in line.split(separator)] for line in lines]
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max((_matches(row, keys) for row in rows), default=0), max(widths.values(), default=0)


def _text_rows(path: Path, text: str, separator: str) -> list[Row]:
    _check_size(path, 0, 0, text.count(separator))
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)

    def numbered() -> Iterator[tuple[int, Sequence[object]]]:
        line = 1
        for cells in reader:
            # Text with a line break in it is rare; rows swallowed by a stray quote are not.
            if any("\n" in cell and cell.count(separator) >= max(1, len(cells) - 1) for cell in cells):
                raise DataError(f"{path}, line {line}: a quotation mark is not closed")
            if not (cells and cells[0].startswith("```")):
                yield line, cells
            line = reader.line_num + 1

    try:
        return _filled_rows(path, numbered())
    except csv.Error as error:
        raise DataError(f"{path}, line {reader.line_num}: {error}") from None


def _sheet_rows(path: Path, keys: set[str]) -> list[Row]:
    data = read_bytes(path, MAX_BYTES, "a table")
    sheets = read_sheets(path, data, lambda rows: _filled_rows(path, enumerate(rows, 1)))
    scores = {
        title: max(_matches(row.cells, keys) for row in rows[:_ROWS_TO_SEARCH])
        for title, rows in sheets.items()
        if len(rows) > 1
    }
    best = [title for title, score in scores.items() if score == max(scores.values())]
    if len(best) > 1 and scores[best[0]]:
        raise DataError(f"{path}: sheets {best[0]!r} and {best[1]!r} both fit: save each as its own file")
    width = max((len(row.cells) for row in sheets[best[0]]), default=0) if best else 0
    return [_padded(row, width) for row in sheets[best[0]]] if best else []


def _filled_rows(path: Path, rows: Iterable[tuple[int, Sequence[object]]]) -> list[Row]:
    filled: list[Row] = []
    count = characters = width = 0
    for line, values in rows:
        count, width = count + len(values), max(width, len(values))
        _check_size(path, line, width, max(count, width * len(filled)))  # short rows will be padded
        if any(cells := [_text(value) for value in values]):
            filled.append(Row(line, cells))
            characters += sum(map(len, cells))
            if characters > MAX_BYTES:  # a workbook stores a repeated text only once
                raise DataError(f"{path} is above the limit of {MAX_BYTES // 10**6} MB of text for a table")
    return filled


def _check_size(path: Path, rows: int, columns: int, cells: int) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS or cells > MAX_CELLS:
        raise DataError(
            f"{path} is above the limit of {MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells"
        )


def _text(value: object) -> str:
    if not isinstance(value, str):
        if isinstance(value, datetime) and value.time() == time():
            value = value.date()
        return "" if value is None else str(value).removesuffix(".0")
    text = value.strip().strip("\0\u200b\ufeff")
    if text.startswith("'") and text[1:].startswith(_FORMULA_STARTS):
        text = text[1:]
    return unicodedata.normalize("NFC", text)


def _matches(cells: Sequence[str], keys: set[str]) -> int:
    return len({name_key(cell) for cell in cells if not is_number(cell)} & keys)


def _padded(row: Row, width: int) -> Row:
    return Row(row.line, row.cells[:width] + [""] * (width - len(row.cells)))


def _build_table(path: Path, rows: list[Row], keys: set[str], usual_mark: str | None) -> Table:
    if not rows:
        raise DataError(f"{path} holds no table")
    top = rows[:_ROWS_TO_SEARCH]
    header = max(top, key=lambda row: (_matches(row.cells, keys), sum(map(bool, row.cells))))
    start = rows.index(header) + 1
    if not _matches(header.cells, keys):
        # Without a known name, a first full row with numbers in it is data rather than a header.
        width = Counter(sum(map(bool, row.cells)) for row in top).most_common(1)[0][0]
        header = next(row for row in top if 2 * sum(map(bool, row.cells)) > width)
        start = rows.index(header) + 1
        if any(map(is_number, header.cells)):
            header, start = Row(0, [""] * len(header.cells)), start - 1
    body: list[Row] = []
    for row in rows[start:]:
        if any(row.cells[len(header.cells) :]):
            raise DataError(
                f"{path}, line {row.line}: {len(row.cells)} values under {len(header.cells)} column names: "
                "quote values that hold the separator, or name every column"
            )
        cells = ["" if is_missing(cell) else cell for cell in row.cells]
        is_units = not body and all(_UNIT.fullmatch(cell) for cell in cells if cell)
        if any(cells) and not is_units and not _repeats(row, header):
            body.append(_padded(Row(row.line, cells), len(header.cells)))
    if not body:
        raise DataError(f"{path} has no rows below its header")
    kept = [index for index, name in enumerate(header.cells) if name or any(row.cells[index] for row in body)]
    names = tuple(" ".join(header.cells[index].split()) or str(at) for at, index in enumerate(kept, 1))
    return Table(
        path, names, [Row(row.line, [row.cells[index] for index in kept]) for row in body], usual_mark
    )


def _repeats(row: Row, header: Row) -> bool:
    """Whether this is the header again, as where two files were joined."""
    same = sum(cell == name != "" for cell, name in zip(row.cells, header.cells, strict=False))
    return 2 * same > len(header.cells)
