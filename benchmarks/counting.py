"""Counts and lengths against known truth, as Markdown rows: `python -m benchmarks.counting [PART]...`."""

import json
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import get_args

import click
import cv2
import numpy as np

from catchsort.cameras.video import read_video
from catchsort.core.types import Box, Direction, Frame, Image
from catchsort.data.datasets import read_datasets
from catchsort.simulator.belt import Belt
from catchsort.simulator.recording import record
from catchsort.simulator.scene import Hazard, Scene
from catchsort.simulator.scoring import Score, score
from catchsort.simulator.stock import Photos
from catchsort.vision.counter import LineCounter, count
from catchsort.vision.measure.size import measure

_REGIONS = {"snack-packets.mp4": (0, 215, 368, 110)}
_COLOURS = ("blue", "green", "grey", "white")
_CROWDED = Scene(per_hour=80_000, hazards=("shadows",))
_OPPOSITE: dict[Direction, Direction] = {"left": "right", "right": "left", "up": "down", "down": "up"}


@dataclass(frozen=True)
class Clip:
    path: Path
    true: int
    direction: Direction | None
    region: Box | None = None
    change: Callable[[Image], Image] = np.asarray
    kept: tuple[bool, ...] = (True,)
    """Which of each few frames."""

    def counted(self) -> str:
        """Starred if the counter warned at any time."""
        counter, animals, warned = LineCounter(region=self.region, direction=self.direction), 0, False
        for frame in read_video(self.path):
            if self.kept[frame.index % len(self.kept)]:
                changed = Frame(frame.index, frame.time, self.change(frame.image))
                animals += len(counter.update(changed).animals)
                warned |= bool(counter.warnings)
        return f"{animals + len(counter.flush())}{'*' * warned}"

    def copies(self) -> Iterator[tuple[str, "Clip"]]:
        assert self.direction
        axis, half = int(self.direction in ("left", "right")), None
        if self.region:
            x, y, width, height = self.region
            half = x // 2, y // 2, width // 2, height // 2
        back = _OPPOSITE[self.direction]
        yield "counted", self
        yield "direction learnt", replace(self, direction=None)
        yield "flipped", replace(self, direction=back, change=lambda image: cv2.flip(image, axis))
        yield "dimmed to 55%", replace(self, change=lambda image: cv2.convertScaleAbs(image, alpha=0.55))
        yield "half size", replace(self, region=half, change=_halved)
        yield "2 frames in 3", replace(self, kept=(True, True, False))
        yield "1 in 2", replace(self, kept=(True, False))


def _halved(image: Image) -> Image:
    return cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def fish(data: Path, seed: int) -> None:
    folder = data / "live-fish"
    listed = json.loads((folder / "counts.json").read_text())
    _clips(*(Clip(folder / clip["file"], clip["count"], clip["direction"]) for clip in listed))


def clips(data: Path, seed: int) -> None:
    folder, cases = data / "clips", data.parent / "cases"
    listed = [
        Clip(
            folder / clip["file"],
            clip["cross_vertical_centre_line"],
            "left" if clip["direction"].endswith("left") else "right",
            _REGIONS.get(clip["file"]),
        )
        for clip in json.loads((folder / "counts.json").read_text())
    ]
    _clips(*listed, Clip(cases / "along-the-edge.mp4", 9, "right"), Clip(cases / "no-direction.avi", 7, "up"))


def _clips(*originals: Clip) -> None:
    _row("clip", "true", *(name for name, _ in originals[0].copies()))
    for clip in originals:
        _row(clip.path.name, clip.true, *(copy.counted() for _, copy in clip.copies()))


def cut_outs(data: Path, seed: int) -> None:
    photos = Photos(read_datasets([data / "shrimp"]))
    _row("belt", "animals", "touching", "missed", "doubled", "error", "flagged as clumps")
    for touching in (0, 1 / 3):
        scores = []
        for number, colour in enumerate(_COLOURS):
            belt = Belt(
                replace(_CROWDED, animals=500, colour=colour, touching=touching, seed=seed + number), photos
            )
            scores.append(score(belt, count(belt, direction="right")))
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
        _counts(name, [score(belt, count(belt, direction="right"))])


def length(data: Path, seed: int) -> None:
    belt = Belt(replace(_CROWDED, animals=300, seed=seed))
    with tempfile.TemporaryDirectory() as folder:
        record(belt, Path(folder) / "belt.mp4")
        animals = count(read_video(Path(folder) / "belt.mp4"), direction="right")
    pairs = [(true.length_px, measure(seen, 1).length_mm) for true, seen in score(belt, animals).pairs]
    errors = np.abs([seen / true - 1 for true, seen in pairs if seen and true])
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


_PARTS = {"fish": fish, "clips": clips, "cut-outs": cut_outs, "hazards": hazards, "length": length}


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
