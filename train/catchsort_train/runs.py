"""Writes a run's folder: all that `export` needs, from any recipe's float graph."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from catchsort.core.files import replacing
from catchsort.core.threads import usable_cores
from catchsort.core.types import Floats
from catchsort.model.runtime import Model
from catchsort.model.spec import ModelSpec
from catchsort_export.cases import NO_LABEL, Cases
from catchsort_export.run_folder import Part, RunFolder
from catchsort_export.stamp import stamp
from catchsort_train.splits import Split

if TYPE_CHECKING:
    import onnx

MOST_KEPT: dict[Part, int] = {"calibration": 256, "thresholds": 2000, "held-back": 2000}


def is_leader() -> bool:
    """Under `torchrun` every process trains, and the first alone writes."""
    return os.environ.get("RANK", "0") == "0"


def write_run(run: RunFolder, graph: "onnx.ModelProto", spec: ModelSpec, cases: Cases, split: Split) -> Model:
    """The float model, as any later command will load it."""
    run.float_model.unlink(missing_ok=True)
    parts: dict[Part, Floats] = {
        "calibration": split.fit,
        "thresholds": split.thresholds,
        "held-back": split.held_back,
    }
    for part, indices in parts.items():
        run.save_cases(part, cases.subset(_some(indices, cases, MOST_KEPT[part])))
    with replacing(run.float_model) as file:
        file.write(stamp(graph, spec))
    return Model(run.float_model, threads=usable_cores())


def _some(indices: Floats, cases: Cases, most: int) -> Floats:
    """At most `most` at random, and a few more if a task would otherwise have none."""
    order = np.random.default_rng(0).permutation(indices)
    labelled = [order[labels[order] != NO_LABEL][: most // 8] for labels in cases.labels.values()]
    return np.unique(np.concatenate([order[:most], *labelled]))


def save_arrays(path: Path, **arrays: Floats) -> None:
    """The file is whole or absent, whenever the process ends."""
    with replacing(path) as file:
        np.savez(file, allow_pickle=False, **arrays)
