"""How a recipe did on animals that it was not fitted on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from catchsort.core.types import Floats, Task
from catchsort.data.samples import Sample
from catchsort.data.tables import write_table
from catchsort.model.prediction import class_odds, likeliest, softmax
from catchsort.model.scores.metrics import Scores
from catchsort.model.scores.scoring import NO_LABEL, score_levels
from catchsort.model.spec import TaskSpec
from catchsort_train.data.prepared import Prepared
from catchsort_train.data.tasks import for_scoring, visible_labels

SUSPECT_FROM = 0.8


@dataclass(frozen=True)
class Suspect:
    """A label that a model, which never saw this animal, disagrees with."""

    sample: Sample
    task: Task
    label: str
    suggested: str
    probability: float


@dataclass(frozen=True)
class Outcome:
    item: str
    tasks: dict[Task, TaskSpec]
    samples: list[Sample]
    groups: Floats
    probability: dict[Task, Floats]
    """The float model's, before any temperature."""

    @classmethod
    def of(cls, data: Prepared, scored: Floats, probability: dict[Task, Floats]) -> "Outcome":
        samples = [for_scoring(data.samples[index]) for index in scored]
        return cls(data.item, data.spec.tasks, samples, data.groups[scored], probability)

    @cached_property
    def scores(self) -> dict[Task, dict[str, Scores]]:
        return {
            task: score_levels(self.samples, task, spec, self.probability[task], self.item)
            for task, spec in self.tasks.items()
        }

    def truth(self, task: Task) -> Floats:
        """Each item's label, where it has one that can be seen."""
        return visible_labels(self.samples, task, self.tasks[task].labels, self.tasks[task].shown_in)

    def mistakes(self, task: Task) -> list[Suspect]:
        """The surest first."""
        truth, classes, called = self.truth(task), self.tasks[task].labels, likeliest(self.probability[task])
        sureness = softmax(class_odds(self.probability[task])).max(axis=1)
        wrong = np.flatnonzero((truth != NO_LABEL) & (called != truth))
        return [
            Suspect(
                self.samples[at], task, classes[truth[at]], classes[called[at]], round(float(sureness[at]), 4)
            )
            for at in wrong[np.argsort(-sureness[wrong])]
        ]

    def write_predictions(self, path: Path) -> None:
        """For a further task, `<task>_p` is the probability of the class in `<task>_called`."""
        columns: dict[str, Sequence[object]] = {
            task: [sample.class_of(task) or "" for sample in self.samples] for task in self.tasks
        }
        for task, probability in self.probability.items():
            if probability.ndim == 2:
                columns[f"{task}_called"] = [
                    self.tasks[task].labels[label] for label in likeliest(probability)
                ]
                probability = probability.max(axis=1)
            columns[f"{task}_p"] = probability.astype(float).round(5).tolist()
        rows = (
            [*self._place(sample), sample.animal, *cells]
            for sample, *cells in zip(self.samples, *columns.values(), strict=True)
        )
        write_table(path, [*self._place_names, "animal", *columns], rows)

    def write_suspects(self, path: Path) -> None:
        """The labels that are most likely wrong, worst first."""
        suspects = [
            one for task in self.tasks for one in self.mistakes(task) if one.probability >= SUSPECT_FROM
        ]
        rows = (
            [*self._place(one.sample), one.task, one.label, one.suggested, one.probability]
            for one in sorted(suspects, key=lambda one: -one.probability)
        )
        write_table(path, [*self._place_names, "task", "label", "suggested", "p"], rows)

    @property
    def _place_names(self) -> list[str]:
        return ["file", "line"] if self.item == "row" else ["file"]

    def _place(self, sample: Sample) -> list[object]:
        return [sample.path, *(sample.columns[name] for name in self._place_names[1:])]


def pool(outcomes: Sequence[Outcome]) -> Outcome:
    """Several folds as one."""
    return replace(
        outcomes[0],
        samples=[sample for outcome in outcomes for sample in outcome.samples],
        groups=np.concatenate([outcome.groups for outcome in outcomes]),
        probability={
            task: np.concatenate([outcome.probability[task] for outcome in outcomes])
            for task in outcomes[0].tasks
        },
    )
