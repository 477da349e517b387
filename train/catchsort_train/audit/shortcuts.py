"""Finds labels that can be told without looking at the animal."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.model_selection import StratifiedGroupKFold, cross_val_predict

from catchsort.core.types import Floats
from catchsort_train.audit.fingerprints import Fingerprint

FOLDS = 5
MIN_GAIN = 0.2
"""The share of the way from chance to perfect that makes a shortcut: 0.60 for two classes."""
ADVICE = {
    "background": "Photograph every class on the same background, in the same light.",
    "size": "The classes come from different sources or were processed differently: collect them alike.",
}


@dataclass(frozen=True)
class Shortcut:
    kind: str
    """`background` (the colour of the photo's edge) or `size` (its width and height)."""
    task: str
    balanced_accuracy: float
    """Of that cue alone, on animals and copies that the probe was not fitted on."""
    chance: float
    advice: str


def find_shortcuts(
    task: str, prints: Sequence[Fingerprint], labels: Sequence[str], groups: Sequence[int]
) -> Iterator[Shortcut]:
    names, classes = np.unique(labels, return_inverse=True)
    units = np.asarray(groups)
    usable = np.array([len(set(units[classes == label])) >= FOLDS for label in range(len(names))])
    if usable.sum() < 2:
        return
    kept, chance = usable[classes], 1 / int(usable.sum())
    cues = {
        "background": np.array([photo.border for photo in prints]),
        "size": np.array([(*photo.size, photo.size[0] / photo.size[1]) for photo in prints]),
    }
    for kind, cue in cues.items():
        score, error = _probe(cue[kept], classes[kept], units[kept])
        if score >= chance + MIN_GAIN * (1 - chance) and score - 2.33 * error > chance:
            yield Shortcut(kind, task, round(score, 3), round(chance, 3), ADVICE[kind])


def _probe(cue: Floats, classes: Floats, units: Floats) -> tuple[float, float]:
    """Cross-validated balanced accuracy, and its standard error over units."""
    if not np.ptp(cue, axis=0).any():
        return 0, 0
    forest = ExtraTreesClassifier(40, min_samples_leaf=5, class_weight="balanced", random_state=0)
    folds = StratifiedGroupKFold(FOLDS, shuffle=True, random_state=0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about rare classes
        right = cross_val_predict(forest, cue, classes, groups=units, cv=folds) == classes
    recalls, variance = [], 0.0
    for label in np.unique(classes):
        own = classes == label
        recalls.append(right[own].mean())
        variance += float(np.sum((np.bincount(units[own], right[own] - recalls[-1]) / own.sum()) ** 2))
    return float(np.mean(recalls)), variance**0.5 / len(recalls)
