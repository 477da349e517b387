"""Calibrates a model and sets its thresholds, on animals that it was neither fitted nor scored on."""

import math
from dataclasses import dataclass

import numpy as np

from catchsort.core.types import Floats, Task
from catchsort.model.quality import measure_quality
from catchsort.model.runtime import Model, from_log_odds, log_odds
from catchsort.model.spec import InputSpec, QualitySpec, TaskSpec
from catchsort_export.cases import NO_LABEL, Cases

DEFAULT_MISS_RATE = 0.05
SURE: dict[Task, float] = {"health": 0.6, "sex": 0.8}
"""However few animals would be missed, no label is sure below this probability."""
USUAL_SHARE, NOVELTY_MARGIN = 0.97, 1.1
"""The limit lies this far beyond most of the model's own views: a few dozen animals miss the rarer kinds."""
QUALITY_VIEWS = 400


@dataclass(frozen=True)
class Shortfall:
    """There are too few sick animals to bound the miss rate that was asked for."""

    asked: float
    sick: int

    @property
    def supported(self) -> float | None:
        return math.ceil(1000 / (self.sick + 1)) / 1000 if self.sick else None

    @property
    def more_needed(self) -> int:
        return sick_needed(self.asked) - self.sick

    def __str__(self) -> str:
        choice = f"export again with --miss-rate {self.supported}, or " if self.supported else ""
        supported = f"supports {self.supported:.1%}" if self.supported else "supports no rate"
        return (
            f"NOTHING WILL PASS: a miss rate of {self.asked:.1%} takes {sick_needed(self.asked)} sick "
            f"animals set aside for thresholds, and the run has {self.sick}, which {supported}. "
            f"To sort, {choice}train with enough sick animals to set {self.more_needed} more aside."
        )


def sick_needed(miss_rate: float) -> int:
    return math.ceil(1 / miss_rate - 1e-9) - 1


def pass_threshold(sick: Floats, miss_rate: float) -> float:
    """Split conformal: a new sick animal scores below this with a chance of at most `miss_rate`."""
    rank = math.floor(miss_rate * (len(sick) + 1) + 1e-9)
    return float(np.sort(sick)[rank - 1]) if rank else 0.0


def fit_temperature(truth: Floats, probability: Floats, animals: Floats) -> float:
    """The likeliest temperature, held near 1 where there are few animals.

    Both classes weigh alike, and so do animals, however many photos each has.
    """
    temperatures = np.exp(np.linspace(-1, 2, 61))
    signed = (2 * truth - 1) * log_odds(probability)
    _, own, photos = np.unique(animals, return_inverse=True, return_counts=True)
    shares = 1 / photos[own]
    weights = shares * len(photos) / 2 / np.bincount(truth, shares, minlength=2)[truth]
    cost = np.logaddexp(0, -signed / temperatures[:, None]) @ weights + 2 * np.log(temperatures) ** 2
    return float(temperatures[cost.argmin()])


def calibrate(
    model: Model, aside: Cases, fitted: Cases, miss_rate: float, views: int
) -> tuple[dict[Task, TaskSpec], Shortfall | None]:
    """The tasks of a model that has no thresholds yet, with temperatures, thresholds and novelty limits."""
    tasks, shortfall = {}, None
    probabilities = model.predict(aside.rows(model.spec.input)).probability if len(aside) else {}
    limits = _novelty_limits(model, aside, fitted, views // 4)
    for task, spec in model.spec.tasks.items():
        truth, probability = aside.labels[task], probabilities.get(task, np.empty(0))
        known = truth != NO_LABEL
        temperature = fit_temperature(truth[known], probability[known], np.array(aside.animals)[known])
        changes = {"temperature": temperature, "low": 1 - SURE[task], "high": SURE[task]}
        if task == "health":
            chosen = aside.one_per_animal(task)
            sick = from_log_odds(log_odds(probability[chosen[truth[chosen] == 1]]) / temperature)
            if len(sick) < sick_needed(miss_rate):
                shortfall, changes["low"] = Shortfall(miss_rate, len(sick)), 0
            else:
                changes |= {
                    "low": min(changes["low"], pass_threshold(sick, miss_rate)),
                    "miss_rate": miss_rate,
                }
        tasks[task] = spec.model_copy(update={**changes, "novelty_limit": limits.get(task)})
    return tasks, shortfall


def quality_limits(fitted: Cases, spec: InputSpec) -> QualitySpec:
    """Limits well beyond the poorest views that training showed the model."""
    if spec.kind != "pixels" or isinstance(fitted.items, np.ndarray):
        return QualitySpec()
    rows, chosen = fitted.varied(spec, QUALITY_VIEWS, seed=2)
    measured = [measure_quality(fitted.items[index], row) for index, row in zip(chosen, rows, strict=True)]
    small = np.quantile([quality.size for quality in measured], 0.05)
    return QualitySpec(
        least_size=float(min(0.5 * small, 0.17 * (spec.width * spec.height) ** 0.5)),
        least_sharpness=float(0.7 * np.quantile([quality.sharpness for quality in measured], 0.02)),
        most_glare=float(min(1, 0.2 + np.quantile([quality.glare for quality in measured], 0.95))),
    )


def _novelty_limits(model: Model, aside: Cases, fitted: Cases, views: int) -> dict[Task, float]:
    limits = {}
    for task in model.spec.tasks if model.knows_novelty else ():
        cases = aside if np.any(aside.labels[task] != NO_LABEL) else fitted
        own = cases.subset(np.flatnonzero(cases.labels[task] != NO_LABEL))
        rows, _ = own.varied(model.spec.input, min(views, 20 * len(own)), seed=1)
        limits[task] = NOVELTY_MARGIN * float(np.quantile(model.predict(rows).novelty[task], USUAL_SHARE))
    return limits
