"""The sheets of an .xlsx file. It is a zip of XML, so a small file can unpack to any size."""

import io
import re
import warnings
import zlib
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TypeVar
from zipfile import BadZipFile, ZipFile

from catchsort.core.errors import DataError, first_line
from catchsort.data.archives import is_plainly_packed

MAX_UNPACKED = 150_000_000
MAX_ELEMENTS = 4_000_000
"""A cell takes two or three."""
MAX_TAGS_AT_ONCE = 300_000
"""Rows and strings are read one at a time, and styles all together."""

_READ_PARTS = re.compile(r"(sheet[^/]*|strings|styles|workbook|\])\.xml$|\.rels$", re.IGNORECASE)
_ITEM_END = re.compile(rb"</(?:\w{1,9}:)?(?:row|si)>")
_DAMAGE = (BadZipFile, zlib.error, EOFError, OSError, RuntimeError, SyntaxError)
_BAD_CONTENT = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)

Sheet = TypeVar("Sheet")


def read_sheets(
    path: Path, data: bytes, read: Callable[[Iterable[Sequence[object]]], Sheet]
) -> dict[str, Sheet]:
    """What `read` makes of each visible sheet's rows, by title."""
    import openpyxl

    try:
        if _is_too_large(data):
            raise DataError(
                f"{path} unpacks to more than the limit of about 2 million cells or "
                f"{MAX_UNPACKED // 10**6} MB for a workbook: save the sheet as CSV"
            )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and drop-down lists, which do not matter here
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
            sheets = {}
            for sheet in book.worksheets:
                if sheet.sheet_state == "visible":
                    sheet.reset_dimensions()  # some programs state them wrongly
                    sheets[sheet.title] = read(sheet.values)
    except (*_DAMAGE, *_BAD_CONTENT) as error:
        raise DataError(
            f"{path} is damaged, locked by a password or not an .xlsx file ({first_line(error)})"
        ) from None
    return sheets


def _is_too_large(data: bytes) -> bool:
    with ZipFile(io.BytesIO(data)) as packed:
        parts = [part for part in packed.infolist() if "/media/" not in part.filename]
        if sum(part.file_size for part in parts) > MAX_UNPACKED:
            return True
        if not is_plainly_packed(packed):
            raise BadZipFile("packed by an unusual method")
        elements = 0
        for part in parts:
            if not _READ_PARTS.search(part.filename):
                continue
            with packed.open(part) as file:
                xml = file.read(part.file_size + 1)  # a plain read() would outrun an untrue size
            if b"<!ENTITY" in xml:
                return True
            elements += xml.count(b"<") - xml.count(b"</")
            if elements > MAX_ELEMENTS:
                return True
            if any(item.count(b"<") > MAX_TAGS_AT_ONCE for item in _ITEM_END.split(xml, MAX_ELEMENTS)):
                return True
    return False
