"""Labels that are the names of folders."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from itertools import filterfalse
from pathlib import Path

from catchsort.core.errors import DataError
from catchsort.core.types import LABELS, Task
from catchsort.data.classes import CLASSES, UNKNOWN, ClassMap, class_key, unmapped
from catchsort.data.samples import Sample
from catchsort.data.tables import name_key

_SPLIT = re.compile(
    r"(\d+[ .-]*)?(train(ing)?|test(ing)?|val(id(ation)?)?|trainval"
    r"|eval(uation)?|dev|hold ?out|held ?out|fold|split)"
    r"([ -]?(set|data|dataset|split|images|photos))?[ -]?\d*"
)
_CONTAINER = re.compile(r"(jpeg)?images?|imgs?|photos|pictures|data(set)?|obj \w+ data")

_Parts = tuple[str, ...]


def read_folders(root: Path, photos: list[Path], class_map: ClassMap, strict: bool) -> Iterator[Sample]:
    one_each = {photo.parent: photo for photo in photos}
    folders = Folders(root, one_each.values(), class_map)
    if strict and (strange := [*filter(None, map(folders.strange, one_each.values()))]):
        raise DataError(f"{root} holds the folders {unmapped(strange)}")

    @cache
    def described(folder: Path) -> tuple[dict[Task, int], str | None, dict[str, str]]:
        photo = one_each[folder]
        name = folders.strange(photo)
        columns = {"folder": folders.plain(photo), "class": name or ""} | folders.classes(photo)
        filled = {key: text for key, text in columns.items() if text}
        return folders.labels(photo), None if name else folders.animal(photo), filled

    for photo in photos:
        labels, animal, columns = described(photo.parent)
        yield Sample(photo, labels, animal or "/".join(photo.parts[len(root.parts) :]), columns)


def is_split(name: str) -> bool:
    """Whether a folder of this name, such as `train` or `Test set`, holds one part of a split."""
    return bool(_SPLIT.fullmatch(name_key(name)))


class Folders:
    """What the folders between a data set's root and its photos stand for."""

    def __init__(
        self, root: Path, photos: Iterable[Path], class_map: ClassMap, without: Collection[Task] = ()
    ) -> None:
        """`without` names the further tasks whose labels come from elsewhere."""
        self._root, self._map = root, class_map
        self._parts = {
            parent: parent.relative_to(root).parts if parent.is_relative_to(root) else ()
            for parent in {photo.parent for photo in photos}
        }
        self._children: dict[_Parts, set[str]] = defaultdict(set)
        for parts in self._parts.values():
            for depth, part in enumerate(parts):
                self._children[parts[:depth]].add(part)
        self._is_neutral = cache(lambda name: is_split(name) or bool(_CONTAINER.fullmatch(name_key(name))))
        self._class = cache(lambda name: class_map.exact(name) if self._is_neutral(name) else class_map(name))
        self._depths = self._task_depths([task for task in class_map.tasks if task not in without])
        self._own = {parts: self._built_in(parts) for parts in self._parts.values()}
        self._hold_classes = {
            parts[:depth] for parts, own in self._own.items() for depth in own if own[depth] in CLASSES
        }
        self.has_several = (
            len({tuple(filterfalse(self._is_neutral, parts)) for parts in self._own} - {()}) > 1
        )
        """Whether there are folders to tell apart, besides those of a split. One alone is no class."""

    def labels(self, photo: Path) -> dict[Task, int]:
        labels: dict[Task, int] = {}
        for ours in self._own[self._parts[photo.parent]].values():
            if ours in CLASSES:
                task, label = CLASSES[ours]
                if labels.setdefault(task, label) != label:
                    raise DataError(f"{photo.parent} lies in both {' and '.join(LABELS[task])} folders")
        # The set may itself be a class folder, as in `train photos/sick photos/healthy`.
        own = self._map.exact(self._root.name)
        return (
            dict([CLASSES[own]]) | labels if own in CLASSES and photo.is_relative_to(self._root) else labels
        )

    def classes(self, photo: Path) -> dict[Task, str]:
        """For the further tasks."""
        parts = self._parts[photo.parent]
        names = {task: self._map.further(parts[depth]) for task, depth in self._depths[parts].items()}
        return {task: name for task, name in names.items() if name}

    def plain(self, photo: Path) -> str:
        """The photo's folder without the classes."""
        parts = self._parts[photo.parent]
        return "/".join(part for depth, part in enumerate(parts) if depth not in self._own[parts])

    def strange(self, photo: Path) -> str | None:
        """The folder on this path that stands where a class should, if there is one."""
        parts = self._parts[photo.parent]
        below = self._below_classes(parts)
        if beside := [depth for depth in below if parts[:depth] in self._hold_classes]:
            return parts[beside[0]]
        if self._own[parts] or not below or not self.has_several or self._map.exact(self._root.name):
            return None
        return parts[next(iter(self._forks(parts, below)), below[-1])]

    def animal(self, photo: Path) -> str | None:
        """An id for photos below their class folders, in one of several folders such as `female/F1`."""
        parts = self._parts[photo.parent]
        for depth in self._forks(parts, self._below_classes(parts)):
            # An animal may fall sick or be filed under both Train and Test, but it keeps its sex.
            kept = (part for part in parts[: depth + 1] if not is_split(part))
            return "/".join(part for part in kept if self._class(part) not in LABELS["health"])
        return None

    def _below_classes(self, parts: _Parts) -> list[int]:
        start = max(self._own[parts], default=-1) + 1
        return [depth for depth in range(start, len(parts)) if not self._is_neutral(parts[depth])]

    def _forks(self, parts: _Parts, depths: list[int]) -> list[int]:
        return [depth for depth in depths if len(self._children[parts[:depth]]) > 1]

    def _built_in(self, parts: _Parts) -> dict[int, str]:
        """The class folders by depth. A further task's class is UNKNOWN to health and sex."""
        own = {depth: ours for depth, part in enumerate(parts) if (ours := self._class(part))}
        return own | {
            depth: self._map.beside_task(parts[depth]) or UNKNOWN for depth in self._depths[parts].values()
        }

    def _task_depths(self, tasks: list[Task]) -> dict[_Parts, dict[Task, int]]:
        """Each task takes the level with its known classes, or else the top one with several names."""
        found: dict[_Parts, dict[Task, int]] = {parts: {} for parts in self._parts.values()}
        if not tasks:
            return found
        letters = {
            name for names in self._children.values() for name in names if len(name) == 1 and name.isalpha()
        }
        grades = set() if all(map(self._map.exact, letters)) else letters  # S, M and L, rather than M and F
        built_in = {
            above
            for above, names in self._children.items()
            if all(map(self._map.exact, names)) and not names & grades
        }
        levels: dict[int, dict[_Parts, int]] = defaultdict(dict)
        for parts in found:
            free = (
                at
                for at, part in enumerate(parts)
                if parts[:at] not in built_in and not self._is_neutral(part)
            )
            for level, depth in enumerate(free):
                levels[level][parts] = depth
        names = {
            level: {class_key(self._map.further(parts[depth])) for parts, depth in depths.items()}
            for level, depths in sorted(levels.items())
        }
        for task in tasks:
            known = set(map(class_key, self._map.tasks[task]))
            fits = [level for level, own in names.items() if (own & known if known else len(own) > 1)]
            if fits:
                del names[fits[0]]
                for parts, depth in levels[fits[0]].items():
                    found[parts][task] = depth
        return found
