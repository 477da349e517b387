"""Writes `report.html` and `report.json`."""

import json
from collections.abc import Sequence
from dataclasses import asdict, fields
from pathlib import Path

import catchsort
from catchsort.model.scores.metrics import METRICS, count_of
from catchsort_export.assessment import Assessment
from catchsort_train.page import write_page
from catchsort_train.report.plots import roc_plot, trade_plot
from catchsort_train.report.summary import Report, summarise
from catchsort_train.study import Study, Trial

NAMES = {metric: metric.upper() if len(metric) <= 3 else metric.replace("_", " ") for metric in METRICS}


def write_report(
    study: Study,
    trials: Sequence[Trial],
    unscored: dict[str, str],
    folder: Path,
    assessment: Assessment | None = None,
) -> Report:
    about_data = {
        field.name: getattr(study, field.name)
        for field in fields(study)
        if field.name not in ("data", "overwrite")
    }
    report = Report(
        version=catchsort.__version__,
        seed=trials[0].options.seed,
        options={trial.recipe: about_data | asdict(trial.options) for trial in trials},
        data=list(map(str, study.data)),
        split=trials[0].split,
        notes=list(trials[0].notes),
        tasks={task: summarise(task, trials) for task in trials[0].outcome.probability},
        export={trial.recipe: trial.cost for trial in trials},
        unscored=unscored,
        assessment=assessment,
    )
    (folder / "report.json").write_text(json.dumps(asdict(report), default=str), encoding="utf-8")
    curves, trades = {}, {}
    for task, part in report.tasks.items():
        points = {}
        for recipe, result in part.recipes.items():
            own = {f"per {name}": level.roc for name, level in result.levels.items() if level.roc}
            curves[task, recipe] = roc_plot(own, part.labels) if own else None
            points[recipe] = report.export[recipe].milliseconds, result.headline, result.interval
        trades[task] = trade_plot(points, part.recommended) if len(points) > 1 else None
    write_page(
        folder / "report.html",
        "report.html",
        report=report,
        metrics=NAMES,
        count=count_of,
        curves=curves,
        trades=trades,
    )
    return report


def comparison_text(report: Report) -> str:
    blocks = []
    for task, part in report.tasks.items():
        lines = [f"{task:<28}{'balanced accuracy per animal':>30}{'file':>10}{'MB':>8}{'ms':>8}"]
        for recipe, result in part.recipes.items():
            cost, (low, high) = report.export[recipe], result.interval
            figure = f"{result.headline:.3f} ({low:.2f} to {high:.2f})"
            size = f"{cost.precision:>10}{cost.megabytes:>8.3g}{cost.milliseconds:>8.2f}"
            lines.append(f"  {recipe:<26}{figure:>30}{size}")
        blocks.append("\n".join([*lines, part.recommendation]))
    return "\n\n".join(blocks)
