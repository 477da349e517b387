"""Data sets, recipes, evaluation and reports. `train` does what `catchsort train` does."""

import os
from typing import TYPE_CHECKING, Any

import catchsort  # noqa: F401 (turns telemetry off before onnxruntime loads)

if TYPE_CHECKING:
    from catchsort_train.api import train

__all__ = ["train"]

# OpenMP's threads spin while they wait for each other. On shared cores the spinner uses up the turn of the
# thread that it waits for, at every operation. These are read when PyTorch and scikit-learn load.
os.environ.setdefault("GOMP_SPINCOUNT", "3000")
os.environ.setdefault("KMP_BLOCKTIME", "0")
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")


def __getattr__(name: str) -> Any:
    """Imports on first use, so that `catchsort --help` does not wait for it."""
    if name != "train":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from catchsort_train.api import train

    return train
