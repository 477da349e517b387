"""One training run on photos, from data sets to a run folder and its scores."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from catchsort.data.datasets import Sample, write_dataset
from catchsort.data.tables import write_table
from catchsort.metrics import Scores
from catchsort.model.spec import ModelSpec, TaskSpec
from catchsort.scoring import score_levels
from catchsort.types import LABELS, Floats, Task
from catchsort_export.run_folder import RunFolder
from catchsort_train.audit.findings import audit_samples
from catchsort_train.examples import Example, as_cases, load_examples, sex_views, tasks_of
from catchsort_train.recipes import find_recipe
from catchsort_train.recipes.base import FitOptions
from catchsort_train.runs import is_leader, write_run
from catchsort_train.splits import Split, is_random, sample_groups, split_groups

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Prepared:
    """A data set, read for one recipe."""

    recipe: str
    examples: list[Example]
    unreadable: list[str]
    tasks: tuple[Task, ...]
    sex_views: tuple[str, ...]
    groups: Floats

    def split(self, seed: int, fold: int = 0) -> Split:
        labels = as_cases(self.examples).labels
        fair = np.array([is_random(example.sample) for example in self.examples])
        return split_groups(
            self.groups,
            {task: labels[task] for task in self.tasks},
            seed=seed,
            fold=fold,
            may_set_thresholds=fair,
        )


@dataclass(frozen=True)
class Outcome:
    """How the float model did on the animals that were held back."""

    samples: list[Sample]
    probability: dict[Task, Floats]
    scores: dict[Task, dict[str, Scores]]


def prepare_data(samples: Sequence[Sample], recipe: str, named_sex_views: Sequence[str] = ()) -> Prepared:
    spec = find_recipe(recipe).input
    labelled = [sample for sample in samples if sample.labels]
    if len(labelled) < len(samples):
        log.info("%d photos have no label and are left out", len(samples) - len(labelled))
    shows_sex = sex_views(labelled, named_sex_views)
    examples, unreadable = load_examples(labelled, spec, shows_sex)
    tasks = tasks_of(examples)
    readable = [example.sample for example in examples]
    findings = audit_samples(readable)
    for line in findings.summary():
        log.info("%s", line)
    groups = sample_groups(readable, findings.groups)
    return Prepared(recipe, examples, unreadable, tasks, shows_sex, groups)


def train_run(
    data: Prepared, split: Split, options: FitOptions, run: RunFolder, *, demo: bool = False
) -> Outcome | None:
    """Fit, write the run and score it. None in the processes that only help under `torchrun`."""
    recipe = find_recipe(data.recipe)
    sizes = (f"{len(part)} photos of {len(set(data.groups[part]))}" for part in vars(split).values())
    log.info("Fitting on %s animals; %s set thresholds; %s are held back", *sizes)
    run.path.mkdir(parents=True, exist_ok=True)
    graph = recipe.fit([data.examples[index] for index in split.fit], data.tasks, options, run.path)
    if not is_leader():
        return None
    tasks = {
        task: TaskSpec(labels=LABELS[task], low=0, shown_in=data.sex_views if task == "sex" else ())
        for task in data.tasks
    }
    spec = ModelSpec(recipe=data.recipe, input=recipe.input, tasks=tasks, demo=demo)
    cases = as_cases(data.examples)
    model = write_run(run, graph, spec, cases, split)
    samples = [data.examples[index].sample for index in split.held_back]
    probability = model.predict(cases.subset(split.held_back).rows(recipe.input)).probability
    write_dataset(samples, run.held_back)
    _write_predictions(samples, probability, run)
    scores = {task: score_levels(samples, task, probability[task], tasks[task].shown_in) for task in tasks}
    return Outcome(samples, probability, scores)


def _write_predictions(samples: Sequence[Sample], probability: dict[Task, Floats], run: RunFolder) -> None:
    rows = []
    for index, sample in enumerate(samples):
        truth = (LABELS[task][sample.labels[task]] if task in sample.labels else "" for task in probability)
        rows.append(
            [sample.path, sample.animal, *truth, *(round(float(p[index]), 5) for p in probability.values())]
        )
    write_table(
        run.predictions, ["file", "animal", *probability, *(f"{task}_p" for task in probability)], rows
    )
