"""Chooses a head's settings by cross-validation inside the training animals."""

import logging
import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.model_selection import ParameterGrid, StratifiedGroupKFold
from tqdm import tqdm

from catchsort.core.types import Floats
from catchsort_train.options import FitOptions
from catchsort_train.papers.heads.base import Fitted, Head, Rows
from catchsort_train.papers.heads.cleaning import Cleaning

log = logging.getLogger(__name__)

FOLDS, THOROUGH_FOLDS = 3, 10
MOST_SEARCHED = 1000
MOST_STORED = 20_000, 2_000
"""Rows for a head that keeps them, narrow and wide. Its file and its time per animal grow with each."""


def fit_head(head: Head, rows: Rows, options: FitOptions, cleaning: Cleaning) -> Fitted:
    """The head with the best settings, fitted on the cleaned rows. The search cleans each fold afresh."""
    cleaned = replace(rows, features=cleaning(rows.features))
    if head.by_distance:
        cleaned = _at_most(cleaned, MOST_STORED[rows.wide], options.seed)
    wanted = options.search and (options.thorough or not head.slow)
    searching = wanted and len(ParameterGrid(dict(head.grid))) > 1
    if searching and not rows.wide:
        settings = _search(head, _at_most(rows, MOST_SEARCHED, options.seed), options, raw=True)
    elif searching and head.by_distance:
        settings = _search(
            head, _narrowed(_at_most(cleaned, MOST_SEARCHED, options.seed)), options, raw=False
        )
    else:
        return head.fit_default(cleaned, options)
    return head.fit(cleaned, options, **settings)


def _inner_folds(rows: Rows, options: FitOptions) -> list[tuple[Floats, Floats]]:
    """Divisions by animal, each with both classes to fit on. None for too few animals."""
    count = min(
        THOROUGH_FOLDS if options.thorough else FOLDS,
        *(len(set(rows.groups[rows.labels == label])) for label in (0, 1)),
    )
    if count < 3:
        return []
    folds = StratifiedGroupKFold(count, shuffle=True, random_state=options.seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about rare classes
        splits = list(folds.split(rows.labels, rows.labels, rows.groups))
    return [(fit, check) for fit, check in splits if len(check) and len(set(rows.labels[fit])) == 2]


def _search(head: Head, rows: Rows, options: FitOptions, *, raw: bool) -> dict[str, Any]:
    grid: list[dict[str, Any]] = list(ParameterGrid(dict(head.grid)))
    right, weights = np.zeros(len(grid)), rows.weights
    for fit, check in tqdm(_inner_folds(rows, options), "Searching", leave=False, disable=None):
        clean = Cleaning(rows.features[fit], options) if raw else np.asarray
        fitting, checking = (
            replace(rows.subset(fit), features=clean(rows.features[fit])),
            clean(rows.features[check]),
        )
        for index, settings in enumerate(grid):
            called = head.fit(fitting, options, **settings).predict(checking) >= 0.5
            right[index] += weights[check] @ (called == rows.labels[check])
    best = grid[right.round(6).argmax()]
    log.debug("The search chose %s", ", ".join(f"{name} {value}" for name, value in best.items()))
    return best


def _at_most(rows: Rows, most: int, seed: int) -> Rows:
    """A random sample that keeps both classes."""
    if len(rows.labels) <= most:
        return rows
    order = np.random.default_rng(seed).permutation(len(rows.labels))
    both = [order[rows.labels[order] == label][: most // 20] for label in (0, 1)]
    return rows.subset(np.unique(np.concatenate([order[:most], *both])))


def _narrowed(rows: Rows) -> Rows:
    """The same inner products in no more columns than there are rows."""
    values, vectors = np.linalg.eigh((rows.features @ rows.features.T).astype(np.float64))
    return replace(rows, features=(vectors * np.sqrt(values.clip(0))).astype(np.float32))
