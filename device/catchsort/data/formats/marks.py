"""What every labelling tool's file comes down to, and the parsing that several of them share."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from catchsort.core.errors import DataError, first_line
from catchsort.data.files import read_text
from catchsort.data.regions import Region

MAX_MARKS = 500_000
MAX_BYTES = 100_000_000
MAX_VALUES = 10_000_000
OBJECT_COST = 5
"""A JSON object or an XML tag takes about as much memory as this many values."""

SEPARATOR = ";"
"""Between several answers in one field."""
NO_AREA = Region((), is_outline=False)
"""The region of a point, a line or a brush stroke."""


@dataclass(frozen=True)
class Mark:
    """What a file says of a photo, or of one region in it, in the labeller's own words."""

    source: Path
    place: str
    """Where in the source, for messages."""
    photo: str | Path
    """As the source writes it, or a Path if there is no need to look for it."""
    names: tuple[str, ...] = ()
    """Classes, with no word of which task they belong to."""
    fields: Mapping[str, str] = field(default_factory=dict)
    """Columns or attributes."""
    region: Region | None = None
    size: Sequence[float] | None = None
    """The photo's width and height as the tool saw them."""
    subset: str = ""
    """The part of a split, which tells photos of one name apart."""
    photo_names: tuple[str, ...] = ()
    """For a region, the classes that were given to the whole photo."""


@contextmanager
def explained(place: object) -> Iterator[None]:
    """Reports a missing or mistyped value in a tool's file as a DataError."""
    try:
        yield
    except KeyError as error:
        raise DataError(f"{place}: {first_line(error)} is missing") from None
    except RecursionError:
        raise DataError(f"{place}: its values are nested too deeply") from None
    except (ArithmeticError, AttributeError, IndexError, SyntaxError, TypeError, ValueError) as error:
        raise DataError(f"{place}: the labels cannot be read ({first_line(error)})") from None


def read_json(path: Path) -> Any:
    text = _within_limits(path, ",", "[{")
    with explained(path):
        return json.loads(text)


def read_xml(path: Path) -> ElementTree.Element:
    text = _within_limits(path, "=", "<")
    if "<!ENTITY" in text:  # a few lines of them can stand for gigabytes
        raise DataError(f"{path} declares XML entities, which are not read")
    with explained(path):
        return ElementTree.fromstring(text.lstrip())


def plain_fields(values: Mapping[str, object]) -> dict[str, str]:
    """The attributes that are single values, as text."""
    return {
        name: str(value).strip() for name, value in values.items() if isinstance(value, str | int | float)
    }


def _within_limits(path: Path, value_sign: str, object_signs: str) -> str:
    text = read_text(path, MAX_BYTES, "a file of labels")
    if text.count(value_sign) + OBJECT_COST * sum(map(text.count, object_signs)) > MAX_VALUES:
        raise DataError(f"{path} is above the limit of {MAX_VALUES:,} values for a file of labels: split it")
    return text
