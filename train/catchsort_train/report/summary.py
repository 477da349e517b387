"""What a report says, as values that go unchanged into its JSON and its page."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.metrics import roc_curve

from catchsort.core.types import Task
from catchsort.model.prediction import likeliest
from catchsort.model.scores.metrics import Scores, score
from catchsort.model.scores.scoring import NO_LABEL
from catchsort_export.assessment import Assessment
from catchsort_export.thresholds import SURE
from catchsort_train.report.statistics import PairTest, Predictions, compare_pairs, intervals
from catchsort_train.runs.cost import Cost
from catchsort_train.runs.outcome import Outcome
from catchsort_train.study import Trial

WORST = 12
MISS_RATES = (0, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2)
AS_GOOD = 0.02
"""A faster recipe this close to the best, and not significantly worse, is the one to deploy."""


@dataclass(frozen=True)
class Level:
    """One task's scores per photo, per row or per animal."""

    scores: Scores
    intervals: dict[str, tuple[float, float] | None]
    confusion: list[list[int]]
    """Truth down, verdict across."""
    roc: tuple[list[float], list[float]] | None


@dataclass(frozen=True)
class Mistake:
    file: str
    line: str | None
    truth: str
    called: str
    probability: float
    """Of the wrong label."""


@dataclass(frozen=True)
class Trade:
    """The lanes at one pass threshold, judging by one photo as a belt may."""

    sick_passed: float
    healthy_passed: float
    checked: float
    """Of all."""


@dataclass(frozen=True)
class Result:
    levels: dict[str, Level]
    views: dict[str, Scores]
    as_published: Level | None
    mistakes: list[Mistake]
    trades: list[Trade]
    """For health: the fewest hand checks for each share of misses."""

    @property
    def headline(self) -> float:
        return self.levels["animal"].scores["balanced_accuracy"] or 0

    @property
    def interval(self) -> tuple[float, float]:
        return self.levels["animal"].intervals["balanced_accuracy"] or (0, 1)


@dataclass(frozen=True)
class TaskReport:
    labels: tuple[str, ...]
    recipes: dict[str, Result]
    """Best first."""
    tests: list[PairTest]
    recommended: str | None
    recommendation: str


@dataclass(frozen=True)
class Report:
    version: str
    seed: int
    options: dict[str, dict[str, Any]]
    """For each recipe, all the choices that it was trained with."""
    data: list[str]
    split: str
    notes: list[str]
    tasks: dict[Task, TaskReport]
    export: dict[str, Cost]
    unscored: dict[str, str]
    """Why each recipe that is missing could not be trained."""
    assessment: Assessment | None
    """For a single run: what it will do at the default miss rate."""


def summarise(task: Task, trials: Sequence[Trial]) -> TaskReport:
    results = {trial.recipe: _result(trial, task) for trial in trials}
    results = dict(sorted(results.items(), key=lambda item: -item[1].headline))
    predictions = {trial.recipe: _predictions(trial.outcome, task) for trial in trials}
    tests = compare_pairs({name: predictions[name] for name in results})
    costs = {trial.recipe: trial.cost for trial in trials}
    labels = trials[0].outcome.tasks[task].labels
    return TaskReport(labels, results, tests, *recommend(results, tests, costs, chance=1 / len(labels)))


def recommend(
    results: dict[str, Result], tests: Sequence[PairTest], costs: dict[str, Cost], chance: float
) -> tuple[str | None, str]:
    """The recipe to deploy, if any, and why. `results` has the best first."""
    best, top = next(iter(results.items()))
    low, high = top.interval
    figure = f"a balanced accuracy of {top.headline:.2f} per animal (95% interval {low:.2f} to {high:.2f})"
    if low <= chance:
        return (
            None,
            f"Do not deploy yet: {best} has {figure}, which could be chance. More animals would tell.",
        )
    if len(results) == 1:
        return best, f"{best} has {figure}."
    worse = {test.second for test in tests if test.first == best and test.significant}
    close = [
        name for name, own in results.items() if name not in worse and own.headline >= top.headline - AS_GOOD
    ]
    # Below a twentieth of a millisecond, speed is no reason to give up any accuracy.
    chosen = min(close, key=lambda name: max(costs[name].milliseconds, 0.05))
    advice = f"Deploy {best}: it scores highest, with {figure}."
    if chosen != best:
        advice = (
            f"Deploy {chosen}: at {results[chosen].headline:.2f} it is as good as {best}, "
            f"and takes {costs[chosen].milliseconds:.2g} ms rather than {costs[best].milliseconds:.2g}. "
            f"The highest score is {figure}."
        )
    if undecided := [name for name in results if name not in (*worse, best, chosen)]:
        advice += f" These animals are too few to show that {', '.join(undecided)} would do worse."
    return chosen, advice


def _predictions(outcome: Outcome, task: Task) -> Predictions:
    truth = outcome.truth(task)
    scored = truth != NO_LABEL
    return Predictions(truth[scored], outcome.probability[task][scored], outcome.groups[scored])


def _result(trial: Trial, task: Task) -> Result:
    outcome, single = trial.outcome, _predictions(trial.outcome, task)
    animals = np.array([sample.animal for sample in outcome.samples])[outcome.truth(task) != NO_LABEL]
    classes = len(outcome.tasks[task].labels)
    return Result(
        levels={outcome.item: _level(single, classes), "animal": _level(single.pooled(animals), classes)},
        views={name: scores for name, scores in outcome.scores[task].items() if name.startswith("view ")},
        as_published=_level(_predictions(trial.as_published, task), classes) if trial.as_published else None,
        trades=_trades(single) if task == "health" else [],
        mistakes=[
            Mistake(
                str(one.sample.path),
                one.sample.columns["line"] if outcome.item == "row" else None,
                one.label,
                one.suggested,
                one.probability,
            )
            for one in outcome.mistakes(task)[:WORST]
        ],
    )


def _trades(predictions: Predictions) -> list[Trade]:
    probability, sure = predictions.probability, SURE["health"]
    healthy, sick = (probability[predictions.truth == label] for label in (0, 1))
    if not (len(healthy) and len(sick)):
        return []
    lows = np.quantile(sick, MISS_RATES, method="lower").clip(max=1 - sure)
    shares = (
        (sick < low, healthy < low, (probability >= low) & (probability < sure)) for low in np.unique(lows)
    )
    return [Trade(*(round(float(share.mean()), 4) for share in own)) for own in shares]


def _level(predictions: Predictions, classes: int) -> Level:
    truth, probability = predictions.truth, predictions.probability
    confusion = np.bincount(classes * truth + likeliest(probability), minlength=classes**2).reshape(
        classes, classes
    )
    roc = None
    if probability.ndim == 1 and confusion.sum(axis=1).all():
        false, true, _ = roc_curve(truth, probability)
        roc = false.round(4).tolist(), true.round(4).tolist()
    return Level(score(truth, probability), intervals(predictions), confusion.tolist(), roc)
