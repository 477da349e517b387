"""The ways to divide a data set for a score: by animal, by a column, or by photo as the papers do."""

from dataclasses import dataclass, replace

import numpy as np

from catchsort.core.errors import DataError
from catchsort.core.types import Floats
from catchsort.data.tables import name_key
from catchsort_train.data.prepared import Prepared
from catchsort_train.data.splits import FOLDS, Split, fold_numbers, split_groups

MOST_VALUES = 10
PAPER_SHARE = 0.3
PAPER_FOLDS = 10


@dataclass(frozen=True)
class Division:
    splits: list[Split]
    """No item is held back in two of them."""
    held: list[str]
    """What each holds back, in words."""

    def describe(self, folds: range) -> str:
        if len(folds) == 1:
            return f"Scored on {self.held[folds[0]]}, which training never saw."
        held = "; ".join(dict.fromkeys(self.held[: len(folds)]))
        return f"Scored on {len(folds)} folds, each held back from training in turn: {held}."


def by_animal(data: Prepared, seed: int) -> Division:
    folds = data.folds(seed)
    splits = [data.split(np.flatnonzero(folds == fold), seed) for fold in np.unique(folds[folds >= 0])]
    return Division(splits, ["a fifth of the animals"] * len(splits))


def by_column(data: Prepared, choice: str, seed: int) -> Division:
    """`choice` is a column, whose values are held back in turn, or `column=value`."""
    column, _, wanted = (part.strip() for part in choice.partition("="))
    present = {name_key(name): name for sample in data.samples for name in sample.columns if name != "line"}
    if name_key(column) not in present:
        raise DataError(
            f"the data has no column {column!r} to leave out; it has {', '.join(present) or 'none'}"
        )
    values = np.array([sample.columns.get(present[name_key(column)], "") for sample in data.samples])
    distinct = sorted(set(values.tolist()) - {""})
    chosen = [value for value in distinct if not wanted or name_key(value) == name_key(wanted)]
    if not chosen:
        raise DataError(f"no {column} is {wanted!r}; there are {', '.join(distinct[:MOST_VALUES])}")
    count = len(chosen) if len(chosen) <= MOST_VALUES else FOLDS
    splits, held = [], []
    for fold in range(count):
        own = chosen[fold::count]
        held.append(f"{column} {own[0]}" if len(own) == 1 else f"a fifth of the values of {column}")
        out = np.flatnonzero(np.isin(values, own))
        try:
            # An animal's other photos neither train nor score.
            splits.append(replace(data.split(out, seed), held_back=out))
        except DataError as error:
            raise DataError(f"without the animals seen in {held[-1]}, {error}") from None
    return Division(splits, held)


def as_published(data: Prepared, seed: int) -> list[Split]:
    """70/30 by photo, or ten folds by row, heedless of animals. None is set aside for thresholds."""
    items, none = np.arange(len(data.samples)), np.zeros(len(data.samples), bool)
    if data.item == "row":
        (labels,) = data.labels.values()
        folds = fold_numbers(items, data.labels, seed, min(PAPER_FOLDS, np.bincount(labels).max()))
        parts = [np.flatnonzero(folds == fold) for fold in np.unique(folds[folds >= 0])]
    else:
        kinds = np.unique(np.stack(list(data.labels.values()), axis=1), axis=0, return_inverse=True)[1]
        parts = [_share(kinds.ravel(), seed)]
    return [split_groups(items, data.labels, part, seed=seed, may_set_thresholds=none) for part in parts]


def _share(kinds: Floats, seed: int) -> Floats:
    """`PAPER_SHARE` of the items of each kind."""
    order = np.random.default_rng(seed).permutation(len(kinds))
    members = (order[kinds[order] == kind] for kind in np.unique(kinds))
    return np.concatenate([own[: round(PAPER_SHARE * len(own))] for own in members])
