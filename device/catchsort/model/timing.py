"""Times a model, for the station's self-checks and for export."""

import time
from collections.abc import Callable, Sequence

import numpy as np

from catchsort.core.types import View
from catchsort.model.judge import Judge

ROUNDS = 30
SECONDS = 0.5


def seconds_each(works: Sequence[Callable[[], object]], *, budget_s: float = SECONDS) -> list[float]:
    """How long each call takes. They take turns, and the quickest run counts, which shuts out other work.

    The clock is the wall's, since CPU time misses a GPU's work, and ticks only every 16 ms on Windows.
    """
    best = [float("inf")] * len(works)
    deadline = time.perf_counter() + budget_s
    for turn in range(ROUNDS):
        for index, work in enumerate(works):
            for _ in range(2):  # the first run refills the processor's caches
                began = time.perf_counter()
                work()
                best[index] = min(best[index], time.perf_counter() - began)
        if turn and time.perf_counter() > deadline:
            break
    return best


def seconds_per_view(judge: Judge) -> float:
    """How long the judge takes over one view of the usual size, framing included."""
    image = np.random.default_rng(0).integers(40, 216, (256, 256, 3), dtype=np.uint8)
    mask = np.zeros((256, 256), np.uint8)
    mask[80:176, 16:240] = 255
    return seconds_each([lambda: judge.judge([View(image, mask)])])[0]
