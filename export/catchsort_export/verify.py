"""Compares a model with the float model that it came from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from catchsort.core.types import LABELS, Floats, Task
from catchsort.model.prediction import Prediction, class_odds, softmax
from catchsort.model.runtime import Model
from catchsort.model.scores.scoring import NO_LABEL
from catchsort.model.timing import seconds_each
from catchsort_export.cases import Cases, take
from catchsort_export.thresholds import SURE_CLASS
from catchsort_export.unseen import Unseen

LEAST_AGREEMENT = 0.99
MOST_ACCURACY_LOST = 0.01
MOST_ERRORS = 400


@dataclass(frozen=True)
class Comparison:
    views: int
    agreement: float
    accuracy_lost: float
    """Balanced, so that a rare class cannot be lost unnoticed."""

    @property
    def acceptable(self) -> bool:
        return self.agreement >= LEAST_AGREEMENT and self.accuracy_lost <= MOST_ACCURACY_LOST


@dataclass(frozen=True)
class Trial:
    """Varied views, with their labels and the float model's outputs."""

    rows: Floats
    labels: dict[Task, Floats]
    expected: dict[str, Floats]
    unseen_odds: dict[Task, Floats]
    """Of new animals, where the views are of fitted ones: those lie too far from the boundary to turn."""

    @classmethod
    def of(cls, source: Model, cases: Cases, count: int, seed: int, unseen: Unseen | None = None) -> "Trial":
        rows, chosen = cases.varied(source.spec.input, count, seed)
        labels = {task: cases.labels[task][chosen] for task in source.spec.tasks}
        probability = Prediction.of(unseen.outputs, source.spec).probability if unseen else {}
        odds = {
            task: class_odds(values[known])
            for task, values in probability.items()
            if unseen and (known := unseen.labels[task] != NO_LABEL).any()
        }
        return cls(rows, labels, source.outputs(rows), odds)

    def first(self, count: int) -> "Trial":
        own = np.arange(min(count, len(self.rows)))
        return replace(
            self, rows=self.rows[own], labels=take(self.labels, own), expected=take(self.expected, own)
        )

    def errors(self, model: Model) -> dict[Task, Floats]:
        """In each class's log odds."""
        before, after = self._odds(model, self.expected), self._odds(model, model.outputs(self.rows))
        errors = {task: after[task] - before[task] for task in before}
        return {task: error - error.mean(axis=1, keepdims=True) for task, error in errors.items()}

    def risk(self, task: Task, errors: Floats, odds: Floats) -> float:
        """The share of verdicts that would turn. Every error on every view is steadier than a count."""
        odds = self.unseen_odds.get(task, odds)
        return float(np.mean([_turned(task, odds, odds + error) for error in errors[:MOST_ERRORS]]))

    def expected_odds(self, model: Model) -> dict[Task, Floats]:
        return self._odds(model, self.expected)

    def compare(self, model: Model) -> dict[Task, Comparison]:
        given, comparisons = self._odds(model, model.outputs(self.rows)), {}
        for task, before in self.expected_odds(model).items():
            truth, after = self.labels[task][self.labels[task] != NO_LABEL], given[task]
            if len(truth):
                lost = (before.argmax(axis=1) == truth).astype(int) - (after.argmax(axis=1) == truth)
                turned = _turned(task, before, after)
                if task in self.unseen_odds:
                    turned = max(turned, self.risk(task, after - before, before))
                balanced = np.mean([lost[truth == label].mean() for label in np.unique(truth)])
                comparisons[task] = Comparison(len(truth), 1 - turned, float(balanced))
        return comparisons

    def _odds(self, model: Model, outputs: dict[str, Floats]) -> dict[Task, Floats]:
        """On the views that have each task's label: on the others, no answer is used."""
        probability = Prediction.of(outputs, model.spec).probability
        return {
            task: class_odds(values[self.labels[task] != NO_LABEL]) for task, values in probability.items()
        }


def milliseconds(models: Sequence[Model], rows: Floats) -> list[float]:
    """Each one-thread model's time for one view."""
    return [1000 * taken for taken in seconds_each([partial(model.predict, rows[:1]) for model in models])]


def _turned(task: Task, before: Floats, after: Floats) -> float:
    turned = before.argmax(axis=1) != after.argmax(axis=1)
    if task not in LABELS:  # which unlikely class leads makes no difference: both are published as unknown
        turned[turned] = np.maximum(softmax(before[turned]), softmax(after[turned])).max(axis=1) >= SURE_CLASS
    return float(turned.mean())
