"""Judges many photos, on all cores."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import cv2

from catchsort.errors import PhotoError
from catchsort.model.inputs import photo_view
from catchsort.model.judge import Judge
from catchsort.types import Verdict, View


@dataclass(frozen=True)
class JudgedPhoto:
    path: Path
    view: View
    verdict: Verdict


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def judge_photos(judge: Judge, paths: Iterable[Path]) -> Iterator[JudgedPhoto | PhotoError]:
    """For each path, in order, its verdict or why it has none."""
    (model,) = judge.models

    def judge_one(path: Path) -> JudgedPhoto | PhotoError:
        try:
            view = photo_view(path, model.spec.input)
        except PhotoError as error:
            return error
        return JudgedPhoto(path, view, judge.judge([view]))

    cv2.setNumThreads(1)  # whole photos share out better than parts of one
    cores = usable_cores()
    pending: deque[Future[JudgedPhoto | PhotoError]] = deque()
    with ThreadPoolExecutor(cores) as pool:
        for path in paths:
            pending.append(pool.submit(judge_one, path))
            if len(pending) > 4 * cores:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
