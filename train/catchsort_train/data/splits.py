"""Divides a data set so that no animal, and no copy of a photo, lands on two sides."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from catchsort.core.types import Floats, Task
from catchsort.data.samples import Sample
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


def fold_numbers(groups: Floats, labels: dict[Task, Floats], seed: int, folds: int = FOLDS) -> Floats:
    """The fold of each item, with each mix of labels shared out alike.

    `labels` has the tasks to learn, negative where an item has none. The only group of a class gets -1: it
    is never held back.
    """
    numbers = np.full(groups.max() + 1, -1)
    order = [group for members in _strata(groups, labels, np.random.default_rng(seed)) for group in members]
    numbers[order] = np.arange(len(order)) % folds
    for values in labels.values():
        for label in np.unique(values[values >= 0]):
            if len(members := np.unique(groups[values == label])) == 1:
                numbers[members] = -1
    return np.asarray(numbers[groups])


def split_groups(
    groups: Floats, labels: dict[Task, Floats], held_back: Floats, *, seed: int, may_set_thresholds: Floats
) -> Split:
    """Hold back the groups of these items, and set some more aside for thresholds."""
    rng = np.random.default_rng(seed)
    strata = _strata(groups, labels, rng)
    out = np.isin(groups, groups[held_back])
    barred = out | ~may_set_thresholds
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
    return Split(np.flatnonzero(~out & ~unused), np.flatnonzero(unused & ~barred), np.flatnonzero(out))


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
