"""Whole commands, as a user runs them."""

import shutil
import statistics
from collections.abc import Iterator

from benchmarks.measure import CATCHSORT, run
from benchmarks.peers.environment import run_peer
from benchmarks.workbench import Row, Workbench

COPIES = 10


def classify(bench: Workbench) -> Iterator[Row]:
    folder = bench.folder()
    originals = sorted((bench.data / "shrimp-full-size").glob("*.jpg"))
    photos = [
        shutil.copy(photo, folder / f"{copy}-{photo.name}") for copy in range(COPIES) for photo in originals
    ]
    one, every = (run([CATCHSORT, "classify", "--json", bench.model, path]) for path in (photos[0], folder))
    peer = run_peer("plain_classify", bench.model, folder)
    judged = len(every.output.splitlines())
    yield Row.race(
        "`classify`, each 2048 px photo",
        "Pillow at reduced size and onnxruntime, on the same model, with no cutting out",
        (1000 * (every.cpu - one.cpu) / (len(photos) - 1), peer["ms"]),
        2,
        f"{judged} of {len(photos)} judged; with start-up, {every.cpu:.1f} s against {peer['seconds']:.1f} s",
        correct=judged == len(photos),
    )


def help_page(bench: Workbench) -> Iterator[Row]:
    seconds = statistics.median(run([CATCHSORT, "--help"]).wall for _ in range(5))
    yield Row("`--help`", "", f"{seconds:.2f} s", "", "0.3 s", seconds <= 0.3)
