"""`catchsort train`."""

import json
import sys
from pathlib import Path
from typing import Any

import click

from catchsort.commands._options import json_option
from catchsort.core.errors import SettingsError
from catchsort_train.commands._options import read_choices, study_options

ONLY_FOR = {"kernel": "-svm", "frozen": "resnet50-rf", "impute": "table-"}


@click.command()
@click.option("--out", required=True, type=Path, help="The run's folder. Repeat a command to resume it.")
@click.option("--model", "recipe", help="The recipe; by default fast, or table-kan for a table.")
@click.option("--fold", type=click.IntRange(0, 9), default=0, help="Which fifth of the animals to hold back.")
@click.option(
    "--weights",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Pretrained weights on disk.",
)
@study_options
@json_option
def train(out: Path, recipe: str | None, fold: int, as_json: bool, **choices: Any) -> None:
    """Train a model, and score it on animals that it never saw.

    A photo that cannot be read is named and left out, and the exit status is 1.
    """
    from catchsort.model.metrics import score_table

    study, options = read_choices(choices)
    recipe = (recipe or ("table-kan" if study.label else "fast")).lower()
    study.check(recipe)
    for name, part in ONLY_FOR.items():
        if choices[name] and part not in recipe:
            raise SettingsError(f"--{name} has no meaning for {recipe}")
    # A table is quick to learn and a fifth of it is few rows, so every fold is scored.
    trial = study.try_recipe(
        recipe, options, out, out / "cache", fold=fold, folds=sys.maxsize if study.label else None
    )
    if trial is None:
        return
    from catchsort_train.report.write import write_report  # late, so that a mistake is reported sooner

    write_report(study, [trial], {}, out)
    scores = {task: dict(levels) for task, levels in trial.outcome.scores.items()}
    if published := trial.as_published:
        for task, levels in scores.items():
            levels["paper's split"] = published.scores[task][published.item]
    if as_json:
        click.echo(json.dumps({"run": str(out), "recipe": recipe, "unreadable": study.unreadable, **scores}))
    else:
        click.echo(
            "\n\n".join([trial.split, *(score_table(task, levels) for task, levels in scores.items())])
        )
        click.echo(f"\nReport: {out / 'report.html'}\nNext: catchsort export {out} --out model.onnx")
    sys.exit(int(bool(study.unreadable)))
