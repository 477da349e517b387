"""What a report says, as values that go unchanged into its JSON and its page."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import roc_curve

from catchsort.core.types import LABELS, Task
from catchsort.model.metrics import Scores, per_animal, score
from catchsort.model.scoring import shows
from catchsort_export.thresholds import SURE
from catchsort_train.cost import Cost
from catchsort_train.pipeline import Outcome
from catchsort_train.report.statistics import PairTest, Predictions, compare_pairs, intervals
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
    labels: tuple[str, str]
    recipes: dict[str, Result]
    """Best first."""
    tests: list[PairTest]
    recommended: str | None
    recommendation: str


@dataclass(frozen=True)
class Report:
    data: list[str]
    split: str
    notes: list[str]
    tasks: dict[Task, TaskReport]
    export: dict[str, Cost]
    unscored: dict[str, str]
    """Why each recipe that is missing could not be trained."""


def summarise(task: Task, trials: Sequence[Trial]) -> TaskReport:
    results = {trial.recipe: _result(trial, task) for trial in trials}
    results = dict(sorted(results.items(), key=lambda item: -item[1].headline))
    predictions = {trial.recipe: _predictions(trial.outcome, task) for trial in trials}
    tests = compare_pairs({name: predictions[name] for name in results})
    costs = {trial.recipe: trial.cost for trial in trials}
    return TaskReport(LABELS[task], results, tests, *recommend(results, tests, costs))


def recommend(
    results: dict[str, Result], tests: Sequence[PairTest], costs: dict[str, Cost]
) -> tuple[str | None, str]:
    """The recipe to deploy, if any, and why. `results` has the best first."""
    best, top = next(iter(results.items()))
    low, high = top.interval
    figure = f"a balanced accuracy of {top.headline:.2f} per animal (95% interval {low:.2f} to {high:.2f})"
    if low <= 0.5:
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


def _scored(outcome: Outcome, task: Task) -> list[int]:
    shown_in = outcome.sex_views if task == "sex" else ()
    return [
        index
        for index, sample in enumerate(outcome.samples)
        if task in sample.labels and shows(sample, shown_in)
    ]


def _predictions(outcome: Outcome, task: Task) -> Predictions:
    scored = _scored(outcome, task)
    truth = np.array([outcome.samples[index].labels[task] for index in scored], int)
    return Predictions(truth, outcome.probability[task][scored], outcome.groups[scored])


def _result(trial: Trial, task: Task) -> Result:
    outcome, single = trial.outcome, _predictions(trial.outcome, task)
    samples = [outcome.samples[index] for index in _scored(outcome, task)]
    animals = [sample.animal for sample in samples]
    ids = np.unique(np.array(animals, str), return_inverse=True)[1]
    first = np.unique(2 * ids + single.truth, return_index=True)[1]
    pooled = Predictions(*per_animal(single.truth, single.probability, animals), single.units[first])
    wrongness = np.abs(single.probability - single.truth)
    worst = [index for index in np.argsort(-wrongness)[:WORST] if not single.right[index]]
    return Result(
        levels={outcome.item: _level(single), "animal": _level(pooled)},
        views={name: scores for name, scores in outcome.scores[task].items() if name.startswith("view ")},
        as_published=_level(_predictions(trial.as_published, task)) if trial.as_published else None,
        trades=_trades(single) if task == "health" else [],
        mistakes=[
            Mistake(
                str(samples[index].path),
                samples[index].columns["line"] if outcome.item == "row" else None,
                LABELS[task][single.truth[index]],
                round(float(wrongness[index]), 4),
            )
            for index in worst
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


def _level(predictions: Predictions) -> Level:
    confusion = np.bincount(2 * predictions.truth + (predictions.probability >= 0.5), minlength=4).reshape(
        2, 2
    )
    roc = None
    if confusion.sum(axis=1).all():
        false, true, _ = roc_curve(predictions.truth, predictions.probability)
        roc = false.round(4).tolist(), true.round(4).tolist()
    return Level(
        score(predictions.truth, predictions.probability), intervals(predictions), confusion.tolist(), roc
    )
