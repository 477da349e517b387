"""`catchsort bench`."""

import json
from dataclasses import asdict
from pathlib import Path

import click

from catchsort.commands._options import json_option


@click.command()
@click.argument("models", metavar="MODEL [SEX_MODEL]", nargs=-1, required=True, type=Path)
@click.option("--width", type=click.IntRange(320, 4096), default=1280, help="Of the camera's picture.")
@click.option("--height", type=click.IntRange(240, 4096), default=720, help="Of the camera's picture.")
@click.option("--fps", type=click.IntRange(1, 240), default=30, help="The camera's frames a second.")
@click.option("--views", type=click.IntRange(1, 8), default=1, help="Views judged of each animal.")
@click.option("--threads", type=click.IntRange(1, 64), default=1, help="Threads for the model.")
@json_option
def bench(
    models: tuple[Path, ...], width: int, height: int, fps: int, views: int, threads: int, as_json: bool
) -> None:
    """Time a model, and say how many animals an hour this board can take.

    It sorts a simulated belt. Stop the station first, or the two slow each other.
    """
    from catchsort.doctor.speed import BUSY_SHARE, measure_speed
    from catchsort.model.judge import Judge

    judge = Judge.load(models, threads=threads)
    for warning in judge.warnings:
        click.echo(f"Warning: {warning}", err=True)
    speed = measure_speed(judge, width=width, height=height, fps=fps, views=views)
    if as_json:
        figures = {
            "animals_per_hour": speed.animals_per_hour,
            "animals_per_hour_one_view": speed.animals_per_hour_one_view,
            **{name: round(value, 3) for name, value in asdict(speed).items()},
        }
        used = [
            {"file": str(model.path), "id": model.id, "provider": model.provider} for model in judge.models
        ]
        click.echo(
            json.dumps({**figures, "width": width, "height": height, "threads": threads, "models": used})
        )
        return
    for model in judge.models:
        click.echo(f"{model.path}: {model.spec.recipe}, {model.spec.precision}, on {model.provider}")
    click.echo(
        f"{speed.frame_ms:7.2f} ms to watch a {width} x {height} frame\n"
        f"{speed.follow_ms:7.2f} ms to follow an animal\n"
        f"{speed.judge_ms:7.2f} ms to judge and measure it, or {speed.judge_one_view_ms:.2f} from one view\n"
        f"This board can take about {speed.animals_per_hour:,} animals an hour at {fps} frames a second, "
        f"or {speed.animals_per_hour_one_view:,} with one view of each.\n"
        f"That is on a simulated belt, working {BUSY_SHARE:.0%} of the time, decoding aside."
    )
