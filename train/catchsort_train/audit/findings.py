"""The audit of a data set, and how it reads as text, JSON and a page."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from catchsort.core.types import LABELS, Task
from catchsort.data.datasets import Sample
from catchsort_train.audit.copies import group_copies
from catchsort_train.audit.fingerprints import Fingerprint, fingerprint_all
from catchsort_train.audit.shortcuts import Shortcut, find_shortcuts
from catchsort_train.page import write_page

EXAMPLES = 12
NO_LABELS = "there are no labels, so conflicts and shortcuts were not looked for"


@dataclass(frozen=True)
class Conflict:
    """Photos that belong together but carry different labels."""

    task: str
    files: list[Path]
    labels: list[str]


@dataclass(frozen=True)
class Findings:
    photos: int
    labelled: int
    """How many of the photos have a label."""
    groups: list[list[Path]]
    """Copies of one photo."""
    conflicts: list[Conflict]
    """Among the copies of one photo."""
    animal_conflicts: list[Conflict]
    """Among the photos of one animal."""
    shortcuts: list[Shortcut]
    unreadable: dict[Path, str]
    examples: dict[str, dict[str, list[Path]]]
    """For each task and label, a few photos drawn at random."""
    sizes: dict[Path, tuple[int, int]]

    def summary(self) -> list[str]:
        copies = sum(len(group) - 1 for group in self.groups)
        lines = [
            f"{self.photos} photos, of which {copies} repeat another, in {len(self.groups)} groups of copies"
        ]
        if not self.labelled:
            lines.append(NO_LABELS)
        for conflict in self.conflicts[:EXAMPLES]:
            pairs = zip(conflict.files, conflict.labels, strict=True)
            files = (f"{path.parent.name}/{path.name} ({label})" for path, label in pairs)
            lines.append(f"conflict: one photo under two labels: {', '.join(files)}")
        if len(self.conflicts) > EXAMPLES:
            lines.append(f"conflict: {len(self.conflicts) - EXAMPLES} more photos have two labels")
        if self.animal_conflicts:
            lines.append(f"conflict: {len(self.animal_conflicts)} animals have photos under two labels")
        lines += [
            f"shortcut: {found.kind} alone predicts {found.task} with a balanced accuracy of "
            f"{found.balanced_accuracy:.2f} (chance is {found.chance:.2f}). {found.advice}"
            for found in self.shortcuts
        ]
        return lines

    def as_json(self) -> dict[str, Any]:
        def listed(conflicts: list[Conflict]) -> list[dict[str, Any]]:
            return [asdict(conflict) | {"files": list(map(str, conflict.files))} for conflict in conflicts]

        return {
            "photos": self.photos,
            "labelled": self.labelled,
            "groups": [list(map(str, group)) for group in self.groups],
            "conflicts": listed(self.conflicts),
            "animal_conflicts": listed(self.animal_conflicts),
            "shortcuts": list(map(asdict, self.shortcuts)),
            "unreadable": [{"file": str(path), "error": error} for path, error in self.unreadable.items()],
        }

    def write_page(self, path: Path) -> None:
        write_page(path, "audit.html", findings=self)


def audit_samples(samples: Sequence[Sample], tasks: Sequence[Task] = ()) -> Findings:
    """`tasks` are those besides health and sex that the samples were read for."""
    prints, unreadable = fingerprint_all(list(dict.fromkeys(sample.path for sample in samples)))
    samples = [sample for sample in samples if sample.path in prints]
    groups = group_copies(prints)
    related = defaultdict(list)
    for sample in samples:
        related["animal", sample.animal].append(sample.path)
        related["group", sample.group].append(sample.path)
    units = _units(list(prints), [*groups, *related.values()])
    classes = _classes(samples, tasks)
    by_photo = {task: _by_photo(own) for task, own in classes.items()}
    return Findings(
        photos=len(prints),
        labelled=len({path for labels in by_photo.values() for path in labels}),
        groups=groups,
        conflicts=list(_conflicts(groups, by_photo)),
        animal_conflicts=list(_animal_conflicts(classes)),
        shortcuts=list(_shortcuts(by_photo, prints, units)),
        unreadable=unreadable,
        examples={task: _examples(labels) for task, labels in by_photo.items()},
        sizes={path: fingerprint.size for path, fingerprint in prints.items()},
    )


_Labelled = Sequence[tuple[Sample, str]]
_Labellings = Mapping[str, Mapping[Path, str]]


def _classes(samples: Sequence[Sample], tasks: Sequence[Task]) -> Mapping[str, _Labelled]:
    """Each task's samples with their classes. Names that were not mapped make a task of their own."""
    classes = {
        task: [(sample, name) for sample in samples if (name := sample.class_of(task))]
        for task in (*LABELS, *tasks)
    }
    if any("class" in sample.columns for sample in samples):
        names = (next(filter(None, map(sample.class_of, ("class", *LABELS))), None) for sample in samples)
        own = [(sample, name) for sample, name in zip(samples, names, strict=True) if name]
        if len({name for _, name in own}) > 1:
            classes["class"] = own
    return {task: own for task, own in classes.items() if own}


def _by_photo(labelled: _Labelled) -> dict[Path, str]:
    """A photo of several animals carries all their classes."""
    names = defaultdict(set)
    for sample, name in labelled:
        names[sample.path].add(name)
    return {path: " and ".join(sorted(own)) for path, own in names.items()}


def _animal_conflicts(classes: Mapping[str, _Labelled]) -> Iterator[Conflict]:
    for task, labelled in classes.items():
        animals = defaultdict(list)
        for sample, name in labelled:
            animals[sample.animal].append((sample.path, name))
        for own in animals.values():
            if len({name for _, name in own}) > 1:
                yield Conflict(task, [path for path, _ in own], [name for _, name in own])


def _units(paths: Sequence[Path], groups: Sequence[Sequence[Path]]) -> dict[Path, int]:
    joined = DisjointSet(paths)
    for first, *others in groups:
        for other in others:
            joined.merge(first, other)
    return {path: unit for unit, subset in enumerate(joined.subsets()) for path in subset}


def _conflicts(groups: Sequence[Sequence[Path]], labellings: _Labellings) -> Iterator[Conflict]:
    for task, labels in labellings.items():
        for group in groups:
            files = [path for path in group if path in labels]
            if len({labels[path] for path in files}) > 1:
                yield Conflict(task, files, [labels[path] for path in files])


def _shortcuts(
    labellings: _Labellings, prints: Mapping[Path, Fingerprint], units: Mapping[Path, int]
) -> Iterator[Shortcut]:
    for task, labels in labellings.items():
        own = [prints[path] for path in labels]
        yield from find_shortcuts(task, own, list(labels.values()), [units[path] for path in labels])


def _examples(labels: Mapping[Path, str]) -> dict[str, list[Path]]:
    paths, examples = list(labels), defaultdict[str, list[Path]](list)
    for index in np.random.default_rng(0).permutation(len(paths)):
        examples[labels[paths[index]]].append(paths[index])
    return {label: examples[label][:EXAMPLES] for label in sorted(examples)}
