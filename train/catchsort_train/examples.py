"""Reads a data set's photos into the views that recipes learn from."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from catchsort.core.errors import DataError, PhotoError
from catchsort.core.threads import map_in_threads
from catchsort.core.types import LABELS, Task, View
from catchsort.data.datasets import Sample
from catchsort.model.inputs import photo_view
from catchsort.model.scoring import shows, view_name
from catchsort.model.spec import InputSpec
from catchsort_export.cases import NO_LABEL, Cases

log = logging.getLogger(__name__)

MOST_PHOTOS = 100_000
SEX_VIEWS = ("underside", "ventral", "belly")


@dataclass(frozen=True)
class Example:
    sample: Sample
    view: View
    hides_sex: bool = False
    """Its `view` is not one that shows the sex, so a model must learn not to guess from it."""

    def label(self, task: Task) -> int:
        """The label that can be seen in this photo, or `NO_LABEL`."""
        return NO_LABEL if task == "sex" and self.hides_sex else self.sample.labels.get(task, NO_LABEL)


def sex_views(samples: Sequence[Sample], named: Sequence[str] = ()) -> tuple[str, ...]:
    """The values of `view` that show the sex; empty if all do."""
    present = {view_name(sample) for sample in samples if "sex" in sample.labels}
    wanted = [name.lower() for name in named]
    if missing := sorted(set(wanted) - present):
        raise DataError(f"no photo with a sex has the view {missing[0]!r}")
    return tuple(name for name in wanted or SEX_VIEWS if name in present)


def load_examples(
    samples: Sequence[Sample], spec: InputSpec, shows_sex: Sequence[str] = ()
) -> tuple[list[Example], list[str]]:
    """The photos that can be read, and what is wrong with each of the others."""
    if len(samples) > MOST_PHOTOS:
        raise DataError(f"{len(samples):,} photos is more than the {MOST_PHOTOS:,} that a run can hold")

    def load(sample: Sample) -> Example | str:
        try:
            hidden = "sex" in sample.labels and not shows(sample, shows_sex)
            return Example(sample, photo_view(sample.path, spec, sample.region), hidden)
        except PhotoError as error:
            return str(error)

    loaded = list(map_in_threads(load, samples, "Reading photos"))
    unreadable = [item for item in loaded if isinstance(item, str)]
    for message in unreadable:
        log.warning("Left out: %s", message)
    return [item for item in loaded if isinstance(item, Example)], unreadable


def tasks_of(examples: Sequence[Example]) -> tuple[Task, ...]:
    """The tasks that have both classes. One with a single class cannot be learnt."""
    found = {task: {example.label(task) for example in examples} - {NO_LABEL} for task in LABELS}
    lone = [
        f"every photo with a {task} label is {LABELS[task][min(labels)]}, and training needs both classes"
        for task, labels in found.items()
        if len(labels) == 1
    ]
    tasks = tuple(task for task, labels in found.items() if len(labels) == 2)
    if not tasks:
        raise DataError(lone[0] if lone else "no readable photo has a health or sex label")
    for message in lone:
        log.warning("Not learnt: %s", message)
    return tasks


def as_cases(examples: Sequence[Example]) -> Cases:
    return Cases(
        [example.view for example in examples],
        {task: np.array([example.label(task) for example in examples], int) for task in LABELS},
        [example.sample.animal for example in examples],
    )
