"""The options that `train` and `compare` share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from catchsort.data.options import map_option

Command = TypeVar("Command", bound=Callable[..., Any])


def comma_list(ctx: click.Context, option: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    """Names given with commas between them, or by repeating the option."""
    return tuple(name.strip() for value in values for name in value.split(",") if name.strip())


_OPTIONS = [
    click.argument("data", nargs=-1, required=True, type=Path),
    click.option(
        "--task",
        "tasks",
        metavar="COLUMN",
        multiple=True,
        help="Also learn this column of labels, or a level of folders, with any classes. May be repeated.",
    ),
    click.option(
        "--epochs", type=click.IntRange(1, 10_000), help="Passes over the data; by default the recipe's."
    ),
    click.option(
        "--seed", type=click.IntRange(0, 2**32 - 1), default=0, help="Decides the split and the training."
    ),
    click.option(
        "--leave-out",
        metavar="COLUMN[=VALUE]",
        help="Hold back by a column, such as lake or season, rather than at random. Each value is a fold.",
    ),
    click.option(
        "--protocol",
        type=click.Choice(["animal", "paper"]),
        default="animal",
        help="With paper, train as the recipe's paper does, and score by its split too.",
    ),
    click.option("--overwrite", is_flag=True, help="Replace a finished run made from other data or options."),
    map_option,
    click.option(
        "--sex-view",
        multiple=True,
        help="A `view` that shows the sex; by default underside, ventral or belly.",
    ),
    click.option("--optimizer", type=click.Choice(["adamw", "sgd"]), help="By default the recipe's."),
    click.option("--batch-size", type=click.IntRange(2, 4096), help="By default the recipe's."),
    click.option(
        "--stop-at-loss", type=click.FloatRange(0), help="Stop early once the training loss is below this."
    ),
    click.option("--from-scratch", is_flag=True, help="Start without pretrained weights."),
    click.option("--frozen", is_flag=True, help="For resnet50-rf: use the pretrained features as they are."),
    click.option("--augment/--no-augment", default=True, help="Learn from altered copies of the photos too."),
    click.option("--search/--no-search", default=True, help="Choose a head's settings by cross-validation."),
    click.option(
        "--kernel",
        type=click.Choice(["linear", "polynomial", "gaussian", "sigmoid"]),
        help="An SVM's kernel; by default linear for texture, and otherwise searched.",
    ),
    click.option(
        "--label", metavar="COLUMN", help="For a table of measurements: the column with the sex or health."
    ),
    click.option(
        "--features",
        metavar="A,B,...",
        multiple=True,
        callback=comma_list,
        help="The table's columns to learn from; by default the numeric ones that are not ids.",
    ),
    click.option("--animal", metavar="COLUMN", help="The table's column that names each row's animal."),
    click.option(
        "--impute",
        type=click.Choice(["zero", "mean", "median", "mode", "knn"]),
        help="How to fill a table's gaps; by default median.",
    ),
    click.option(
        "--scale",
        type=click.Choice(["standard", "minmax"]),
        default="standard",
        help="How a head scales features.",
    ),
]


def study_options(command: Command) -> Command:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command
