"""Work on many photos at once. OpenCV and numpy release the interpreter's lock, so threads are enough."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from tqdm import tqdm

from catchsort.model.batch import usable_cores

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_in_threads(work: Callable[[Item], Result], items: Sequence[Item], title: str) -> Iterator[Result]:
    """The results in order, with a progress bar on a terminal."""
    pool = ThreadPoolExecutor(min(16, usable_cores()))
    try:
        yield from tqdm(pool.map(work, items), title, len(items), leave=False, disable=None)
    finally:
        pool.shutdown(cancel_futures=True)
