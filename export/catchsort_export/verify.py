"""Compares a model with the float model that it came from."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from catchsort.core.types import Floats, Task
from catchsort.model.runtime import Model, log_odds
from catchsort_export.cases import NO_LABEL, Cases

LEAST_AGREEMENT = 0.99
MOST_ACCURACY_LOST = 0.01
TIMING_ROUNDS = 30
TIMING_SECONDS = 1.5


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
    """Varied views, with their labels and the float model's probabilities."""

    rows: Floats
    labels: dict[Task, Floats]
    expected: dict[Task, Floats]

    @classmethod
    def of(cls, source: Model, cases: Cases, count: int, seed: int) -> "Trial":
        rows, chosen = cases.varied(source.spec.input, count, seed)
        labels = {task: cases.labels[task][chosen] for task in source.spec.tasks}
        return cls(rows, labels, source.predict(rows).probability)

    def first(self, count: int) -> "Trial":
        labels, expected = (
            {task: column[:count] for task, column in part.items()} for part in (self.labels, self.expected)
        )
        return Trial(self.rows[:count], labels, expected)

    def labelled(self, task: Task, probability: dict[Task, Floats] | None = None) -> Floats:
        """A task's probabilities on the views that have its label: on the others, no answer is used."""
        values: Floats = (probability or self.expected)[task][self.labels[task] != NO_LABEL]
        return values

    def errors(self, model: Model) -> dict[Task, Floats]:
        """In log odds."""
        given = model.predict(self.rows).probability
        return {task: log_odds(self.labelled(task, given)) - log_odds(self.labelled(task)) for task in given}

    def compare(self, model: Model) -> dict[Task, Comparison]:
        given, comparisons = model.predict(self.rows).probability, {}
        for task, labels in self.labels.items():
            truth = labels[labels != NO_LABEL]
            if len(truth):
                before, after = self.labelled(task) >= 0.5, self.labelled(task, given) >= 0.5
                lost = [
                    np.mean(before[truth == c] == c) - np.mean(after[truth == c] == c)
                    for c in np.unique(truth)
                ]
                comparisons[task] = Comparison(
                    len(truth), float(np.mean(before == after)), float(np.mean(lost))
                )
        return comparisons


def milliseconds(models: Sequence[Model], rows: Floats) -> list[float]:
    """Each one-thread model's time for one view. Taking turns, in CPU time, shuts out other programs."""
    times: list[list[float]] = [[] for _ in models]
    deadline = time.perf_counter() + TIMING_SECONDS
    for turn in range(TIMING_ROUNDS):
        for model, taken in zip(models, times, strict=True):
            for _ in range(3):
                start = time.thread_time()
                model.predict(rows[turn % len(rows)][None])
                taken.append(time.thread_time() - start)
        if turn and time.perf_counter() > deadline:
            break
    return [1000 * float(np.quantile(taken, 0.25)) for taken in times]
