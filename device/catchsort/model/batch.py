"""Judges many photos, on all cores."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from catchsort.core.errors import PhotoError
from catchsort.core.process import tune_for_pictures
from catchsort.core.threads import map_in_threads
from catchsort.core.types import View
from catchsort.core.verdict import Verdict
from catchsort.model.inputs import photo_view
from catchsort.model.judge import Judge


@dataclass(frozen=True)
class JudgedPhoto:
    path: Path
    view: View
    verdict: Verdict


def judge_photos(
    judge: Judge, paths: Sequence[Path], title: str | None = None
) -> Iterator[JudgedPhoto | PhotoError]:
    """For each path, in order, its verdict or why it has none."""
    (model,) = judge.models

    def judge_one(path: Path) -> JudgedPhoto | PhotoError:
        try:
            view = photo_view(path, model.spec.input)
        except PhotoError as error:
            return error
        return JudgedPhoto(path, view, judge.judge([view]))

    tune_for_pictures()
    return map_in_threads(judge_one, paths, title)
