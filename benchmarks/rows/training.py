"""Time to reach the accuracy at which a plain fine-tune of the same network ends."""

import csv
import json
import math
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from sklearn.metrics import balanced_accuracy_score

from benchmarks.measure import CATCHSORT, log, run
from benchmarks.peers.environment import run_peer
from benchmarks.workbench import Row, Workbench
from catchsort.data.datasets import read_datasets
from catchsort_export.run_folder import RunFolder
from catchsort_train.recipes import FAST

EPOCHS = (2, 4, 8, 16)
"""Each is a whole run of its own, with its own schedule. The first that is accurate enough is timed."""


@dataclass(frozen=True)
class Trained:
    seconds: float
    accuracy: float


def train(bench: Workbench) -> Iterator[Row]:
    races = [_race(bench, seed) for seed in range(bench.seeds)]
    ours = [own.seconds if own.accuracy >= peer.accuracy else math.inf for own, peer in races]
    theirs = statistics.median(peer.seconds for _, peer in races)
    details = "; ".join(
        f"{own.accuracy:.3f} in {own.seconds:.0f} s against {peer.accuracy:.3f} in {peer.seconds:.0f} s"
        for own, peer in races
    )
    yield Row.race(
        "`train`, to the peer's final accuracy",
        f"a timm and DataLoader fine-tune of the same network, {bench.peer_epochs} epochs",
        (1000 * statistics.median(ours), 1000 * theirs),
        2,
        f"balanced accuracy on the same held-back shrimp, by seed: {details}",
    )


def _race(bench: Workbench, seed: int) -> tuple[Trained, Trained]:
    peer = None
    for epochs in EPOCHS:
        folder = RunFolder(bench.folder())
        own = _train_ours(bench.data / "shrimp", folder, seed, epochs)
        peer = peer or _train_peer(bench, folder, seed)
        log(f"seed {seed}, {epochs} epochs: {own} against {peer}")
        if own.accuracy >= peer.accuracy:
            break
    assert peer is not None
    return own, peer


def _train_ours(data: Path, folder: RunFolder, seed: int, epochs: int) -> Trained:
    finished = run(
        [CATCHSORT, "train", data, "--out", folder.path, "--fold", 0, "--seed", seed, "--epochs", epochs]
    )
    with folder.predictions.open(encoding="utf-8-sig") as file:
        calls = [(row["health"] == "sick", float(row["health_p"]) >= 0.5) for row in csv.DictReader(file)]
    return Trained(finished.cpu, balanced_accuracy_score(*zip(*calls, strict=True)))


def _train_peer(bench: Workbench, ours: RunFolder, seed: int) -> Trained:
    """It learns from every animal that Catchsort did not hold back, on about as many pixels."""
    photos, held_back = (
        {str(sample.path.resolve()): sample.labels["health"] for sample in read_datasets([source])}
        for source in (bench.data / "shrimp", ours.held_back)
    )
    job = {
        "network": FAST.backbone,
        "side": 32 * round(math.sqrt(FAST.input.width * FAST.input.height) / 32),
        "epochs": bench.peer_epochs,
        "seed": seed,
        "fit": [photo for photo in photos.items() if photo[0] not in held_back],
        "held_back": list(held_back.items()),
    }
    description = bench.scratch / "job.json"
    description.write_text(json.dumps(job))
    return Trained(**run_peer("plain_train", description))
