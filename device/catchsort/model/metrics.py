"""Scores for a two-class task, in numpy alone so that a station can evaluate a model too."""

from collections.abc import Mapping, Sequence

import numpy as np

from catchsort.core.types import Floats
from catchsort.model.runtime import from_log_odds, log_odds

METRICS = ("accuracy", "balanced_accuracy", "sensitivity", "specificity", "precision", "f1", "mcc", "auc")
Scores = dict[str, float | None]


def score(truth: Floats, probability: Floats) -> Scores:
    """`METRICS` and the size of each class. A score that the data leaves undefined is None."""
    positive, called = np.asarray(truth) == 1, np.asarray(probability) >= 0.5
    tp, fn, fp, tn = (int(np.sum(a & b)) for a in (positive, ~positive) for b in (called, ~called))
    sensitivity, specificity = _ratio(tp, tp + fn), _ratio(tn, tn + fp)
    return {
        "accuracy": _ratio(tp + tn, len(positive)),
        "balanced_accuracy": None
        if sensitivity is None or specificity is None
        else (sensitivity + specificity) / 2,
        "sensitivity": sensitivity,
        "specificity": specificity,
        "precision": _ratio(tp, tp + fp),
        "f1": _ratio(2 * tp, 2 * tp + fp + fn),
        "mcc": _ratio(tp * tn - fp * fn, ((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)) ** 0.5),
        "auc": _auc(np.asarray(probability)[positive], np.asarray(probability)[~positive]),
        "positives": tp + fn,
        "negatives": tn + fp,
    }


def per_animal(truth: Floats, probability: Floats, animals: Sequence[str]) -> tuple[Floats, Floats]:
    """Truth and pooled probability for each animal. An id under both labels counts once for each."""
    _, ids = np.unique(np.asarray(animals), return_inverse=True)
    keys, members = np.unique(2 * ids + np.asarray(truth, int), return_inverse=True)
    return keys % 2, from_log_odds(np.bincount(members, log_odds(probability)) / np.bincount(members))


def score_table(title: str, levels: Mapping[str, Scores]) -> str:
    """The scores as aligned text, a column for each level."""
    width = max(8, *map(len, levels)) + 2
    lines = [f"{title:<20}" + "".join(f"{level:>{width}}" for level in levels)]
    for metric in METRICS:
        cells = ("-" if scores[metric] is None else f"{scores[metric]:.3f}" for scores in levels.values())
        name = metric.upper() if len(metric) <= 3 else metric.replace("_", " ")
        lines.append(f"  {name:<18}" + "".join(f"{cell:>{width}}" for cell in cells))
    counts = (int((scores["positives"] or 0) + (scores["negatives"] or 0)) for scores in levels.values())
    return "\n".join([*lines, f"  {'count':<18}" + "".join(f"{count:>{width}}" for count in counts)])


def _ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def _auc(positives: Floats, negatives: Floats) -> float | None:
    """The chance that a positive outranks a negative, a tie counting half."""
    ranked = np.sort(negatives)
    beaten = np.searchsorted(ranked, positives, "left") + np.searchsorted(ranked, positives, "right")
    return _ratio(float(beaten.sum()) / 2, len(positives) * len(negatives))
