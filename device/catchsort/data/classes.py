"""Class names as users write them, and how they map onto ours."""

from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase

from catchsort.core.errors import DataError, SettingsError
from catchsort.core.types import LABELS, Task
from catchsort.data.tables import Table, name_key

UNKNOWN = "unknown"
CLASSES: dict[str, tuple[Task, int]] = {
    name: (task, label) for task, names in LABELS.items() for label, name in enumerate(names)
}

_SPELLINGS = {name: name for name in (*CLASSES, UNKNOWN)}
_SPELLINGS |= dict.fromkeys(("m", "males", "\u2642"), "male")
_SPELLINGS |= dict.fromkeys(("f", "females", "\u2640"), "female")
_SPELLINGS |= dict.fromkeys(("", "u", "unsure", "unlabelled", "unlabeled"), UNKNOWN)


class ClassMap:
    """Our own class names, and the user's names or patterns such as `*disease*` for them."""

    def __init__(self, classes: Mapping[str, str] | None = None) -> None:
        self._own = {}
        for name, ours in (classes or {}).items():
            if name_key(ours) not in _SPELLINGS:
                raise SettingsError(f"--map {name}={ours}: map onto {', '.join(CLASSES)} or {UNKNOWN}")
            self._own[name_key(name)] = _SPELLINGS[name_key(ours)]

    def __call__(self, name: str) -> str | None:
        """A key of CLASSES, UNKNOWN for a name that stands for no label, or None for a strange name."""
        matches = (ours for pattern, ours in self._own.items() if fnmatchcase(name_key(name), pattern))
        return self.exact(name) or next(matches, None)

    def exact(self, name: str) -> str | None:
        """The same, without the patterns."""
        key = name_key(name)
        return self._own.get(key) or _SPELLINGS.get(key.rstrip("."))

    def column(self, table: Table, name: str, task: Task | None = None) -> list[str]:
        """A label column as keys of CLASSES or UNKNOWN. All its classes must belong to one task."""
        texts = table.texts(name)
        classes = {text: self(text) for text in dict.fromkeys(texts)}
        task = task or next((CLASSES[ours][0] for ours in classes.values() if ours in CLASSES), None)
        allowed = (*(LABELS[task] if task else CLASSES), UNKNOWN)
        if strange := [text for text, ours in classes.items() if ours not in allowed]:
            place = table.place(table.rows[texts.index(strange[0])])
            raise DataError(f"{place}: column {name!r} holds {unmapped(strange, allowed)}")
        return [classes[text] or UNKNOWN for text in texts]


def unmapped(names: Iterable[str], allowed: Iterable[str] = (*CLASSES, UNKNOWN)) -> str:
    """The end of a message about names that are not classes."""
    names = list(dict.fromkeys(names))
    listed = ", ".join(map(repr, names[:6])) + (f" and {len(names) - 6} more" if len(names) > 6 else "")
    example = f"{names[0]}=CLASS"
    return f"{listed}, which cannot be mapped: add --map {example!r}, with CLASS one of {', '.join(allowed)}"
