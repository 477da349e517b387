"""`catchsort compare`."""

import sys
from pathlib import Path
from typing import Any

import click

from catchsort.commands._options import json_option
from catchsort.core.errors import ModelError
from catchsort_train.commands._options import comma_list, study_options

QUICK_RECIPES = ("fast", "ae-kan", "ae-svm", "texture-svm")


@click.command()
@click.option("--out", required=True, type=Path, help="The folder for the report and a run of each recipe.")
@click.option(
    "--model",
    "--models",
    "patterns",
    metavar="NAME,...",
    multiple=True,
    callback=comma_list,
    help="Recipes, or patterns such as 'ae-*'. A network may end in +scratch, +sgd or +adamw. "
    f"By default {', '.join(QUICK_RECIPES)}; for a table, all.",
)
@click.option(
    "--folds", type=click.IntRange(1, 10), help="Score only the first so many folds; by default all."
)
@study_options
@json_option
def compare(out: Path, patterns: tuple[str, ...], folds: int | None, as_json: bool, **choices: Any) -> None:
    """Train several recipes on the same folds, test their differences and recommend one.

    Repeat the command to resume it, or to add recipes. A recipe whose weights cannot be had is left
    unscored, the others go on, and the exit status is 1.
    """
    from catchsort.core.system.process import tune_for_training
    from catchsort_train.api import read_choices
    from catchsort_train.report.write import comparison_text, write_report

    tune_for_training()
    study, options = read_choices(choices)
    quick = [name for name in QUICK_RECIPES if name != "fast" or study.protocol != "paper"]
    quick = ["fast"] if study.tasks else quick
    trials, unscored = [], {}
    for recipe in study.recipes(patterns or (["*"] if study.label else quick)):
        try:
            trial = study.try_recipe(recipe, options, out / recipe, out / "cache", folds=folds or sys.maxsize)
        except ModelError as error:
            unscored[recipe] = str(error)
            click.echo(f"Error: {recipe}: {error}", err=True)
            continue
        trials += [trial] if trial else []
    if trials:
        report = write_report(study, trials, unscored, out)
        click.echo((out / "report.json").read_text(encoding="utf-8") if as_json else comparison_text(report))
        click.echo(
            f"Wrote {out / 'report.html'}. To deploy: catchsort export {out}/RECIPE --out model.onnx",
            err=True,
        )
    sys.exit(int(bool(unscored or study.unreadable)))
