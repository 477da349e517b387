"""Events on tables composed from real shrimp and crab photos: `python -m benchmarks.table`."""

import itertools
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import click
import cv2
import numpy as np

from catchsort.core.animal import Animal
from catchsort.core.types import View
from catchsort.data.datasets import read_datasets
from catchsort.data.photos import read_photo
from catchsort.simulator.scene import Scene
from catchsort.simulator.stock import Photos, Specimen
from catchsort.simulator.table import Table, TrueVisit
from catchsort.vision.table.counter import TableCounter

_SMALL = Scene(width=640, height=360, length=90, fps=15)
TABLES = {
    "blue, 720p": Scene(length=200, fps=15, hazards=("shadows",)),
    "white, shadows": replace(_SMALL, colour="white", hazards=("shadows", "loaded")),
    "steel, glare": replace(_SMALL, colour="grey", hazards=("shadows", "glare")),
    "black": replace(_SMALL, colour="black", surface="flat", hazards=("loaded",)),
    "green, changing exposure": replace(_SMALL, colour="green", hazards=("exposure", "shadows")),
    "wood, shaking camera": replace(_SMALL, colour="a87c4c", hazards=("vibration", "shadows")),
    "perforated": replace(_SMALL, surface="perforated", colour="white"),
    "small animals, 10 a second": replace(_SMALL, length=55, fps=10),
    "large animals, 4:3": replace(_SMALL, height=480, length=135, colour="white"),
    "touching": replace(_SMALL, touching=1, hazards=("shadows", "loaded")),
}


class Catch(Photos):
    """Shrimp and crabs in turn, from photos that the hands network did not learn from."""

    def __init__(self, data: Path) -> None:
        shrimp = sorted(read_datasets([data / "shrimp"]), key=lambda sample: sample.path)[1::3]
        super().__init__(shrimp)
        self._crabs = [
            path for crab in sorted(data.glob("crabs/*/*/"))[::3] for path in sorted(crab.glob("*"))
        ]

    def specimens(
        self, rng: np.random.Generator, length: float, *, repeat: bool = True
    ) -> Iterator[Specimen]:
        crabs = (_cut_crab(self._crabs[index], length) for index in rng.permutation(len(self._crabs)))
        pairs = zip(super().specimens(rng, length), filter(None, crabs), strict=False)
        return itertools.chain.from_iterable(pairs)


def _cut_crab(path: Path, length: float) -> Specimen | None:
    """By GrabCut from the middle of the photo, so some of the finder's hand or the shore comes with it."""
    photo = read_photo(path, at_least=160)
    small = cv2.resize(photo, (96, 96), interpolation=cv2.INTER_AREA)
    labels = np.full((96, 96), cv2.GC_BGD, np.uint8)
    for radius, label in ((44, cv2.GC_PR_BGD), (24, cv2.GC_PR_FGD), (10, cv2.GC_FGD)):
        cv2.circle(labels, (48, 48), radius, (label,), -1)
    cv2.setRNGSeed(0)
    cv2.grabCut(small, labels, (0, 0, 0, 0), np.zeros((1, 65)), np.zeros((1, 65)), 2, cv2.GC_INIT_WITH_MASK)
    outlines = cv2.findContours(labels & 1, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    mask = cv2.drawContours(np.zeros_like(labels), [max(outlines, key=cv2.contourArea)], 0, (255,), -1)
    x, y, width, height = cv2.boundingRect(mask := cv2.resize(mask, photo.shape[1::-1]))
    scale = 1.1 * length / max(width, height)
    image, mask = (
        cv2.resize(
            part[y : y + height, x : x + width], None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA
        )
        for part in (photo, mask)
    )
    return Specimen(View(image, mask), file=str(path))


def match(truth: list[TrueVisit], seen: list[Animal], reach: float) -> dict[TrueVisit, Animal]:
    """Each event goes to the nearest animal that was still or in view at its time."""
    pairs = sorted(
        (distance, one, other)
        for one, true in enumerate(truth)
        for other, animal in enumerate(seen)
        if true.time - 0.2 <= animal.time <= true.gone
        and (distance := np.hypot(true.x - animal.x, true.y - animal.y)) < reach
    )
    found: dict[int, int] = {}
    for _, one, other in pairs:
        if one not in found and other not in found.values():
            found[one] = other
    return {truth[one]: seen[other] for one, other in found.items()}


@click.command()
@click.option("--data", type=Path, default="../shared/data")
@click.option("--seed", default=300)
@click.option("--animals", default=20, help="On each table.")
def main(data: Path, seed: int, animals: int) -> None:
    cv2.setNumThreads(1)
    catch, delays, totals = Catch(data), [], np.zeros(4, int)
    click.echo("| table | animals | events | missed | extra | ms of CPU a frame |\n|---|---|---|---|---|---|")
    for number, (name, scene) in enumerate(TABLES.items()):
        table, counter = Table(replace(scene, animals=animals, seed=seed + number), catch), TableCounter()
        seen: list[Animal] = []
        spent = 0.0
        for frame in table:
            began = time.thread_time()
            seen += counter.update(frame).animals
            spent += time.thread_time() - began
        pairs = match(table.truth, seen, 0.7 * scene.body)
        delays += [animal.time - true.time for true, animal in pairs.items()]
        counts = [len(table.truth), len(seen), len(table.truth) - len(pairs), len(seen) - len(pairs)]
        totals += counts
        click.echo(f"| {name} | {' | '.join(map(str, counts))} | {1000 * spent / frame.index:.1f} |")
    click.echo(f"| all | {' | '.join(map(str, totals))} | |")
    within = np.mean(np.array(delays) <= 0.5)
    click.echo(f"\nFrom still to event: median {np.median(delays):.2f} s; {within:.1%} within half a second.")


if __name__ == "__main__":
    main()
