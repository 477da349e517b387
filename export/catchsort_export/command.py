"""`catchsort export`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from catchsort.commands._options import json_option
from catchsort.core.errors import SettingsError

if TYPE_CHECKING:
    from catchsort.model.spec import Target
    from catchsort_export.exporter import Exported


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
@json_option
def export(run: Path, out: Path, target: "Target", as_float: bool, miss_rate: float, as_json: bool) -> None:
    """Write a run as one verified INT8 model file."""
    from catchsort.core.files import replacing
    from catchsort_export.exporter import ExportOptions, export_run
    from catchsort_export.run_folder import RunFolder

    folder = RunFolder(run)
    folder.require_finished()
    if out.resolve() == folder.float_model.resolve():
        raise SettingsError(f"{out} is the run's own float model; choose another --out")
    out.parent.mkdir(parents=True, exist_ok=True)
    exported = export_run(folder, ExportOptions(target, not as_float, miss_rate))
    with replacing(out) as file:
        file.write(exported.file)
    if exported.figures.shortfall:
        click.echo(exported.figures.shortfall, err=True)
    click.echo(
        json.dumps({"file": str(out), **asdict(exported.figures)}) if as_json else _summary(out, exported)
    )


def _summary(out: Path, exported: "Exported") -> str:
    from catchsort.model.metrics import score_table
    from catchsort.model.scoring import lane_table

    figures = exported.figures
    kind = "{} of {} layers in INT8".format(*figures.layers) if figures.precision == "int8" else "float"
    lines = [
        f"{out}: {exported.spec.recipe} for {exported.spec.target}, {kind}",
        f"size       {figures.size / 1e6:.2f} MB, {figures.size / figures.float_size:.0%} of float",
        f"speed      {figures.milliseconds:.2f} ms a view on one core of this machine, "
        f"{figures.float_milliseconds / figures.milliseconds:.2f} times as fast as float",
    ]
    for task, comparison in figures.comparisons.items():
        lines.append(
            f"agreement  {task}: {comparison.agreement:.2%} of {comparison.views:,} varied held-back views"
        )
    health = exported.spec.tasks.get("health")
    if health and health.miss_rate:
        lines.append(
            f"miss rate  at most {health.miss_rate:.1%} of sick animals are expected to pass "
            f"(pass below {health.low:.3f}, reject from {health.high:.2f})"
        )
    lines += [
        "",
        score_table("held-back photos", {str(task): scores for task, scores in figures.scores.items()}),
    ]
    return "\n".join([*lines, "", lane_table(figures.lanes)] if figures.lanes else lines)
