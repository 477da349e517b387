"""Work on many photos at once. OpenCV and numpy release the interpreter's lock, so threads are enough."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import cv2
from tqdm import tqdm

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_in_threads(work: Callable[[Item], Result], items: Sequence[Item], title: str) -> Iterator[Result]:
    """The results in order, with a progress bar on a terminal."""
    pool = ThreadPoolExecutor(min(16, cv2.getNumberOfCPUs()))
    try:
        yield from tqdm(pool.map(work, items), title, len(items), leave=False, disable=None)
    finally:
        pool.shutdown(cancel_futures=True)
