"""Counts and lengths against known truth, as Markdown rows: `python -m benchmarks.counting [PART]...`."""

import json
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import get_args

import click
import cv2
import numpy as np

from catchsort.cameras.video import read_video
from catchsort.core.types import Direction
from catchsort.data.datasets import read_datasets
from catchsort.simulator.belt import Belt
from catchsort.simulator.recording import record
from catchsort.simulator.scene import Hazard, Scene
from catchsort.simulator.scoring import Score, score
from catchsort.simulator.stock import Photos
from catchsort.vision.watcher import BeltWatcher

_REGIONS = {"snack-packets.mp4": (0, 215, 368, 110)}
_COLOURS = ("blue", "green", "grey", "white")
_CROWDED = Scene(per_hour=80_000, hazards=("shadows",))


def clips(data: Path, seed: int) -> None:
    _row("clip", "true", "counted", "with the direction learnt")
    for clip in json.loads((data / "clips" / "counts.json").read_text()):
        direction: Direction = "left" if clip["direction"].endswith("left") else "right"
        watchers = (
            BeltWatcher(region=_REGIONS.get(clip["file"]), direction=way) for way in (direction, None)
        )
        counts = (len(watcher.watch(read_video(data / "clips" / clip["file"]))) for watcher in watchers)
        _row(clip["file"], clip["cross_vertical_centre_line"], *counts)


def cut_outs(data: Path, seed: int) -> None:
    photos = Photos(read_datasets([data / "shrimp"]))
    _row("belt", "animals", "touching", "missed", "doubled", "error", "flagged as clumps")
    for touching in (0, 1 / 3):
        scores = []
        for number, colour in enumerate(_COLOURS):
            belt = Belt(
                replace(_CROWDED, animals=500, colour=colour, touching=touching, seed=seed + number), photos
            )
            scores.append(score(belt, BeltWatcher(direction="right").watch(belt)))
            _counts(colour, scores[-1:])
        _counts("all four", scores)


def hazards(data: Path, seed: int) -> None:
    plain = Scene(animals=100, per_hour=15_000, width=640, height=360, seed=seed)
    every = tuple(hazard for hazard in get_args(Hazard) if hazard != "heaps")
    scenes = {hazard: replace(plain, hazards=(hazard,)) for hazard in every}
    scenes["perforated"] = replace(plain, surface="perforated")
    scenes["all of these"] = replace(plain, surface="perforated", hazards=every)
    scenes["heaps"] = replace(plain, touching=1 / 3, hazards=("heaps",))
    _row("hazard", "animals", "touching", "missed", "doubled", "error", "flagged as clumps")
    for name, scene in scenes.items():
        belt = Belt(scene)
        _counts(name, [score(belt, BeltWatcher(direction="right").watch(belt))])


def length(data: Path, seed: int) -> None:
    belt = Belt(replace(_CROWDED, animals=300, seed=seed))
    with tempfile.TemporaryDirectory() as folder:
        record(belt, Path(folder) / "belt.mp4")
        sightings = BeltWatcher(direction="right").watch(read_video(Path(folder) / "belt.mp4"))
    pairs = score(belt, sightings).pairs
    errors = np.abs(
        [seen.length / true.length_px - 1 for true, seen in pairs if seen.length and true.length_px]
    )
    _row("animals", "measured", "median error", "worst", "within 3%")
    _row(
        len(belt.truth),
        len(errors),
        *(f"{x:.1%}" for x in (np.median(errors), errors.max(), np.mean(errors <= 0.03))),
    )


def _counts(name: str, scores: list[Score]) -> None:
    truth = [animal for one in scores for animal in (*(pair[0] for pair in one.pairs), *one.missed)]
    missed, extra = sum(len(one.missed) for one in scores), sum(len(one.extra) for one in scores)
    clumps = sum(seen.doubt == "clump" for one in scores for _, seen in one.pairs)
    touching = sum(animal.touching for animal in truth)
    _row(name, len(truth), touching, missed, extra, f"{(missed + extra) / len(truth):.2%}", clumps)


def _row(*cells: object) -> None:
    click.echo("| " + " | ".join(map(str, cells)) + " |")


_PARTS = {"clips": clips, "cut-outs": cut_outs, "hazards": hazards, "length": length}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(_PARTS)))
@click.option("--data", type=click.Path(path_type=Path), default="../shared/data", show_default=True)
@click.option("--seed", default=100, show_default=True)
def main(parts: tuple[str, ...], data: Path, seed: int) -> None:
    cv2.setNumThreads(1)
    for part in parts or _PARTS:
        _PARTS[part](data, seed)
        click.echo()


if __name__ == "__main__":
    main()
