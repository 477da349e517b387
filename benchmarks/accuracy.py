"""Cross-validates the default model on shrimp: on photos, on simulated belts, and against foreign things.

python -m benchmarks.accuracy DATA WORK. DATA holds shrimp/, fish/, crabs/ and clips/; WORK keeps the runs,
so that a second call only measures.
"""

import json
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import click
import cv2
import numpy as np

from catchsort.cameras.video import read_video
from catchsort.core.types import View
from catchsort.data.datasets import Sample, read_datasets
from catchsort.data.photos import find_photos
from catchsort.model.inputs import photo_view
from catchsort.model.judge import Judge
from catchsort.model.metrics import score
from catchsort.model.scoring import lane_counts, lane_table, score_levels
from catchsort.model.spec import InputSpec
from catchsort.simulator.belt import Belt
from catchsort.simulator.scene import Scene
from catchsort.simulator.stock import REACH, Photos, Specimen
from catchsort.vision.watcher import BeltWatcher

FOLDS = 5
COLOURS = ("grey", "white", "green", "blue")
PER_HOUR = 30_000
FOREIGN_OF_EACH = 60


def catchsort(*arguments: object) -> list[dict]:
    command = [sys.executable, "-m", "catchsort", *map(str, arguments), "--json"]
    return [json.loads(line) for line in subprocess.check_output(command, text=True).splitlines()]


def on_photos(runs: list[Path]) -> None:
    samples = [sample for run in runs for sample in read_datasets([run / "held-back.csv"])]
    verdicts = [line for run in runs for line in catchsort("classify", f"{run}.onnx", run / "held-back.csv")]
    levels = score_levels(samples, "health", np.array([verdict["health_p"] for verdict in verdicts]))
    for level, scores in levels.items():
        print(f"per {level}: balanced accuracy {scores['balanced_accuracy']:.3f}, AUC {scores['auc']:.3f}")
    summarise("photos", [sample.labels["health"] for sample in samples], verdicts)


def on_belt(runs: list[Path], colour: str) -> None:
    truth, verdicts = [], []
    for run in runs:
        video = run / f"{colour}.mp4"
        photos = ["--photos", run / "held-back.csv"]
        catchsort("simulate", "--out", video, *photos, "--colour", colour, "--per-hour", PER_HOUR)
        animals = [json.loads(line) for line in video.with_suffix(".truth.jsonl").read_text().splitlines()]
        for event in catchsort("replay", video, "--model", f"{run}.onnx"):
            own = min(animals, key=lambda a: 15 * abs(a["frame"] - event["frame"]) + abs(a["y"] - event["y"]))
            truth.append(int(own["health"] == "sick"))
            verdicts.append(event)
    summarise(f"{colour} belt", truth, verdicts)


def summarise(title: str, truth: list[int], verdicts: list[dict]) -> None:
    probability = np.array(
        [0.5 if verdict["health_p"] is None else verdict["health_p"] for verdict in verdicts]
    )
    unknown = np.mean([verdict["health"] == "unknown" for verdict in verdicts])
    accuracy = score(np.array(truth), probability)["balanced_accuracy"]
    print(f"\n{title}: {len(truth)} judged, balanced accuracy {accuracy:.3f}, unknown {unknown:.1%}")
    print(lane_table(lane_counts(truth, [verdict["lane"] for verdict in verdicts])), flush=True)


class Things(Photos):
    """Views that are already cut out, at the size of the belt's shrimp."""

    def __init__(self, views: list[View]) -> None:
        super().__init__([Sample(Path(), {}, "")] * len(views))
        self._views = views

    def specimens(
        self, rng: np.random.Generator, length: float, *, repeat: bool = True
    ) -> Iterator[Specimen]:
        for view in self._views:
            scale = REACH * length / np.hypot(*view.image.shape[:2])
            size = [round(side * scale) for side in view.image.shape[1::-1]]
            yield Specimen(
                View(cv2.resize(view.image, size, interpolation=cv2.INTER_AREA), cv2.resize(view.mask, size))
            )


def foreign_views(data: Path) -> dict[str, list[View]]:
    """A photo that cannot be cut out gives an oval from its middle."""
    oval = cv2.ellipse(np.zeros((64, 64), np.uint8), (32, 32), (30, 22), 0, 0, 360, 255, cv2.FILLED)
    views = {}
    for name in ("fish", "crabs"):
        photos = np.random.default_rng(1).choice(find_photos(data / name), FOREIGN_OF_EACH, replace=False)
        cut = (photo_view(path, InputSpec()) for path in photos)
        views[name] = [view if view.mask is not None else View(view.image, oval) for view in cut]
    views["objects"] = []
    for clip in json.loads((data / "clips/counts.json").read_text()):
        watcher = BeltWatcher(region=(0, 215, 368, 110) if "snack" in clip["file"] else None)
        seen = [
            sighting
            for frame in read_video(data / "clips" / clip["file"])
            for sighting in watcher.update(frame)
        ]
        views["objects"] += [sighting.views[0] for sighting in seen if sighting.views]
    return views


def on_foreign(runs: list[Path], data: Path) -> None:
    judges = [Judge.load([run.with_suffix(".onnx")]) for run in runs]
    for name, views in foreign_views(data).items():
        watcher, belt = BeltWatcher(), Belt(Scene(animals=len(views), per_hour=PER_HOUR), Things(views))
        seen = [sighting for frame in belt for sighting in watcher.update(frame)] + watcher.flush()
        called = Counter(judge.judge(sighting.views).health for judge in judges for sighting in seen)
        print(f"{name}: {len(seen)} seen of {len(views)}, unknown {called['unknown'] / called.total():.1%}")


@click.command(help=__doc__)
@click.argument("data", type=Path)
@click.argument("work", type=Path)
def main(data: Path, work: Path) -> None:
    runs = [work / f"cv{fold}" for fold in range(FOLDS)]
    for fold, run in enumerate(runs):
        if not run.with_suffix(".onnx").exists():
            catchsort("train", data / "shrimp", "--out", run, "--fold", fold)
            catchsort("export", run, "--out", run.with_suffix(".onnx"))
    on_photos(runs)
    on_foreign(runs, data)
    for colour in COLOURS:
        on_belt(runs, colour)


if __name__ == "__main__":
    main()
