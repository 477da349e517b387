"""What `catchsort train` does, as a function."""

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from catchsort.core.errors import SettingsError
from catchsort.core.spelling import suggestion
from catchsort.core.system.threads import usable_cores
from catchsort.core.types import Task
from catchsort.model.runtime import Model
from catchsort.model.scores.metrics import Scores
from catchsort_export.assessment import Assessment, assess
from catchsort_export.progress import Progress, report, reporting_to
from catchsort_export.run_folder import RunFolder
from catchsort_export.thresholds import DEFAULT_MISS_RATE
from catchsort_export.unseen import Unseen
from catchsort_train.options import FitOptions
from catchsort_train.study import Study

Location = str | os.PathLike[str]

ONLY_FOR = {"kernel": "-svm", "frozen": "resnet50-rf", "impute": "table-"}
VIEWS_FOR_LIMITS = 64
"""Enough for a first answer. Export uses more."""


@dataclass(frozen=True)
class Trained:
    run: Path
    recipe: str
    summary: list[str]
    """What will happen to 100 animals, whether that is good enough, and what to label next."""
    split: str
    """Which animals the scores are from."""
    scores: dict[Task, dict[str, Scores]]
    """For each task, per photo or row, per animal, and for each view."""
    unreadable: list[str]
    """What is wrong with each photo that was left out."""


def train(
    data: Location | Sequence[Location],
    out: Location,
    *,
    model: str | None = None,
    tasks: Sequence[str] = (),
    fold: int | None = None,
    progress: Progress | None = None,
    **choices: Any,
) -> Trained | None:
    """Train a model into the run folder `out`, and score it on animals that it never saw.

    `choices` are the command's other options, such as `epochs`, `seed` or `label`; `--map` is `classes`.
    The result is None only in the processes that help under `torchrun`.
    """
    sources = [data] if isinstance(data, str | os.PathLike) else data
    study, options = read_choices(
        {**choices, "data": list(map(Path, sources)), "tasks": [tasks] if isinstance(tasks, str) else tasks}
    )
    recipe, out = (model or ("table-kan" if study.label else "fast")).lower(), Path(out)
    study.check(recipe)
    for name, part in ONLY_FOR.items():
        if choices.get(name) and part not in recipe:
            raise SettingsError(f"--{name} has no meaning for {recipe}")
    with reporting_to(progress):
        # A table is quick to learn and a fifth of it is few rows, so every fold is scored.
        folds = sys.maxsize if study.label else None
        trial = study.try_recipe(recipe, options, out, out / "cache", fold=fold, folds=folds)
        if trial is None:
            return None
        from catchsort_train.report.write import write_report  # late, so that a mistake is reported sooner

        report("Writing the report", 0.97)
        assessment = _assess(RunFolder(out))
        write_report(study, [trial], {}, out, assessment)
        report("Done", 1)
    scores = {task: dict(levels) for task, levels in trial.outcome.scores.items()}
    if published := trial.as_published:
        for task, levels in scores.items():
            levels["paper's split"] = published.scores[task][published.item]
    return Trained(out, recipe, assessment.summary, trial.split, scores, study.unreadable)


def read_choices(choices: dict[str, Any]) -> tuple[Study, FitOptions]:
    """The choices about the data, and those about the fit."""
    about_data, about_fit = ({field.name for field in fields(kind)} for kind in (Study, FitOptions))
    if unknown := sorted(choices.keys() - about_data - about_fit):
        raise SettingsError(
            f"train has no option {unknown[0]!r}{suggestion(unknown[0], about_data | about_fit)}"
        )
    return (
        Study(**{name: value for name, value in choices.items() if name in about_data}),
        FitOptions(**{name: value for name, value in choices.items() if name in about_fit}),
    )


def _assess(folder: RunFolder) -> Assessment:
    """As export will, but for the float model."""
    model, run = Model(folder.float_model, threads=usable_cores()), folder.load()
    unseen = run.out_of_fold or Unseen.set_aside(model, run.aside, run.fitted, VIEWS_FOR_LIMITS)
    return assess(model, run, unseen, DEFAULT_MISS_RATE)[1]
