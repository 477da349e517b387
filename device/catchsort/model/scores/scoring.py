"""Scores predictions against a data set's labels."""

from collections.abc import Sequence

import numpy as np

from catchsort.core.types import Floats, Task
from catchsort.core.verdict import Verdict
from catchsort.data.samples import Sample
from catchsort.model.calls import ClassCall
from catchsort.model.scores.metrics import Scores, per_animal, score
from catchsort.model.spec import TaskSpec

NO_LABEL = -1
MOST_VALUES = 12
"""A column with more is an id or a measurement, rather than a set of classes."""


def view_name(sample: Sample) -> str:
    return sample.columns.get("view", "").lower()


def shows(sample: Sample, shown_in: Sequence[str]) -> bool:
    """Whether the photo's view is one of those that show a task. A photo that names no view is taken to."""
    return not shown_in or view_name(sample) in ("", *shown_in)


def label_numbers(samples: Sequence[Sample], task: Task, classes: Sequence[str]) -> Floats:
    """Each sample's place among the classes, or `NO_LABEL`."""
    numbers: dict[str | None, int] = {name: number for number, name in enumerate(classes)}
    return np.array([numbers.get(sample.class_of(task), NO_LABEL) for sample in samples], int)


def class_columns(samples: Sequence[Sample]) -> dict[str, Floats]:
    """The further columns that divide the samples into a few classes, with "" for an empty cell."""
    names = sorted({name for sample in samples for name in sample.columns} - {"line", "by_lot", "chosen"})
    columns = {name: [sample.columns.get(name, "") for sample in samples] for name in names}
    return {name: np.array(own) for name, own in columns.items() if 2 <= len(set(own) - {""}) <= MOST_VALUES}


def probabilities(verdicts: Sequence[Verdict], task: Task) -> Floats:
    """A task's probabilities, in the form that `Prediction` has them."""
    calls = (verdict[task] for verdict in verdicts)
    return np.array(
        [call.probabilities if isinstance(call, ClassCall) else call.probability for call in calls]
    )


def score_levels(
    samples: Sequence[Sample], task: Task, spec: TaskSpec, probability: Floats, item: str = "photo"
) -> dict[str, Scores]:
    """Scores per `item` and per `animal` on the photos that show the task, then for each view apart."""
    truth = label_numbers(samples, task, spec.labels)
    animals = np.array([sample.animal for sample in samples])
    views = np.array([view_name(sample) for sample in samples])
    scored = (truth >= 0) & [shows(sample, spec.shown_in) for sample in samples]
    levels = {
        item: score(truth[scored], probability[scored]),
        "animal": score(*per_animal(truth[scored], probability[scored], animals[scored])),
    }
    for view in sorted(set(views[truth >= 0]) - {""}):
        chosen = (truth >= 0) & (views == view)
        levels[f"view {view}"] = score(truth[chosen], probability[chosen])
    return levels


def called_right(
    verdicts: Sequence[Verdict], task: Task, labels: Floats, classes: Sequence[str]
) -> dict[str, int]:
    """Of the labelled, how many were published with the right class, a wrong one, or as unknown."""
    counts = {"right": 0, "wrong": 0, "unknown": 0}
    for verdict, label in zip(verdicts, labels.tolist(), strict=True):
        if label != NO_LABEL:
            called = verdict[task].label
            counts[
                "unknown" if called not in classes else "right" if called == classes[label] else "wrong"
            ] += 1
    return counts
