"""`catchsort export`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from catchsort.commands._options import json_option
from catchsort_export.progress import Progress

if TYPE_CHECKING:
    from catchsort.model.spec import Target
    from catchsort_export.exporter import Figures


def _print_progress(stage: str, done: float) -> None:
    click.echo(json.dumps({"stage": stage, "done": round(done, 3)}), err=True)


progress_option = click.option(
    "--progress",
    is_flag=True,
    callback=lambda context, option, wanted: _print_progress if wanted else None,
    help="For programs: write JSON lines with `stage` and `done` (0 to 1) to standard error.",
)


@click.command()
@click.argument("run", type=Path)
@click.option(
    "--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The model file to write."
)
@click.option(
    "--target",
    type=click.Choice(["pi4", "pi5", "jetson", "x86"], case_sensitive=False),
    default="x86",
    help="Where it will run. Any file is right on any of them; only jetson's is quick on a GPU.",
)
@click.option("--float", "as_float", is_flag=True, help="Do not quantize.")
@click.option(
    "--miss-rate",
    type=click.FloatRange(0, 0.5, min_open=True),
    default=0.05,
    help="The share of sick animals that may reach `pass`.",
)
@progress_option
@json_option
def export(
    run: Path,
    out: Path,
    target: "Target",
    as_float: bool,
    miss_rate: float,
    progress: Progress | None,
    as_json: bool,
) -> None:
    """Write a run as one verified INT8 model file."""
    from catchsort.core.system.process import tune_for_pictures
    from catchsort_export import exporter

    tune_for_pictures()
    figures = exporter.export(
        run, out, target=target, quantize=not as_float, miss_rate=miss_rate, progress=progress
    )
    if figures.shortfall:
        click.echo(figures.shortfall, err=True)
    click.echo(json.dumps({"file": str(out), **asdict(figures)}) if as_json else _text(out, target, figures))


def _text(out: Path, target: "Target", figures: "Figures") -> str:
    from catchsort.model.scores.lane_counts import lane_table
    from catchsort.model.scores.metrics import score_table

    kind = "{} of {} layers in INT8".format(*figures.layers) if figures.precision == "int8" else "float"
    lines = [
        *figures.summary,
        "",
        f"{out}: {figures.recipe} for {target}, {kind}",
        f"size       {figures.size / 1e6:.2f} MB, {figures.size / figures.float_size:.0%} of float",
        f"speed      {figures.milliseconds:.2f} ms a view on one core of this machine, "
        f"{figures.float_milliseconds / figures.milliseconds:.2f} times as fast as float",
    ]
    for task, comparison in figures.comparisons.items():
        lines.append(
            f"agreement  {task}: {comparison.agreement:.2%} with float, on {comparison.views:,} varied views"
        )
    if figures.miss_rate:
        lines.append(f"miss rate  at most {figures.miss_rate:.1%} of sick animals are expected to pass")
    lines += ["", score_table("on unseen animals", figures.scores)]
    return "\n".join([*lines, "", lane_table(figures.lanes, figures.by_class)] if figures.lanes else lines)
