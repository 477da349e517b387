"""Class names as users write them, and how they map onto ours."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase

from catchsort.core.errors import DataError, SettingsError
from catchsort.core.types import LABELS, Task
from catchsort.data.tables import Table, listed, name_key

UNKNOWN = "unknown"
CLASSES: dict[str, tuple[Task, int]] = {
    name: (task, label) for task, names in LABELS.items() for label, name in enumerate(names)
}

_NO_LABEL = ("", UNKNOWN, "unsure", "unlabelled", "unlabeled", "no label")
_SPELLINGS = {name: name for name in (*CLASSES, UNKNOWN)}
_SPELLINGS |= dict.fromkeys(("m", "males", "\u2642"), "male")
_SPELLINGS |= dict.fromkeys(("f", "females", "\u2640"), "female")
_SPELLINGS |= dict.fromkeys((*_NO_LABEL, "u"), UNKNOWN)

Tasks = Mapping[Task, Sequence[str]]
"""Further tasks, each with the classes that a model knows, or with none to take whatever the data has."""


class ClassMap:
    """Our own class names, the user's names or patterns such as `*disease*` for them, and further tasks."""

    def __init__(self, classes: Mapping[str, str] | None = None, tasks: Tasks | None = None) -> None:
        self.tasks = {task: known for task, known in (tasks or {}).items() if task not in LABELS}
        self._own = {}
        for name, ours in (classes or {}).items():
            if name_key(ours) not in _SPELLINGS and not self.tasks:
                raise SettingsError(f"--map {name}={ours}: map onto {', '.join(CLASSES)} or {UNKNOWN}")
            self._own[name_key(name)] = ours

    def __call__(self, name: str) -> str | None:
        """A key of CLASSES, UNKNOWN for a name that stands for no label, or None for a strange name."""
        return self.exact(name) or _SPELLINGS.get(name_key(self._renamed(name)))

    def exact(self, name: str) -> str | None:
        """The same, without the patterns."""
        key = name_key(name)
        return _SPELLINGS.get(name_key(self._own[key]) if key in self._own else key.rstrip("."))

    def all_in(self, name: str) -> tuple[str, ...]:
        """What a name stands for: two classes for `sick-female`, and none for a strange name."""
        if ours := self(name):
            return (ours,)
        words = [self.exact(word) for word in re.split(r"[\s,;/&+|-]+", name_key(name))]
        return tuple(filter(None, words)) if all(words) else ()

    def further(self, name: str) -> str:
        """The name as a class of a further task, or "" if it stands for no label."""
        renamed = self._renamed(name)
        # A map onto health or sex says nothing of other tasks: `gill rot` is still its own disease.
        name = name if name_key(renamed) in CLASSES else renamed
        return "" if class_key(name) in _NO_LABEL else " ".join(name.split())

    def beside_task(self, name: str) -> str | None:
        """What a further task's class says of health or sex. `M` among `S` and `L` is not a male."""
        return None if len(name) == 1 and name_key(name) not in self._own else self(name)

    def _renamed(self, name: str) -> str:
        key = name_key(name)
        matches = (ours for pattern, ours in self._own.items() if fnmatchcase(key, pattern))
        return self._own.get(key) or next(matches, name)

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


def class_key(name: str) -> str:
    """What the spellings of one class share: `Soft-shell` and `soft shell.`, or `2` and `2.0`."""
    return re.sub(r"(?<=[^\W\d]) ?- ?(?=\w)|(?<=\d)[.,]0+$|\.$| ", "", name_key(name))


def class_spellings(names: Iterable[str], known: Sequence[str] = ()) -> dict[str, str]:
    """One spelling for each class: the model's if it knows the class, and otherwise the commonest."""
    counts = Counter(names)
    best = {class_key(name): name for name, _ in reversed(counts.most_common())}
    best |= {class_key(name): name for name in known}
    return {name: best[class_key(name)] for name in counts}


def unmapped(names: Iterable[str], allowed: Iterable[str] = (*CLASSES, UNKNOWN)) -> str:
    """The end of a message about names that are not classes."""
    names = list(dict.fromkeys(names))
    shown = listed([*map(repr, names)], 6)
    example = f"{names[0][:80]}=CLASS"
    return f"{shown}, which cannot be mapped: add --map {example!r}, with CLASS one of {', '.join(allowed)}"
