"""`catchsort simulate`: a video with known truth."""

import json
from pathlib import Path
from typing import Any, get_args

import click

from catchsort.commands._options import json_option
from catchsort.simulator.scene import COLOURS, Hazard, Scene, Surface

_SIDE = click.IntRange(120, 4096)
_SHARE = click.FloatRange(0, 1)
_DRAWN = 50


@click.command()
@click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), required=True, help="The video to write."
)
@click.option(
    "--scene", "kind", type=click.Choice(["belt", "table"]), default="belt", help="How they arrive."
)
@click.option(
    "--photos", type=click.Path(path_type=Path), help="Cut the animals out of this data set's photos."
)
@click.option(
    "--animals",
    type=click.IntRange(0, 1_000_000),
    help=f"How many to count.  [default: {_DRAWN}, or each photo once]",
)
@click.option(
    "--per-hour", type=click.FloatRange(10, 500_000), default=Scene.per_hour, help="Animals an hour."
)
@click.option("--seed", type=click.IntRange(0), default=Scene.seed, help="The same seed gives the same belt.")
@click.option("--width", type=_SIDE, default=Scene.width, help="Of the frame, in pixels.")
@click.option("--height", type=_SIDE, default=Scene.height, help="Of the frame, in pixels.")
@click.option("--fps", type=click.FloatRange(1, 240), default=Scene.fps, help="Frames a second.")
@click.option(
    "--speed", type=click.FloatRange(10, 20_000), help="Pixels a second.  [default: to suit the rate]"
)
@click.option("--direction", type=click.Choice(["left", "right", "up", "down"]), default=Scene.direction)
@click.option(
    "--length", type=click.FloatRange(20), help="Usual body length in pixels.  [default: to suit the frame]"
)
@click.option(
    "--sick-share", type=_SHARE, default=Scene.sick_share, help="The share of drawn crayfish that are sick."
)
@click.option(
    "--touching", type=_SHARE, default=Scene.touching, help="The share of animals that touch another."
)
@click.option("--colour", default=Scene.colour, help=f"Of the belt: {', '.join(COLOURS)} or RRGGBB.")
@click.option("--surface", type=click.Choice(get_args(Surface)), default=Scene.surface)
@click.option(
    "--hazard", "hazards", type=click.Choice(get_args(Hazard)), multiple=True, help="May be repeated."
)
@json_option
def simulate(
    out: Path, kind: str, photos: Path | None, animals: int | None, as_json: bool, **scene: Any
) -> None:
    """Render a video of a belt or a table, and beside it the truth about each animal."""
    from catchsort.data.datasets import read_datasets
    from catchsort.simulator.belt import Belt
    from catchsort.simulator.recording import record, truth_path
    from catchsort.simulator.stock import Photos
    from catchsort.simulator.table import Table

    stock = Photos(read_datasets([photos])) if photos else None
    belt = (Table if kind == "table" else Belt)(
        Scene(animals=_DRAWN if animals is None and not stock else animals, **scene), stock
    )
    frames = record(belt, out)
    result = {"video": str(out), "truth": str(truth_path(out)), "animals": len(belt.truth), "frames": frames}
    summary = "{video}: {animals} animals in {frames} frames; the truth is in {truth}"
    click.echo(json.dumps(result) if as_json else summary.format(**result))
    if stock and stock.unreadable:
        raise click.ClickException(f"{len(stock.unreadable)} unreadable photos were left out")
