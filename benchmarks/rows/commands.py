"""Whole commands, as a user runs them."""

import shutil
import statistics
from collections.abc import Iterator

import cv2

from benchmarks.measure import CATCHSORT, ms_per_call, run
from benchmarks.peers.environment import fastest, run_peer
from benchmarks.workbench import Row, Workbench
from catchsort_train.parting.photos import HELD_BACK, scene_of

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


def count(bench: Workbench) -> Iterator[Row]:
    folder, trays = bench.folder(), bench.data / "shrimp-outlines" / "trays"
    originals = [path for path in sorted(trays.glob("images/*.jpg")) if scene_of(path) in HELD_BACK]
    photos = [shutil.copy(photo, folder) for photo in originals]
    one, every = (run([CATCHSORT, "count", "--json", "--no-pictures", path]) for path in (photos[0], folder))
    export, network = fastest(run_peer("ultralytics_nano", "segment", photos[0], bench.exports))
    found = len(every.output.splitlines())
    true = sum(len((trays / "labels" / f"{path.stem}.txt").read_text().splitlines()) for path in originals)
    yield Row.race(
        "`count`, each photo of a tray",
        f"YOLO26n-seg at 640 px ({export}): decoding and the network alone",
        (
            1000 * (every.cpu - one.cpu) / (len(photos) - 1),
            network + ms_per_call(lambda: cv2.imread(photos[0])),
        ),
        2,
        f"{found} found of {true}, on {len(photos)} trays that the network never saw",
        correct=abs(found - true) <= 0.1 * true,
    )


def help_page(bench: Workbench) -> Iterator[Row]:
    seconds = statistics.median(run([CATCHSORT, "--help"]).wall for _ in range(5))
    yield Row("`--help`", "", f"{seconds:.2f} s", "", "0.3 s", seconds <= 0.3)
