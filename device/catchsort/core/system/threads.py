"""Work on many photos at once. The libraries release the interpreter's lock, so threads are enough."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_THREADS = 16
AHEAD = 4
"""Results that may wait for each thread, so that a slow reader does not fill the memory."""


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_in_threads(
    work: Callable[[Item], Result], items: Sequence[Item], title: str | None = None
) -> Iterator[Result]:
    """The results in order. With a title, a terminal shows a progress bar."""
    results = _in_order(work, items)
    if title is None:
        return results
    from tqdm import tqdm

    return iter(tqdm(results, title, len(items), leave=False, disable=None))


def _in_order(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    threads = min(MOST_THREADS, usable_cores())
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > AHEAD * threads:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
