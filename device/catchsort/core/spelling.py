"""What to suggest for a name that is not known."""

import re
from collections.abc import Iterable

_UNITS = {"mm", "cm", "m", "in", "px", "mm2", "cm2", "g", "kg", "lb", "ms", "s", "mb", "gb", "days", "hours"}
_LOOK_ALIKES = {"height", "weight", "width", "length", "depth", "count", "mount", "line"}
"""Words that are a letter from another, yet mean what they say."""


def suggestion(typed: str, known: Iterable[str]) -> str:
    """The end of a message: the known name that differs only by slips of the hand or by its unit, if any.

    Names are compared word by word, so `min_height_mm` is never taken for `min_weight_g` or `min_width_mm`.
    """
    words, unit = _words(typed)
    candidates = {name: _words(name) for name in known}
    real_words = _LOOK_ALIKES | {word for own, _ in candidates.values() for word in own}

    def is_meant(own: list[str], own_unit: str) -> bool:
        if "".join(own) + own_unit == "".join(words) + unit:
            return True
        slips = (a == b or (a not in real_words and _is_slip(a, b)) for a, b in zip(words, own, strict=True))
        return len(own) == len(words) and all(slips)

    close = [name for name, own in candidates.items() if is_meant(*own)]
    if same := [name for name in close if unit in ("", candidates[name][1])]:
        return f"; did you mean {same[0]!r}?"
    other = [name for name in close if candidates[name][1]]
    return f"; there is {other[0]!r}, in another unit" if other else ""


def _words(name: str) -> tuple[list[str], str]:
    """A name's words, and apart from them its unit or ""."""
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:200]).casefold())
    return (words[:-1], words[-1]) if len(words) > 1 and words[-1] in _UNITS else (words, "")


def _is_slip(typed: str, word: str) -> bool:
    """One letter added, left out or moved, or in a longer word mistyped. Numbers must agree."""
    if len(word) < 3 or re.sub(r"\D", "", typed) != re.sub(r"\D", "", word):
        return False
    if typed in _shortened(word) or word in _shortened(typed):
        return True
    return bool(_shortened(typed) & _shortened(word)) and (len(word) > 4 or sorted(typed) == sorted(word))


def _shortened(word: str) -> set[str]:
    return {word[:at] + word[at + 1 :] for at in range(len(word))}
