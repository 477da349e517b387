"""Judges many photos, on all cores."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from catchsort.core.errors import PhotoError
from catchsort.core.process import tune_for_pictures
from catchsort.core.threads import map_in_threads
from catchsort.core.types import View
from catchsort.core.verdict import Verdict
from catchsort.data.samples import Sample
from catchsort.model.inputs import photo_view
from catchsort.model.judge import Judge


@dataclass(frozen=True)
class JudgedPhoto:
    path: Path
    view: View
    verdict: Verdict


def judge_photos(
    judge: Judge, photos: Sequence[Path | Sample], title: str | None = None
) -> Iterator[JudgedPhoto | PhotoError]:
    """For each photo or labelled animal, in order, its verdict or why it has none."""
    (model,) = judge.models

    def judge_one(photo: Path | Sample) -> JudgedPhoto | PhotoError:
        path, region = (photo.path, photo.region) if isinstance(photo, Sample) else (photo, None)
        try:
            view = photo_view(path, model.spec.input, region)
        except PhotoError as error:
            return error
        return JudgedPhoto(path, view, judge.judge([view]))

    tune_for_pictures()
    return map_in_threads(judge_one, photos, title)
