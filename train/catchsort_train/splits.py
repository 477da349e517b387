"""Divides a data set so that no animal, and no copy of a photo, lands on two sides."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from catchsort.core.errors import DataError
from catchsort.core.types import LABELS, Floats, Task
from catchsort.data.datasets import Sample
from catchsort_export.thresholds import DEFAULT_MISS_RATE, sick_needed

FOLDS = 5
THRESHOLD_SHARE = 0.15
MOST_SET_ASIDE = 0.4


@dataclass(frozen=True)
class Split:
    """Indices of the items that fit the model, set its thresholds, and score it."""

    fit: Floats
    thresholds: Floats
    held_back: Floats


def sample_groups(samples: Sequence[Sample], copies: Iterable[Sequence[Path]] = ()) -> Floats:
    """A number for each photo, shared by one animal, by copies, and by a lot that was labelled as a whole."""
    keys: list[list[Hashable]] = [
        [sample.path, ("group", sample.group), ("animal", sample.animal)] for sample in samples
    ]
    for own, sample in zip(keys, samples, strict=True):
        if sample.columns.get("chosen", "").lower() == "lot":
            own.append(("lot", sample.columns.get("lot")))
    return linked_groups(keys, copies)


def linked_groups(keys: Sequence[Sequence[Hashable]], copies: Iterable[Sequence[Hashable]] = ()) -> Floats:
    """A number for each item, shared by all that have a key in common or whose keys `copies` link."""
    joined = DisjointSet()
    for linked in (*keys, *copies):
        for key in linked:
            joined.add(key)
            joined.merge(linked[0], key)
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(joined[own[0]], len(numbers)) for own in keys], int)


def is_random(sample: Sample) -> bool:
    """Doubtful animals and whole lots are no fair draw from the belt, so they cannot set thresholds."""
    return sample.columns.get("chosen", "random").lower() == "random"


def split_groups(
    groups: Floats,
    labels: dict[Task, Floats],
    *,
    seed: int,
    fold: int = 0,
    folds: int = FOLDS,
    held_back: Floats | None = None,
    may_set_thresholds: Floats | None = None,
) -> Split:
    """Hold one fold of the groups back (or the items given), and set some more aside for thresholds.

    `labels` has the tasks to learn, negative where an item has none. Each mix of labels is divided alike.
    """
    rng = np.random.default_rng(seed)
    strata = _strata(groups, labels, rng)
    if held_back is None:
        out = np.isin(
            groups, [group for members in strata for group in members[fold::folds] if len(members) > 1]
        )
    else:
        out = np.isin(groups, groups[held_back])
    barred = out if may_set_thresholds is None else out | ~may_set_thresholds
    eligible = set(groups[~barred]) - set(groups[out])
    sick = set(groups[labels["health"] == 1]) if "health" in labels else set()
    wanted = _sick_to_set_aside(len(sick - set(groups[out])))
    aside: list[int] = []
    for members in strata:
        left = list(rng.permutation(np.setdiff1d(members, groups[out])))
        count = round(THRESHOLD_SHARE * len(left))
        if members[0] in sick:
            share = len(eligible.intersection(members)) / max(1, len(eligible & sick))
            count = min(math.ceil(wanted * share), int(MOST_SET_ASIDE * len(left)))
        aside += [group for group in left if group in eligible][:count]
    unused = np.isin(groups, aside)
    split = Split(np.flatnonzero(~out & ~unused), np.flatnonzero(unused & ~barred), np.flatnonzero(out))
    _require_both_classes(split, groups, labels)
    return split


def _sick_to_set_aside(sick: int) -> int:
    """The pass threshold is the lowest of 19, the second lowest of 39 and so on. Any between are wasted."""
    step = sick_needed(DEFAULT_MISS_RATE) + 1
    return step * max(1, int(THRESHOLD_SHARE * sick + 1) // step) - 1


def _strata(groups: Floats, labels: dict[Task, Floats], rng: np.random.Generator) -> list[list[int]]:
    """The groups, shuffled, by the highest label that each has for each task."""
    highest = np.full((groups.max() + 1, len(labels)), -1)
    np.maximum.at(highest, groups, np.stack(list(labels.values()), axis=1))
    strata = defaultdict(list)
    for group in rng.permutation(np.unique(groups)):
        strata[tuple(highest[group])].append(int(group))
    return [strata[key] for key in sorted(strata)]


def _require_both_classes(split: Split, groups: Floats, labels: dict[Task, Floats]) -> None:
    for task, values in labels.items():
        for label, name in enumerate(LABELS[task]):
            if label not in values[split.fit]:
                count = len(set(groups[values == label]))
                raise DataError(
                    f"no {name} animal is left to learn from: the data has {count} that can be kept apart"
                )
    if not len(split.held_back):
        raise DataError(
            "nothing can be held back for a score: training needs at least two animals of each class, "
            "or two lots of each if whole lots were labelled"
        )
