"""`catchsort train`."""

import json
import sys
from pathlib import Path
from typing import Any

import click

from catchsort.commands._options import json_option
from catchsort.data.options import map_option


@click.command()
@click.argument("data", nargs=-1, required=True, type=Path)
@click.option("--out", required=True, type=Path, help="The run's folder. Repeat a command to resume it.")
@click.option(
    "--model", "recipe", default="fast", help="The recipe: fast, convnext-tiny or one from the papers."
)
@click.option(
    "--epochs", type=click.IntRange(1, 10_000), help="Passes over the photos; by default the recipe's."
)
@click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), default=0, help="Decides the split and the training."
)
@click.option("--fold", type=click.IntRange(0, 4), default=0, help="Which fifth of the animals to hold back.")
@click.option("--optimizer", type=click.Choice(["adamw", "sgd"]), help="By default the recipe's.")
@click.option("--batch-size", type=click.IntRange(2, 4096), help="By default the recipe's.")
@click.option(
    "--stop-at-loss", type=click.FloatRange(0), help="Stop early once the training loss is below this."
)
@click.option(
    "--weights",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Pretrained weights on disk.",
)
@click.option("--from-scratch", is_flag=True, help="Start without pretrained weights.")
@click.option(
    "--sex-view", multiple=True, help="A `view` that shows the sex; by default underside, ventral or belly."
)
@map_option
@json_option
def train(
    data: tuple[Path, ...],
    out: Path,
    recipe: str,
    fold: int,
    sex_view: tuple[str, ...],
    classes: dict[str, str],
    as_json: bool,
    **choices: Any,
) -> None:
    """Train a model, and score it on animals that it never saw.

    A photo that cannot be read is named and left out, and the exit status is 1.
    """
    from catchsort.data.datasets import read_datasets
    from catchsort.metrics import score_table
    from catchsort_export.run_folder import RunFolder
    from catchsort_train.pipeline import prepare_data, train_run
    from catchsort_train.recipes.base import FitOptions

    options = FitOptions(**choices)
    prepared = prepare_data(read_datasets(data, classes), recipe, sex_view)
    outcome = train_run(prepared, prepared.split(options.seed, fold), options, RunFolder(out))
    if outcome is None:
        return
    if as_json:
        click.echo(
            json.dumps(
                {"run": str(out), "recipe": recipe, "unreadable": prepared.unreadable, **outcome.scores}
            )
        )
    else:
        click.echo(
            "\n\n".join(score_table(f"{task}, held back", levels) for task, levels in outcome.scores.items())
        )
        click.echo(f"\nNext: catchsort export {out} --out model.onnx")
    sys.exit(int(bool(prepared.unreadable)))
