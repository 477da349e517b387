"""Times every command on a usual input and on ten times as much, and prints a Markdown table.

The photos are drawn crayfish and the tables are random, so nothing here was tuned to them.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import click
import cv2
import numpy as np

from benchmarks.measure import CATCHSORT
from catchsort.core.types import LABELS
from catchsort.data.tables import write_table
from catchsort.simulator.drawn.crayfish import draw_crayfish

PHOTOS, ANIMALS, ROWS, ROWS_TO_JUDGE = 300, 100, 500, 10_000
PHOTO_SIZE = (640, 480)
BOARD = (170, 104, 36)


def write_photos(folder: Path, count: int) -> None:
    rng = np.random.default_rng(count)
    for index in range(count):
        view = draw_crayfish(
            rng, sick=bool(index % 2), female=bool(rng.integers(2)), length=rng.uniform(200, 280)
        )
        middle = np.array(view.image.shape[1::-1]) / 2
        turn = cv2.getRotationMatrix2D(middle.tolist(), rng.uniform(0, 360), 1)
        turn[:, 2] += np.array(PHOTO_SIZE) / 2 - middle
        animal, mask = (cv2.warpAffine(picture, turn, PHOTO_SIZE) for picture in (view.image, view.mask))
        path = folder / LABELS["health"][index % 2] / f"{index}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(path), np.where(mask[..., None] > 127, animal, np.uint8(BOARD)))


def write_measurements(path: Path, count: int) -> None:
    rng = np.random.default_rng(count)
    sexes = rng.integers(2, size=count)
    values = rng.normal(30, 4, (count, 1)) * rng.normal(1 + 0.1 * np.outer(sexes, [0, 1, -1, 0, 0]), 0.04)
    rows = ([LABELS["sex"][sex], *row] for sex, row in zip(sexes, values.round(2).tolist(), strict=True))
    write_table(path, ["sex", "length", "width", "claw", "depth", "tail"], rows)


def jobs(times: int) -> Iterator[tuple[str, str]]:
    """What each command is given, and its arguments. Later ones use what earlier ones wrote."""
    write_photos(Path("photos"), times * PHOTOS)
    write_measurements(Path("table.csv"), times * ROWS)
    write_measurements(Path("catch.csv"), times * ROWS_TO_JUDGE)
    photos, animals = f"{PHOTOS} photos", f"{ANIMALS} animals"
    yield photos, "audit photos"
    yield f"{photos}, 3 epochs", "train photos --out run --epochs 3"
    yield "that run", "export run --out model.onnx"
    yield photos, "evaluate model.onnx photos"
    yield f"{photos}, `--explain`", "classify model.onnx photos --explain"
    yield (
        f"{photos}, `ae-svm` and `texture-svm`, one fold",
        "compare photos --out compared --models ae-svm,texture-svm --folds 1 --epochs 3",
    )
    yield f"{animals} at 720p", f"simulate --out belt.mp4 --animals {times * ANIMALS} --per-hour 80000"
    yield animals, "replay belt.mp4 --model model.onnx"
    yield f"a table of {ROWS} rows", "train table.csv --label sex --out table"
    yield "that table's run", "export table --out table.onnx"
    yield f"a table of {ROWS_TO_JUDGE:,} rows", "classify table.onnx catch.csv"
    yield f"a table of {ROWS_TO_JUDGE:,} rows", "evaluate table.onnx catch.csv"


def cost(arguments: str) -> tuple[float, int]:
    """Seconds of CPU, and the peak memory in MB."""
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen([CATCHSORT, *arguments.split()], stdout=subprocess.DEVNULL, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            log.seek(0)
            sys.exit(f"{arguments} failed:\n{log.read()[-2000:]}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss >> 10


@click.command(help=__doc__)
@click.option("--work", type=Path, help="Keep the inputs and results in this new folder.")
def main(work: Path | None) -> None:
    costs: dict[tuple[str, str], list[str]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(work or scratch).absolute()
        for times in (1, 10):
            (root / str(times)).mkdir(parents=True)
            os.chdir(root / str(times))
            for given, arguments in jobs(times):
                cell = "{:.1f} s, {} MB".format(*cost(arguments))
                costs.setdefault((f"`{arguments.split()[0]}`", given), []).append(cell)
                click.echo(f"{times} x {arguments}: {cell}", err=True)
    click.echo("| command | usual input | costs | ten times as much |\n|---|---|---|---|")
    for job, cells in costs.items():
        click.echo(f"| {' | '.join([*job, *cells])} |")


if __name__ == "__main__":
    main()
