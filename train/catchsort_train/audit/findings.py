"""The audit of a data set, and how it reads as text, JSON and a page."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from catchsort.core.types import LABELS
from catchsort.data.datasets import Sample
from catchsort_train.audit.copies import group_copies
from catchsort_train.audit.fingerprints import Fingerprint, fingerprint_all
from catchsort_train.audit.shortcuts import Shortcut, find_shortcuts
from catchsort_train.page import write_page

EXAMPLES = 12


@dataclass(frozen=True)
class Conflict:
    """Photos that belong together but carry different labels."""

    task: str
    files: list[Path]
    labels: list[str]


@dataclass(frozen=True)
class Findings:
    photos: int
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
            "groups": [list(map(str, group)) for group in self.groups],
            "conflicts": listed(self.conflicts),
            "animal_conflicts": listed(self.animal_conflicts),
            "shortcuts": list(map(asdict, self.shortcuts)),
            "unreadable": [{"file": str(path), "error": error} for path, error in self.unreadable.items()],
        }

    def write_page(self, path: Path) -> None:
        write_page(path, "audit.html", findings=self)


def audit_samples(samples: Sequence[Sample]) -> Findings:
    prints, unreadable = fingerprint_all([sample.path for sample in samples])
    samples = [sample for sample in samples if sample.path in prints]
    groups = group_copies(prints)
    animals = defaultdict(list)
    for sample in samples:
        animals[sample.animal].append(sample.path)
    units = _units(list(prints), [*groups, *animals.values()])
    labellings = _labellings(samples)
    return Findings(
        photos=len(samples),
        groups=groups,
        conflicts=list(_conflicts(groups, labellings)),
        animal_conflicts=list(_conflicts(list(animals.values()), labellings)),
        shortcuts=list(_shortcuts(labellings, prints, units)),
        unreadable=unreadable,
        examples={task: _examples(labels) for task, labels in labellings.items()},
        sizes={path: fingerprint.size for path, fingerprint in prints.items()},
    )


_Labellings = Mapping[str, Mapping[Path, str]]


def _labellings(samples: Sequence[Sample]) -> _Labellings:
    """Each task's labels by photo. Folders that were not mapped are the classes of a task of their own."""
    labellings: dict[str, dict[Path, str]] = defaultdict(dict)
    unmapped = any("class" in sample.columns for sample in samples)
    for sample in samples:
        names = {task: LABELS[task][label] for task, label in sample.labels.items()}
        for task, name in names.items():
            labellings[task][sample.path] = name
        if unmapped and (own := sample.columns.get("class") or names.get("health") or names.get("sex")):
            labellings["class"][sample.path] = own
    return labellings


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
