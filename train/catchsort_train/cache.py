"""What a run keeps so that a repeated command goes on where it stopped."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path

import numpy as np

from catchsort.core.disk.files import replacing
from catchsort.core.types import Floats


def is_leader() -> bool:
    """Under `torchrun` every process trains, and the first alone writes."""
    return os.environ.get("RANK", "0") == "0"


def fingerprint(*facts: object) -> str:
    """Names what is cached, so that it is used again only for the same inputs."""
    digest = hashlib.sha256()
    for fact in facts:
        digest.update(fact.tobytes() if isinstance(fact, np.ndarray) else repr(fact).encode())
        digest.update(b"\0")
    return digest.hexdigest()[:12]


def cached(path: Path, compute: Callable[[], dict[str, Floats]]) -> dict[str, Floats]:
    """The arrays in the file, computed first if it is not there. It is whole or absent at any moment."""
    if path.exists():
        with np.load(path) as stored:
            return dict(stored)
    path.parent.mkdir(parents=True, exist_ok=True)
    arrays = compute()
    if is_leader():
        with replacing(path) as file:
            np.savez(file, allow_pickle=False, **arrays)
    return arrays
