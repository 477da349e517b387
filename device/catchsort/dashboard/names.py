"""Checks the names that people type: of lots, tanks, classes and grades."""

import unicodedata

from catchsort.core.errors import SettingsError

_REORDERING = set("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")
"""These would turn the rest of a page's line around. Joiners and other marks are welcome."""


def clean_name(typed: str, what: str, longest: int) -> str:
    """The name in one spelling, with single spaces. `what` begins the refusal, as in "A lot"."""
    name = " ".join(unicodedata.normalize("NFC", typed).split())
    kinds = set(map(unicodedata.category, name))
    if len(name) > longest or kinds <= {"Cf", "Zs"} or kinds & {"Cc", "Cs"} or _REORDERING & set(name):
        raise SettingsError(f"{what} needs a name of 1 to {longest} printable characters.")
    return name
