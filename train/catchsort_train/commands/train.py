"""`catchsort train`."""

import json
import sys
from pathlib import Path
from typing import Any

import click

from catchsort.commands._options import json_option
from catchsort_export.command import progress_option
from catchsort_train.commands._options import study_options


@click.command()
@click.option("--out", required=True, type=Path, help="The run's folder. Repeat a command to resume it.")
@click.option("--model", help="The recipe; by default fast, or table-kan for a table.")
@click.option(
    "--fold",
    type=click.IntRange(0, 9),
    help="Hold this fifth of the animals back altogether, and list it in held-back.csv.",
)
@click.option(
    "--weights",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Pretrained weights on disk.",
)
@study_options
@progress_option
@json_option
def train(as_json: bool, **choices: Any) -> None:
    """Train a model, and score it on animals that it never saw.

    A photo that cannot be read is named and left out, and the exit status is 1.
    """
    from catchsort.core.system.process import tune_for_training
    from catchsort.model.scores.metrics import score_table
    from catchsort_train import api

    tune_for_training()
    trained = api.train(**choices)
    if trained is None:
        return
    run = trained.run
    if as_json:
        facts = {"recipe": trained.recipe, "summary": trained.summary, "unreadable": trained.unreadable}
        click.echo(json.dumps({"run": str(run), **facts, **trained.scores}))
    else:
        tables = (score_table(task, levels) for task, levels in trained.scores.items())
        click.echo("\n\n".join(["\n".join(trained.summary), trained.split, *tables]))
        click.echo(f"\nReport: {run / 'report.html'}\nNext: catchsort export {run} --out model.onnx")
    sys.exit(int(bool(trained.unreadable)))
