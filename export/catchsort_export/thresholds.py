"""Calibrates a model and sets its thresholds, on animals that it was not fitted on."""

import math
from dataclasses import dataclass

import numpy as np

from catchsort.core.types import Floats, Task
from catchsort.model.prediction import Prediction, class_odds
from catchsort.model.scores.scoring import NO_LABEL
from catchsort.model.spec import CLUMP, OUTLIER, InputSpec, ModelSpec, QualitySpec
from catchsort.model.views.quality import measure_quality
from catchsort_export.cases import Cases
from catchsort_export.unseen import Unseen

DEFAULT_MISS_RATE = 0.05
PASSAGE_MARGIN = 1.64
"""A station's photos come from few lots, and may show one animal often. So their bound is a 95% one."""
SURE: dict[Task, float] = {"health": 0.6, "sex": 0.8}
"""However few animals would be missed, no label is sure below this probability."""
SURE_CLASS = 0.7
"""The same for the classes of a further task."""
GUARD_ALARMS = {CLUMP: 0.02, OUTLIER: 0.01}
"""The share of the model's own lone animals that each guard may doubt."""
LEAST_GUARD_LIMIT = 0.15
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
            f"animals, chosen at random, to set the threshold, "
            f"and the run has {self.sick}, which {supported}. "
            f"To sort, {choice}train with at least {self.more_needed} more sick animals."
        )


def sick_needed(miss_rate: float) -> int:
    return math.ceil(1 / miss_rate - 1e-9) - 1


def pass_threshold(sick: Floats, animals: Floats, miss_rate: float, margin: float = 0) -> float:
    """A new sick animal scores below this with a chance of at most `miss_rate`.

    This is conformal risk control (Angelopoulos et al., 2022). An animal's rows share its one vote, and the
    animal still to come counts as a miss. `margin` allows fewer misses, by so many standard deviations.
    """
    count = len(set(animals.tolist()))
    if (allowed := miss_rate * (count + 1) - 1 + 1e-9) < 0:
        return 0.0
    allowed = max(0, allowed - margin * math.sqrt(count * miss_rate * (1 - miss_rate)))
    order = np.argsort(sick)
    missed = np.cumsum(_shares(animals)[order])
    return float(sick[order][np.searchsorted(missed, allowed, "right")])


def fit_temperature(truth: Floats, probability: Floats, animals: Floats) -> float:
    """The likeliest temperature, held near 1 where there are few animals.

    All classes weigh alike, and so do animals, however many photos each has.
    """
    odds, shares = class_odds(probability), _shares(animals)
    weights = shares * shares.sum() / odds.shape[1] / np.bincount(truth, shares)[truth]
    against = odds - odds[np.arange(len(odds)), truth, None]

    def cost(temperature: float) -> float:
        return float(
            np.logaddexp.reduce(against / temperature, axis=1) @ weights + 2 * np.log(temperature) ** 2
        )

    return float(min(np.exp(np.linspace(-1, 2, 61)), key=cost))


def calibrate(spec: ModelSpec, unseen: Unseen, miss_rate: float) -> tuple[ModelSpec, Shortfall | None]:
    """The spec of a model that has no thresholds yet, with its temperatures, thresholds and limits."""
    raw, tasks, shortfall = Prediction.of(unseen.outputs, spec), {}, None
    for task, own in spec.tasks.items():
        truth = unseen.labels[task]
        known = unseen.plain & (truth != NO_LABEL)
        temperature = fit_temperature(truth[known], raw.probability[task][known], unseen.animals[known])
        tasks[task] = own.model_copy(update={"temperature": temperature})
    calibrated = raw.calibrated(spec.model_copy(update={"tasks": tasks}))
    for task, probability in calibrated.probability.items():
        truth = unseen.labels[task]
        known = truth != NO_LABEL
        high = SURE.get(task, SURE_CLASS)
        changes = {"low": 1 - high, "high": high}
        if task == "health":
            sick = unseen.fair & (truth == 1)
            margin = PASSAGE_MARGIN if _may_be_passages(spec, unseen) else 0
            low = pass_threshold(probability[sick], unseen.animals[sick], miss_rate, margin)
            changes["low"] = min(1 - high, low)
            if (count := len(set(unseen.animals[sick].tolist()))) < sick_needed(miss_rate):
                shortfall = Shortfall(miss_rate, count)
            else:
                changes["miss_rate"] = miss_rate
        if raw.novelty:
            usual = raw.novelty[task][~unseen.plain & (known if known.any() else True)]
            changes["novelty_limit"] = NOVELTY_MARGIN * float(np.quantile(usual, USUAL_SHARE))
        tasks[task] = tasks[task].model_copy(update=changes)
    limits = {
        name: max(LEAST_GUARD_LIMIT, float(np.quantile(values, 1 - GUARD_ALARMS[name])))
        for name, values in raw.guards.items()
    }
    return spec.model_copy(update={"tasks": tasks, "guard_limits": limits}), shortfall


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


def _may_be_passages(spec: ModelSpec, unseen: Unseen) -> bool:
    """Whether most photos have an id of their own, so that nothing says how many animals they show."""
    photos = np.unique(unseen.animals[unseen.plain], return_counts=True)[1]
    return spec.input.kind != "measurements" and 2 * np.sum(photos == 1) > photos.sum()


def _shares(animals: Floats) -> Floats:
    """Each row's share of its animal."""
    _, own, rows = np.unique(animals, return_inverse=True, return_counts=True)
    return np.asarray(1 / rows[own])
