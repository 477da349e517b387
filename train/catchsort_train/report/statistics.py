"""Confidence intervals and significance tests. The unit is the animal, whose photos are not independent."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import stats

from catchsort.core.types import Floats
from catchsort.model.prediction import likeliest
from catchsort.model.scores.metrics import METRICS, animal_rows, per_animal, score

RESAMPLES = 1000
SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Predictions:
    """One task's labelled photos or animals."""

    truth: Floats
    probability: Floats
    units: Floats
    """One number for all that depend on each other: an animal's photos, or copies of one photo."""

    def pooled(self, animals: Floats | None = None) -> "Predictions":
        """One prediction for each label of each unit, or of each of these animals."""
        animals = self.units if animals is None else animals
        first = animal_rows(self.truth, animals)[0]
        return Predictions(*per_animal(self.truth, self.probability, animals), self.units[first])

    @property
    def right(self) -> Floats:
        return np.asarray(likeliest(self.probability) == self.truth)


@dataclass(frozen=True)
class PairTest:
    first: str
    second: str
    only_first: int
    """Animals that the first recipe alone got right."""
    only_second: int
    mcnemar_p: float
    wilcoxon_p: float
    mcnemar_holm: float
    """Corrected for the number of pairs."""
    wilcoxon_holm: float

    @property
    def significant(self) -> bool:
        return min(self.mcnemar_holm, self.wilcoxon_holm) < SIGNIFICANCE


def intervals(predictions: Predictions) -> dict[str, tuple[float, float] | None]:
    """95% bootstrap intervals for every metric.

    On average half an animal of each kind (right and wrong, of each class) joins each resample, as in
    Jeffreys' interval. Without them, four animals out of four would give an interval of 1 to 1.
    """
    point = score(predictions.truth, predictions.probability)
    known, units = np.unique(predictions.units, return_inverse=True)
    if not len(known):
        return dict.fromkeys(METRICS)
    size = round(len(units) / len(known))
    kinds, calls = _kinds_of_animal(predictions.probability)
    truth = np.append(predictions.truth, np.repeat(kinds, size))
    probability = np.concatenate([predictions.probability, np.repeat(calls, size, axis=0)])
    units = np.append(units, np.repeat(len(known) + np.arange(len(kinds)), size))
    rng = np.random.default_rng(0)
    drawn = []
    for _ in range(RESAMPLES):
        times = np.bincount(rng.integers(len(known), size=len(known)), minlength=len(known))
        chosen = np.repeat(
            np.arange(len(units)), np.append(times, rng.poisson(2 / len(kinds), len(kinds)))[units]
        )
        drawn.append(score(truth[chosen], probability[chosen]))
    found: dict[str, tuple[float, float] | None] = dict.fromkeys(METRICS)
    for metric in METRICS:
        if (value := point[metric]) is not None:
            values = [own for scores in drawn if (own := scores[metric]) is not None]
            low, high = np.quantile(values, [0.025, 0.975])
            found[metric] = min(float(low), value), max(float(high), value)
    return found


def _kinds_of_animal(like: Floats) -> tuple[Floats, Floats]:
    """Truth and probability of one animal of each class that is called rightly, and one that is not."""
    classes = like.shape[1] if like.ndim == 2 else 2
    truth = np.repeat(np.arange(classes), 2)
    called = (truth + np.arange(2 * classes) % 2) % classes
    return truth, np.eye(classes)[called] if like.ndim == 2 else called.astype(float)


def mcnemar(only_first: int, only_second: int) -> float:
    """The exact test, which holds for few animals too."""
    return (
        float(stats.binomtest(only_first, only_first + only_second).pvalue) if only_first + only_second else 1
    )


def wilcoxon(first: Floats, second: Floats) -> float:
    differences = np.round(first - second, 9)
    return float(stats.wilcoxon(differences[differences != 0]).pvalue) if differences.any() else 1


def holm(values: Sequence[float]) -> list[float]:
    """p-values corrected so that the chance of any false finding stays below the level."""
    order = np.argsort(values)
    corrected = np.maximum.accumulate(np.asarray(values)[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return [float(value) for value in corrected[np.argsort(order)]]


def compare_pairs(recipes: Mapping[str, Predictions]) -> list[PairTest]:
    """McNemar's test on each animal's verdict, and Wilcoxon's on the share of its photos judged right."""
    verdicts = {name: own.pooled().right for name, own in recipes.items()}
    shares = {}
    for name, own in recipes.items():
        members = np.unique(own.units, return_inverse=True)[1]
        shares[name] = np.bincount(members, own.right) / np.bincount(members)
    pairs = list(combinations(recipes, 2))
    counts = [
        (int((verdicts[a] & ~verdicts[b]).sum()), int((verdicts[b] & ~verdicts[a]).sum())) for a, b in pairs
    ]
    by_verdict = [mcnemar(*count) for count in counts]
    by_share = [wilcoxon(shares[a], shares[b]) for a, b in pairs]
    columns = zip(pairs, counts, by_verdict, by_share, holm(by_verdict), holm(by_share), strict=True)
    return [PairTest(*pair, *count, *values) for pair, count, *values in columns]
