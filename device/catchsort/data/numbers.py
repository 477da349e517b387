"""Numbers as people write them: with a decimal point or comma, and with or without grouped thousands."""

import re
import unicodedata
from collections.abc import Iterable

_PLAIN = re.compile(r"[+-]?(\d{1,99}([.,]\d*)?|[.,]\d+)(e[+-]?\d{1,2})?", re.IGNORECASE | re.ASCII)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([., '])\d{3}(?:\1\d{3})*(?:(?!\1)([.,])\d+)?", re.ASCII)
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}", re.ASCII)


def is_number(text: str) -> bool:
    text = _plain_characters(text)
    return bool(_PLAIN.fullmatch(text) or _GROUPED.fullmatch(text))


def is_ambiguous(text: str) -> bool:
    """Whether the one mark, as in 3,750, could be a decimal mark or could group thousands."""
    return bool(_AMBIGUOUS.fullmatch(_plain_characters(text)))


def decimal_mark(texts: Iterable[str]) -> str | None:
    """The decimal mark that the unambiguous numbers among these texts agree on."""
    marks = set()
    for text in map(_plain_characters, set(texts)):
        if _PLAIN.fullmatch(text) and not _AMBIGUOUS.fullmatch(text):
            marks |= {".", ","} & set(text)
        elif (grouped := _GROUPED.fullmatch(text)) and grouped[2]:
            marks.add(grouped[2])
    return marks.pop() if len(marks) == 1 else None


def parse_number(text: str, mark: str | None) -> float:
    """The value of a text that `is_number`. `mark` settles an ambiguous one."""
    text = _plain_characters(text)
    grouped = _GROUPED.fullmatch(text)
    if grouped and not (_AMBIGUOUS.fullmatch(text) and grouped[1] == mark):
        text = text.replace(grouped[1], "")
    return float(text.replace(",", "."))


def _plain_characters(text: str) -> str:
    if text.isascii():
        return text
    return unicodedata.normalize("NFKC", text).replace("\u2212", "-").replace("\u2019", "'")
