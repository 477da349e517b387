"""`train` against a plain fine-tune of the same network, for as many epochs on the same animals."""

import csv
import json
import math
from collections.abc import Iterator
from pathlib import Path

from sklearn.metrics import balanced_accuracy_score

from benchmarks.measure import CATCHSORT, run
from benchmarks.peers.environment import run_peer
from benchmarks.workbench import Row, Workbench
from catchsort.data.datasets import read_datasets
from catchsort_export.run_folder import RunFolder
from catchsort_train.data.splits import FOLDS
from catchsort_train.network.learner import default_epochs
from catchsort_train.network.processes import join_processes
from catchsort_train.recipes import FAST

FROZEN_GROUPS = 3


def train(bench: Workbench) -> Iterator[Row]:
    """With a fifth held back, `train` fits once for each other fifth to set its threshold, and once more."""
    folder, shrimp = RunFolder(bench.folder()), bench.data / "shrimp"
    photos = _labelled(shrimp)
    epochs = bench.epochs or default_epochs(FAST, len(photos), join_processes())
    ours = run([CATCHSORT, "train", shrimp, "--out", folder.path, "--fold", 0, "--epochs", epochs])
    with folder.predictions.open(encoding="utf-8-sig") as file:
        calls = [(row["health"] == "sick", float(row["health_p"]) >= 0.5) for row in csv.DictReader(file)]
    held_back = _labelled(folder.held_back)
    job = {
        "network": FAST.backbone,
        "frozen": FROZEN_GROUPS,
        "groups": FAST.groups,
        "side": round(math.sqrt(FAST.input.width * FAST.input.height)),
        "epochs": epochs,
        "seed": 0,
        "fit": [photo for photo in photos.items() if photo[0] not in held_back],
        "held_back": list(held_back.items()),
    }
    (description := bench.scratch / "job.json").write_text(json.dumps(job))
    peer = run_peer("plain_train", description)
    # Each further fit leaves one of the four fifths out.
    folded = peer["seconds"] + (FOLDS - 2) * peer["fitting"]
    yield Row.race(
        "`train`, with a threshold from folds",
        "timm and a DataLoader on the same shortened, partly frozen network: one fit timed, four reckoned",
        (1000 * ours.cpu, 1000 * folded),
        2,
        f"{epochs} epochs each; balanced accuracy on {len(calls)} unseen photos is "
        f"{balanced_accuracy_score(*zip(*calls, strict=True)):.2f} against {peer['accuracy']:.2f}; "
        f"the peer's one fit alone takes {peer['seconds']:.0f} s",
    )


def _labelled(source: Path) -> dict[str, int]:
    return {str(sample.path.resolve()): sample.labels["health"] for sample in read_datasets([source])}
