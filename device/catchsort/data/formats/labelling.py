"""From marks, in the labeller's words, to samples in ours."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from catchsort.core.errors import DataError
from catchsort.core.types import LABELS, Task
from catchsort.data.classes import CLASSES, UNKNOWN, ClassMap, class_key, unmapped
from catchsort.data.formats.folders import Folders
from catchsort.data.formats.label_table import COLUMNS, one_spelling
from catchsort.data.formats.marks import SEPARATOR, Mark
from catchsort.data.photos import stored_turn
from catchsort.data.samples import Sample
from catchsort.data.tables import is_missing, name_key

log = logging.getLogger(__name__)

_LABEL_FIELD = re.compile(
    r"(label|class|choice|category|tag|diagnosis|status|condition)(e?s)?[ -]?(\d+|name)?"
)

_Marked = list[tuple[Path, Mark]]


def label_marks(
    root: Path, marks: Iterable[tuple[Path, Mark]], class_map: ClassMap, strict: bool
) -> list[Sample]:
    """A sample for each marked region, and for each photo that has none.

    A task's labels come from its own field, or else the marks' class names, or else the folders.
    """
    marked = list(_animals(_tidied(marks, class_map)))
    fields = {name for _, mark in marked for name in mark.fields}
    folders = Folders(root, (photo for photo, _ in marked), class_map, without=fields)
    labeller = _Labeller(marked, class_map, folders, strict)
    samples = [labeller.sample(photo, mark) for photo, mark in labeller.marked]
    if strict:
        labeller.refuse_strange_names(samples)
    ids = one_spelling([sample.animal for sample in samples])
    return [
        replace(sample, animal=own or _default_id(root, sample))
        for sample, own in zip(samples, ids, strict=True)
    ]


def _default_id(root: Path, sample: Sample) -> str:
    name = sample.path.as_posix().removeprefix(f"{root.as_posix()}/")
    return f"{name} at {sample.region.bounds}" if sample.region else name


def _tidied(marks: Iterable[tuple[Path, Mark]], class_map: ClassMap) -> Iterator[tuple[Path, Mark]]:
    """With our names for the fields, and regions on the upright photo."""
    ours = {name: own for own, names in COLUMNS.items() for name in names if own != "file"}
    ours |= {name_key(task): task for task in class_map.tasks}
    field_name = cache(lambda name: ours.get(name_key(name), name.strip().lower()))
    turn = cache(stored_turn)
    for photo, mark in marks:
        fields = {field_name(name): "" if is_missing(text) else text for name, text in mark.fields.items()}
        region = mark.region
        if region and mark.size and (orientation := turn(photo, tuple(mark.size))):
            region = region.upright(orientation)
        yield photo, replace(mark, fields=fields, region=region)


def _animals(marks: Iterable[tuple[Path, Mark]]) -> Iterator[tuple[Path, Mark]]:
    """What is said of a whole photo holds for each region in it that does not say otherwise."""
    by_photo = defaultdict(list)
    for photo, mark in marks:
        by_photo[photo].append(mark)
    flat = [mark for own in by_photo.values() for mark in own if mark.region and not mark.region.polygons]
    if flat:
        log.warning("Left out: %d marks that enclose no single animal, as in %s", len(flat), flat[0].place)
    for photo, own in by_photo.items():
        if other := next((mark for mark in own if mark.source != own[0].source), None):
            raise DataError(
                f"{own[0].source} and {other.source} both label {photo.name}: name the one to use"
            )
        whole = [mark for mark in own if mark.region is None]
        regions = [mark for mark in own if mark.region and mark.region.polygons]
        names = tuple(name for mark in whole for name in mark.names)
        shared = {name: text for mark in whole for name, text in mark.fields.items() if text}
        if len(regions) > 1:
            shared.pop("animal", None)
        for mark in regions:
            fields = {**mark.fields, **shared} | {name: text for name, text in mark.fields.items() if text}
            yield photo, replace(mark, fields=fields, photo_names=names)
        if not regions:  # each stays apart, so that two rows that disagree are noticed
            yield from ((photo, replace(mark, names=names)) for mark in whole)


class _Labeller:
    def __init__(self, marked: _Marked, class_map: ClassMap, folders: Folders, strict: bool) -> None:
        self._map, self._folders, self._strict = class_map, folders, strict
        self._all_in = cache(class_map.all_in)
        self._values: dict[str, set[str]] = defaultdict(set)
        for _, mark in marked:
            for name, text in mark.fields.items():
                self._values[name].add(text)
        self._own_field = LABELS.keys() & self._values.keys()
        self.marked = marked
        if unnamed := self._fields_of_classes():
            self.marked = [(photo, _as_names(mark, unnamed)) for photo, mark in marked]
        self._names = {name for _, mark in self.marked for name in (*mark.names, *mark.photo_names)}
        self._named_task = next(filter(self._is_in_names, class_map.tasks), None)
        self._mixes_names = any(
            len({bool(self._tasks_in([name])) for name in mark.names}) > 1 for _, mark in self.marked
        )

    def sample(self, photo: Path, mark: Mark) -> Sample:
        columns = {name: text for name, text in mark.fields.items() if name not in COLUMNS}
        columns |= {task: self._map.further(columns[task]) for task in self._map.tasks if task in columns}
        columns |= self._folders.classes(photo)
        if "view" in columns:
            columns["view"] = name_key(columns["view"]).rstrip(".")
        if self._named_task:
            columns[self._named_task] = self._further(mark.names) or self._further(mark.photo_names)
        elif strange := self._strange(mark):
            columns.setdefault("class", strange[0])
        labels: dict[Task, int] = {}
        if len(self._own_field) < len(LABELS):
            labels = {
                task: n for task, n in self._folders.labels(photo).items() if task not in self._own_field
            }
        labels |= self._labels_in(mark.photo_names, None) | self._labels_in(mark.names, mark)
        for task in self._own_field:
            labels |= self._field_label(task, mark)
        filled = {name: text for name, text in columns.items() if text}
        return Sample(photo, labels, mark.fields.get("animal", ""), filled, mark.region)

    def refuse_strange_names(self, samples: Sequence[Sample]) -> None:
        """A name is strange beside classes that we know. One name for all, such as `fish`, is no class."""
        is_bare = not self._map.tasks and not any(sample.labels for sample in samples)
        if self._named_task or not (
            self._tasks_in(self._names) - self._own_field or (is_bare and len(self._names) > 1)
        ):
            return
        pairs = zip(self.marked, samples, strict=True)
        bare = [mark for (_, mark), sample in pairs if not sample.labels and self._strange(mark)]
        if bare:
            names = (name for mark in bare for name in self._strange(mark))
            raise DataError(f"{bare[0].place} is the first of the labels {unmapped(names)}")

    def _strange(self, mark: Mark) -> list[str]:
        return [name for name in (*mark.names, *mark.photo_names) if not self._all_in(name)]

    def _tasks_in(self, names: Iterable[str]) -> set[Task]:
        """Those that the names give a class of. A lone `M` is too little to go by."""
        long_names = (name for name in names if len(name) > 1 or self._map.beside_task(name))
        return {CLASSES[ours][0] for name in long_names for ours in self._all_in(name) if ours in CLASSES}

    def _fields_of_classes(self) -> list[str]:
        """Fields such as `label` or `choice` that give a task which nothing else gives."""
        given = self._own_field | self._tasks_in({name for _, mark in self.marked for name in mark.names})
        if len(self._own_field) < len(LABELS):
            one_each = {photo.parent: photo for photo, _ in self.marked}.values()
            given |= {task for photo in one_each for task in self._folders.labels(photo)}
        free = {
            name: set(_answers(texts))
            for name, texts in self._values.items()
            if name not in (*COLUMNS, *self._map.tasks)
        }
        likely = [name for name in free if _LABEL_FIELD.fullmatch(name_key(name))]
        found = [name for name in likely if self._gives(free[name]) - given]
        if not given and not found:
            found = [name for name in free if self._gives(free[name])]
            pure = [name for name in found if all(map(self._all_in, free[name]))]
            found = pure if pure or self._map.tasks else found or likely[:1]
        for task in LABELS.keys() - given:
            if len(rivals := [name for name in found if task in self._gives(free[name])]) > 1:
                if not self._strict:
                    return []
                raise DataError(
                    f"{self.marked[0][1].source}: {rivals[0]!r} and {rivals[1]!r} could both be the {task}: "
                    f"rename one to {task!r}"
                )
        return found

    def _gives(self, texts: set[str]) -> set[Task]:
        return self._tasks_in(texts) | ({"sex"} if {"m", "f"} <= set(map(name_key, texts)) else set())

    def _is_in_names(self, task: Task) -> bool:
        keys = {class_key(self._map.further(name)) for name in self._names} - {""}
        known = set(map(class_key, self._map.tasks[task]))
        has_others = len(keys) > 1 and not all(map(self._map.exact, keys))
        return task not in self._values and (bool(keys & known) if known else has_others)

    def _further(self, names: Sequence[str]) -> str:
        """The one name that is the further task's. `healthy` is, if it stands alone as `gill rot` does."""
        own = [name for name in names if not self._tasks_in([name])]
        classes = set(map(self._map.further, own if own or self._mixes_names else names)) - {""}
        if len(classes) > 1:
            log.warning(
                "No %s is taken from %s, which label one animal",
                self._named_task,
                " and ".join(sorted(classes)),
            )
        return classes.pop() if len(classes) == 1 else ""

    def _labels_in(self, names: Sequence[str], mark: Mark | None) -> dict[Task, int]:
        """Without a mark they are a whole photo's, which may hold animals of both classes."""
        if self._named_task:
            names = [name for name in names if self._tasks_in([name])]
        found = {CLASSES[ours] for name in names for ours in self._all_in(name) if ours in CLASSES}
        both = {task for task, label in found if (task, 1 - label) in found}
        if both and mark:
            raise DataError(f"{mark.place}: {mark.photo} is labelled both {' and '.join(LABELS[min(both)])}")
        return {task: label for task, label in found if task not in both}

    def _field_label(self, task: Task, mark: Mark) -> Mapping[Task, int]:
        allowed = (*LABELS[task], UNKNOWN)
        (ours, *more) = self._all_in(mark.fields.get(task, "")) or ("",)
        if ours not in allowed or more:
            strange = [text for text in sorted(self._values[task]) if self._map(text) not in allowed]
            raise DataError(
                f"{mark.place}: column {task!r} holds {unmapped([mark.fields[task], *strange], allowed)}"
            )
        return dict([CLASSES[ours]]) if ours in CLASSES else {}


def _answers(texts: Iterable[str]) -> list[str]:
    return [answer.strip() for text in texts for answer in text.split(SEPARATOR) if answer.strip()]


def _as_names(mark: Mark, fields: Sequence[str]) -> Mark:
    rest = {name: text for name, text in mark.fields.items() if name not in fields}
    return replace(
        mark, names=(*mark.names, *_answers(mark.fields.get(name, "") for name in fields)), fields=rest
    )
