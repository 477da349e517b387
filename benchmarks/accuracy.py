"""Measures the default model on shrimp that it never saw: on photos and on simulated belts, through `replay`.

python -m benchmarks.accuracy DATA WORK [PART...].
DATA holds shrimp/, shrimp-outlines/, species/, crabs/ and live-fish/.
WORK keeps the runs and videos, so that a second call only measures.

The cross-validation is nested: each of five runs holds a fifth of the animals back, and sets its thresholds
out of fold among the others.
"""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import click
import numpy as np

import catchsort
from benchmarks.belt_stock import Things, foreign_views, pairs_of
from catchsort.cameras.video import read_video
from catchsort.core.system.process import tune_for_pictures
from catchsort.data.datasets import read_datasets
from catchsort.data.photos import find_photos
from catchsort.data.samples import Sample
from catchsort.data.tables import write_table
from catchsort.model.scores.lane_counts import lane_counts, lane_sentences, lane_table, lanes_by_class
from catchsort.model.scores.scoring import (
    called_right,
    class_columns,
    label_numbers,
    probabilities,
    score_levels,
)
from catchsort.model.views.stored_view import as_stored, encode_view
from catchsort.simulator.belt import Belt
from catchsort.simulator.recording import record, truth_path
from catchsort.simulator.scene import Scene
from catchsort.simulator.stock import Photos
from catchsort.vision.counter import count
from catchsort_export import export
from catchsort_train import train
from catchsort_train.options import FitOptions
from catchsort_train.study import Study

FOLDS = 5
COLOURS = ("grey", "white", "blue")
SCENE = Scene(animals=None, per_hour=40_000)
PAIRS_PER_FOLD = 60
Event = dict[str, Any]


@dataclass(frozen=True)
class Bench:
    data: Path
    work: Path
    folds: int
    week_epochs: int | None

    def model(self, fold: int) -> Path:
        run = self.work / f"cv{fold}"
        if not (run / "float.onnx").exists():
            self._study.try_recipe("fast", FitOptions(), run, self.work / "cache", fold=fold)
        if not run.with_suffix(".onnx").exists():
            figures = export(run, run.with_suffix(".onnx"))
            print(
                f"fold {fold}: {figures.layers} layers in INT8, {figures.milliseconds:.2f} ms",
                figures.comparisons,
            )
        return run.with_suffix(".onnx")

    def held_back(self, fold: int) -> list[Sample]:
        table = self.work / f"fold{fold}.csv"
        if not table.exists():
            data, _ = self._study.prepare("fast")
            data.write(np.flatnonzero(data.folds(seed=0) == fold), table)
        return read_datasets([table], tasks={"disease": ()})

    @cached_property
    def _study(self) -> Study:
        self.work.mkdir(parents=True, exist_ok=True)
        return Study([self.data / "shrimp"], tasks=["disease"])

    def video(self, name: str, stock: Photos, **scene: Any) -> Path:
        if not truth_path(video := self.work / f"{name}.mp4").exists():
            record(Belt(replace(SCENE, **scene), stock), video)
        return video


def on_photos(bench: Bench) -> None:
    samples, verdicts = [], []
    for fold in range(bench.folds):
        classifier = catchsort.Classifier(bench.model(fold))
        samples += (own := bench.held_back(fold))
        verdicts += map(classifier.classify, own)
    for task, spec in classifier.model.spec.tasks.items():
        levels = score_levels(samples, task, spec, probabilities(verdicts, task))
        calls = called_right(verdicts, task, label_numbers(samples, task, spec.labels), spec.labels)
        print(task, {level: round(own["balanced_accuracy"], 3) for level, own in levels.items()}, calls)
    health = np.array([sample.labels["health"] for sample in samples])
    lanes = lane_counts(health.tolist(), [verdict.lane for verdict in verdicts])
    by_class = lanes_by_class(health, verdicts, class_columns(samples), 0.05)
    print(lane_table(lanes, by_class), *lane_sentences(lanes, by_class, 0.05), sep="\n")
    print(f"flagged as several: {np.mean([verdict.doubt == 'clump' for verdict in verdicts]):.1%}")


def on_belts(bench: Bench) -> None:
    for colour in COLOURS:
        judged = []
        for fold in range(bench.folds):
            video = bench.video(f"{colour}{fold}", Photos(bench.held_back(fold)), colour=colour)
            judged += _matched(video, _replayed(video, bench.model(fold)))
        _summarise(f"{colour} belt", judged)


def on_pairs(bench: Bench) -> None:
    """A healthy shrimp lies on a sick one."""
    outcomes: Counter[str] = Counter()
    for fold in range(bench.folds):
        video = bench.video(
            f"pairs{fold}", pairs_of(bench.held_back(fold), PAIRS_PER_FOLD), per_hour=20_000, length=200
        )
        judged = _matched(video, _replayed(video, bench.model(fold)))
        for pair in _truth(video):
            events = [event for animal, event in judged if animal == pair]
            outcomes["pairs"] += 1
            outcomes["split or flagged"] += len(events) > 1 or any(event["doubt"] for event in events)
            outcomes["passed whole"] += bool(events) and all(event["lane"] == "pass" for event in events)
    print("stacked pairs:", dict(outcomes))


def on_foreign(bench: Bench) -> None:
    videos = {name: bench.video(name, Things(views)) for name, views in foreign_views(bench.data).items()}
    chutes = {"trout": "trout-single.mp4", "catfish": "catfish-chute.avi"}
    for name, video in (
        videos | {name: bench.data / "live-fish" / file for name, file in chutes.items()}
    ).items():
        views = [animal.views for animal in count(read_video(video), views=1) if animal.views]
        judges = (catchsort.Classifier(bench.model(fold)).judge for fold in range(bench.folds))
        verdicts = [judge.judge(list(map(as_stored, own))) for judge in judges for own in views]
        unknown = np.mean([verdict["health"].label == "unknown" for verdict in verdicts])
        print(
            f"{name}: {len(views)} seen, unknown {unknown:.1%}", Counter(verdict.lane for verdict in verdicts)
        )


def elsewhere(bench: Bench) -> None:
    """Shrimp of no known disease that other people photographed, on other boards."""
    photos, lanes = find_photos(bench.data / "shrimp-outlines" / "single" / "images"), Counter[str]()
    for fold in range(bench.folds):
        lanes.update(
            verdict.lane for verdict in map(catchsort.Classifier(bench.model(fold)).classify, photos)
        )
    print("shrimp photographed elsewhere:", dict(lanes))


def first_week(bench: Bench) -> None:
    """A station stores photos of a fifth of the shrimp. A model of those alone then sorts two fifths."""
    everything = []
    for fold, colour in enumerate(COLOURS):
        week = bench.work / f"week-{colour}"
        if not week.with_suffix(".onnx").exists():
            seen = _stored_photos(
                bench.video(f"{colour}{fold}", Photos(bench.held_back(fold)), colour=colour), week
            )
            rows = ([path.name, animal["health"], path.stem, "random"] for path, animal in seen)
            write_table(week / "labels.csv", ["file", "health", "animal", "chosen"], rows)
            train(week, week / "run", epochs=bench.week_epochs)
            export(week / "run", week.with_suffix(".onnx"))
        judged, differences, classifier = [], [], catchsort.Classifier(week.with_suffix(".onnx"))
        for other in (fold + 1, fold + 2):
            video = bench.video(f"{colour}{other}", Photos(bench.held_back(other)), colour=colour)
            judged += _matched(video, events := _replayed(video, week.with_suffix(".onnx")))
            if not differences:
                photos = {path.stem: path for path, _ in _stored_photos(video, bench.work / video.stem)}
                live = {f"{event['frame']}-{event['y']}": event["health_p"] for event in events}
                differences = [
                    live[name] - classifier.classify(path)["health"].probability
                    for name, path in photos.items()
                ]
        _summarise(f"first week, {colour} belt", judged)
        print(f"live less stored: {np.mean(differences):+.4f}, {np.abs(differences).mean():.4f} either way")
        everything += judged
    _summarise("first week, all belts", everything)


def _stored_photos(video: Path, folder: Path) -> list[tuple[Path, Event]]:
    """Each animal's photo as a station keeps it, and the truth about it."""
    folder.mkdir(parents=True, exist_ok=True)
    events = []
    for animal in count(read_video(video), views=1):
        if animal.views and not animal.doubt:
            (path := folder / f"{animal.frame}-{animal.y}.jpg").write_bytes(encode_view(animal.views[0]))
            events.append({"frame": animal.frame, "y": animal.y, "path": path})
    return [(event["path"], animal) for animal, event in _matched(video, events)]


def _replayed(video: Path, model: Path) -> list[Event]:
    return [event.model_dump() for event in catchsort.replay(video, model)]


def _truth(video: Path) -> list[Event]:
    return [json.loads(line) for line in truth_path(video).read_text().splitlines()]


def _matched(video: Path, events: Sequence[Event]) -> list[tuple[Event, Event]]:
    """Each event with the true animal that crossed nearest to it."""
    animals = _truth(video)

    def nearest(event: Event) -> Event:
        return min(
            animals, key=lambda own: 15 * abs(own["frame"] - event["frame"]) + abs(own["y"] - event["y"])
        )

    return [(nearest(event), event) for event in events]


def _summarise(title: str, judged: Sequence[tuple[Event, Event]]) -> None:
    events = [event for _, event in judged]
    unknown = np.mean([event["health"] == "unknown" for event in events])
    flagged = np.mean([event["doubt"] == "clump" for event in events])
    print(f"\n{title}: {len(events)} judged, unknown {unknown:.1%}, flagged as several {flagged:.1%}")
    health = [int(animal["health"] == "sick") for animal, _ in judged]
    print(lane_table(lane_counts(health, [event["lane"] for event in events])), flush=True)


PARTS = {
    "photos": on_photos,
    "belts": on_belts,
    "pairs": on_pairs,
    "foreign": on_foreign,
    "elsewhere": elsewhere,
    "week": first_week,
}


@click.command(help=__doc__)
@click.argument("data", type=Path)
@click.argument("work", type=Path)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--folds", type=click.IntRange(1, FOLDS), default=FOLDS, help="Use only the first so many.")
@click.option(
    "--week-epochs", type=click.IntRange(1), help="For the first week's models; by default the recipe's."
)
def main(parts: tuple[str, ...], **options: Any) -> None:
    tune_for_pictures()
    bench = Bench(**options)
    for part in parts or PARTS:
        PARTS[part](bench)


if __name__ == "__main__":
    main()
