"""A data set made ready for one recipe, and what a recipe does with it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Protocol

import numpy as np
import onnx

from catchsort.core.errors import DataError
from catchsort.core.system.threads import usable_cores
from catchsort.core.types import Floats, Task
from catchsort.data.datasets import write_dataset
from catchsort.data.samples import Sample
from catchsort.data.tables import write_table
from catchsort.model.runtime import Model
from catchsort.model.scores.scoring import NO_LABEL
from catchsort.model.spec import InputSpec, ModelSpec, TaskSpec
from catchsort_export.cases import Cases
from catchsort_export.stamp import stamp
from catchsort_train.cache import fingerprint
from catchsort_train.data.splits import Split, fold_numbers, is_random, split_groups
from catchsort_train.data.tasks import Tasks, for_scoring, only_sick
from catchsort_train.options import FitOptions

LOOKS = 3
"""Of each unseen animal: as it was photographed, and twice as other belts might show it."""


@dataclass(frozen=True, kw_only=True)
class Prepared:
    """Photos or rows, with a case for each sample."""

    recipe: str
    input: InputSpec
    samples: list[Sample]
    cases: Cases
    """Its labels are those that can be seen, and its animals are the groups."""
    tasks: Tasks
    groups: Floats
    """Items with one number stay on one side of any split."""
    alike: Floats | None = None
    """Coarser groups for the folds, which also join photos that may show one animal."""
    aids: Tasks = field(default_factory=dict)
    """Further columns that a network may learn as well, only to get better at health."""
    sex_views: tuple[str, ...] = ()
    notes: Sequence[str] = ()
    cross_fitted: bool = False
    """Thresholds come from folds, so no animals are set aside for them."""
    demo: bool = False

    @property
    def item(self) -> str:
        return "row" if self.input.kind == "measurements" else "photo"

    @property
    def labels(self) -> dict[Task, Floats]:
        return {task: self.cases.labels[task] for task in self.tasks}

    @property
    def spec(self) -> ModelSpec:
        """Without thresholds."""
        tasks = {
            task: TaskSpec(
                labels=classes,
                low=0,
                shown_in=self.sex_views if task == "sex" else (),
                only_sick=only_sick(self.labels, task, classes),
            )
            for task, classes in self.tasks.items()
        }
        return ModelSpec(recipe=self.recipe, input=self.input, tasks=tasks, demo=self.demo)

    @cached_property
    def digest(self) -> str:
        """Changes with any item or label."""
        items = self.cases.items
        seen = [items] if isinstance(items, np.ndarray) else [view.image[::4, ::4] for view in items]
        given = [sorted(sample.labels.items()) for sample in self.samples]
        return fingerprint(self.tasks, self.aids, given, self.groups, *self.cases.labels.values(), *seen)

    @cached_property
    def random(self) -> Floats:
        """Which items are a fair draw from the belt."""
        return np.array([is_random(sample) for sample in self.samples])

    @cached_property
    def scorable(self) -> Cases:
        """The cases, with only the labels that may score a model or set its thresholds."""
        samples = list(map(for_scoring, self.samples))
        labels = {
            task: np.where([sample.class_of(task) is None for sample in samples], NO_LABEL, values)
            for task, values in self.cases.labels.items()
        }
        return replace(self.cases, labels=labels)

    def folds(self, seed: int) -> Floats:
        folds = fold_numbers(self.groups if self.alike is None else self.alike, self.labels, seed)
        if folds.max() < 0:
            raise DataError(
                "nothing can be held back for a score: training needs at least two animals of each class, "
                "or two lots of each if whole lots were labelled"
            )
        return folds

    def split(self, held_back: Floats, seed: int) -> Split:
        may_set_thresholds = self.random & (not self.cross_fitted)
        split = split_groups(
            self.groups, self.labels, held_back, seed=seed, may_set_thresholds=may_set_thresholds
        )
        self.require_classes(split.fit)
        return split

    def require_classes(self, chosen: Floats) -> None:
        for task, values in self.labels.items():
            missing = [name for label, name in enumerate(self.tasks[task]) if label not in values[chosen]]
            # A network can learn a task's other classes, and its other tasks, while one is held back.
            if missing and (self.item == "row" or not self.cross_fitted or task == "health"):
                raise DataError(f"no {missing[0]} animal is left to learn from")

    def write(self, chosen: Floats, path: Path) -> None:
        """These items as a data set of their own."""
        samples = [self.samples[index] for index in chosen]
        if self.item == "photo":
            write_dataset(samples, path)
            return
        (task,) = self.tasks
        lines = (
            [sample.animal, sample.class_of(task), *("" if np.isnan(value) else str(value) for value in row)]
            for sample, row in zip(samples, self.cases.rows(self.input)[chosen], strict=True)
        )
        write_table(path, ["animal", task, *self.input.features], lines)


@dataclass
class Learner(ABC):
    """Fits one recipe on any part of one data set. `work` is where it keeps what it needs to resume."""

    data: Prepared
    options: FitOptions
    work: Path

    @abstractmethod
    def graph(self, chosen: Floats) -> onnx.ModelProto:
        """A float graph fitted on these items, with the outputs that docs/models.md describes."""

    def model(self, chosen: Floats) -> Model:
        graph = stamp(self.graph(chosen), self.data.spec)
        return Model(Path(self.data.recipe), threads=usable_cores(), graph=graph)

    def looks(self, chosen: Floats, unseen: Floats) -> dict[str, Floats]:
        """What a model fitted on `chosen` outputs for the `unseen`: each output is `LOOKS` x items x ..."""
        model, cases, spec = self.model(chosen), self.data.cases.subset(unseen), self.data.input
        varied = (cases.varied(spec, len(cases), seed) for seed in range(1, LOOKS))
        looks = [
            model.outputs(rows) for rows in (cases.rows(spec), *(rows[own.argsort()] for rows, own in varied))
        ]
        return {name: np.stack([look[name] for look in looks]) for name in looks[0]}


class Recipe(Protocol):
    """Its `repr` names its settings, and so what is cached for it."""

    @property
    def input(self) -> InputSpec: ...

    def learner(self, data: Prepared, options: FitOptions, work: Path) -> Learner: ...
