"""Scores for a task, in numpy alone so that a station can evaluate a model too."""

from collections.abc import Mapping, Sequence

import numpy as np

from catchsort.core.types import Floats
from catchsort.model.prediction import class_odds, from_class_odds, likeliest

METRICS = ("accuracy", "balanced_accuracy", "sensitivity", "specificity", "precision", "f1", "mcc", "auc")
Scores = dict[str, float | None]


def score(truth: Floats, probability: Floats) -> Scores:
    """`METRICS` and the size of each class. A score that the data leaves undefined is None.

    A further task has the two accuracies and a `count`.
    """
    if np.ndim(probability) == 2:
        right = likeliest(probability) == truth
        shares = [float(right[truth == label].mean()) for label in np.unique(truth)]
        return dict.fromkeys(METRICS) | {
            "accuracy": _ratio(int(right.sum()), len(right)),
            "balanced_accuracy": sum(shares) / len(shares) if len(shares) > 1 else None,
            "count": len(right),
        }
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


def count_of(scores: Scores) -> int:
    return int(sum(scores.get(name) or 0 for name in ("count", "positives", "negatives")))


def animal_rows(truth: Floats, animals: Sequence[str] | Floats) -> tuple[Floats, Floats]:
    """Each animal's first row, and each row's animal. An id under two labels counts once for each."""
    keys = np.column_stack([np.unique(np.asarray(animals), return_inverse=True)[1], np.asarray(truth, int)])
    _, first, members = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    return first, members.ravel()


def per_animal(truth: Floats, probability: Floats, animals: Sequence[str] | Floats) -> tuple[Floats, Floats]:
    """Truth and pooled probability for each animal."""
    (first, members), odds = animal_rows(truth, animals), class_odds(probability)
    total = np.zeros((len(first), odds.shape[1]))
    np.add.at(total, members, odds)
    return truth[first], from_class_odds(total / np.bincount(members)[:, None], like=probability)


def score_table(title: str, levels: Mapping[str, Scores]) -> str:
    """The scores as aligned text, a column for each level."""
    width = max(8, *map(len, levels)) + 2
    lines = [f"{title:<20}" + "".join(f"{level:>{width}}" for level in levels)]
    for metric in METRICS:
        if all(scores[metric] is None for scores in levels.values()):
            continue
        cells = ("-" if scores[metric] is None else f"{scores[metric]:.3f}" for scores in levels.values())
        name = metric.upper() if len(metric) <= 3 else metric.replace("_", " ")
        lines.append(f"  {name:<18}" + "".join(f"{cell:>{width}}" for cell in cells))
    counts = map(count_of, levels.values())
    return "\n".join([*lines, f"  {'count':<18}" + "".join(f"{count:>{width}}" for count in counts)])


def _ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def _auc(positives: Floats, negatives: Floats) -> float | None:
    """The chance that a positive outranks a negative, a tie counting half."""
    ranked = np.sort(negatives)
    beaten = np.searchsorted(ranked, positives, "left") + np.searchsorted(ranked, positives, "right")
    return _ratio(float(beaten.sum()) / 2, len(positives) * len(negatives))
