"""Which tasks a set of photos can teach, and with which classes."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from catchsort.core.errors import DataError, SettingsError
from catchsort.core.types import LABELS, Floats, Task
from catchsort.data.datasets import task_classes
from catchsort.data.samples import Sample
from catchsort.data.tables import name_key
from catchsort.model.scores.scoring import NO_LABEL, class_columns, label_numbers, shows, view_name
from catchsort.model.spec import LONGEST_CLASS, MOST_CLASSES, TASK_NAME, is_taken

log = logging.getLogger(__name__)

Tasks = dict[Task, tuple[str, ...]]
"""The classes of each task."""

SEX_VIEWS = ("underside", "ventral", "belly")
BOOKKEEPING = {"animal", "station", "lot", "chosen", "by_lot", "view", "folder"}
PLACES = re.compile("tank|pond|cage|farm|site|lake|batch|date|day|year|season|camera|source|split")
"""A column of where or when would teach the very shortcut that training must not take."""
LEAST_AID_ANIMALS, AID_PURITY = 5, 0.95


def task_name(column: str) -> Task:
    """The name under which a column's classes are published."""
    name = name_key(column).replace(" ", "_")
    if not re.match(TASK_NAME, name):
        raise SettingsError(
            f"--task {column!r}: a task's name has up to 32 of a-z, 0-9, - and _, and starts with a letter; "
            "rename the column"
        )
    if name not in LABELS and is_taken(name):
        raise SettingsError(f"--task {column!r}: events use that name for something else; rename the column")
    return name


def sex_views(samples: Sequence[Sample], named: Sequence[str] = ()) -> tuple[str, ...]:
    """The values of `view` that show the sex; empty if all do."""
    present = {view_name(sample) for sample in samples if "sex" in sample.labels}
    wanted = [name.lower() for name in named]
    if missing := sorted(set(wanted) - present):
        raise DataError(f"no photo with a sex has the view {missing[0]!r}")
    return tuple(name for name in wanted or SEX_VIEWS if name in present)


def visible_labels(
    samples: Sequence[Sample], task: Task, classes: Sequence[str], shows_sex: Sequence[str]
) -> Floats:
    """Each sample's label, if it has one that can be seen in its photo."""
    visible = [task != "sex" or shows(sample, shows_sex) for sample in samples]
    return np.where(visible, label_numbers(samples, task, classes), NO_LABEL)


def learnable_tasks(
    samples: Sequence[Sample], further: Sequence[Task], groups: Floats, shows_sex: Sequence[str] = ()
) -> Tasks:
    """The tasks with two classes or more. A class needs two animals: one to learn from, and one to check."""
    tasks, lacking = {}, []
    for task in (*LABELS, *further):
        classes = task_classes(samples, task)
        if len(classes) > MOST_CLASSES:
            raise DataError(
                f"{task} has {len(classes):,} classes, and a task can have {MOST_CLASSES} at most"
            )
        if any(len(name) > LONGEST_CLASS for name in classes):
            raise DataError(f"{task} has a class whose name is longer than {LONGEST_CLASS} characters")
        labels = visible_labels(samples, task, classes, shows_sex)
        animals = {name: len(set(groups[labels == label].tolist())) for label, name in enumerate(classes)}
        present, kept = ([name for name, count in animals.items() if count >= least] for least in (1, 2))
        if len(kept) > 1:
            tasks[task] = tuple(kept)
            for name in set(present) - set(kept):
                log.warning("Not learnt: only one animal has the %s %s", task, name)
        elif len(present) == 1:
            lacking.append(
                f"every photo with a {task} label is {present[0]}, and training needs both classes"
            )
        elif present:
            lacking.append(
                f"{task} needs at least two animals of each class, "
                "or two lots of each if whole lots were labelled"
            )
    if not tasks:
        raise DataError(lacking[0] if lacking else "no readable photo has a health or sex label")
    for message in lacking:
        log.warning("Not learnt: %s", message)
    return tasks


def find_aids(samples: Sequence[Sample], tasks: Tasks, groups: Floats) -> Tasks:
    """Columns that divide the sick more finely, such as the disease: each value goes with one health."""
    health, aids = label_numbers(samples, "health", LABELS["health"]), {}
    for name, values in class_columns(samples).items() if "health" in tasks else ():
        if name in BOOKKEEPING or PLACES.search(name) or name_key(name) in map(name_key, tasks):
            continue
        members = {
            value: (values == value) & (health != NO_LABEL) for value in sorted(set(values.tolist()) - {""})
        }
        sick = {
            value: health[own].mean()
            for value, own in members.items()
            if len(set(groups[own])) >= LEAST_AID_ANIMALS
        }
        pure = all(max(share, 1 - share) >= AID_PURITY for share in sick.values())
        if pure and sum(share > 0.5 for share in sick.values()) > 1:
            aids[name] = tuple(sick)
    return aids


def only_sick(labels: Mapping[Task, Floats], task: Task, classes: Sequence[str]) -> tuple[str, ...]:
    """The classes of a further task that sick animals have, and no healthy one."""
    if task in LABELS or "health" not in labels:
        return ()
    healthy, sick = (labels[task][labels["health"] == health] for health in (0, 1))
    return tuple(name for label, name in enumerate(classes) if label in sick and label not in healthy)


def for_scoring(sample: Sample) -> Sample:
    """Without the labels that it has from its lot, unless the lot is held back whole: they would flatter."""
    by_lot = sample.columns.get("by_lot", "").split() if sample.columns.get("chosen") != "lot" else []
    return replace(
        sample,
        labels={task: label for task, label in sample.labels.items() if task not in by_lot},
        columns={name: value for name, value in sample.columns.items() if name not in by_lot},
    )
