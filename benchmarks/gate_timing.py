"""The real daemon's firings on a simulated belt in real time: against the truth, and against a replay."""

import json
import tempfile
from pathlib import Path

import click

from benchmarks.real_time import lane_check, run_station
from benchmarks.sorting import share_on_time
from catchsort.cameras.video import read_video
from catchsort.model import DEMO_MODEL
from catchsort.model.judge import Judge
from catchsort.playback import Playback
from catchsort.simulator.belt import Belt
from catchsort.simulator.recording import record
from catchsort.simulator.scene import Scene
from tests.support.hazards import gated

COMPARED = {"frame", "x", "y", "health", "health_p", "length_mm", "lane", "reason"}


@click.command()
@click.option("--animals", default=100)
@click.option("--per-hour", default=8000)
@click.option("--speed", default=1400, help="Pixels a second, on a 1280x720 picture.")
@click.option("--seed", default=0)
def main(animals: int, per_hour: int, speed: int, seed: int) -> None:
    belt = Belt(scene := Scene(animals=animals, per_hour=per_hour, speed=speed, seed=seed))
    settings = gated(scene)
    with tempfile.TemporaryDirectory() as folder:
        record(belt, video := Path(folder) / "belt.mp4")
        run = run_station(belt, video, settings, DEMO_MODEL, Path(folder))
        replayed = list(Playback(settings, Judge.load([DEMO_MODEL])).events(read_video(video)))
    same = sum(
        one.model_dump(include=COMPARED) == other.model_dump(include=COMPARED)
        for one, other in zip(run.events, replayed, strict=False)
    )
    on_time = share_on_time(belt, settings, run.loop.movements)
    click.echo(json.dumps({"lanes": lane_check(run)[1], "within_10_ms": on_time, "same_as_replay": same}))


if __name__ == "__main__":
    main()
