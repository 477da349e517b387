"""Judges photos with a model file: the `classify` command, and the Python API."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from catchsort.core.errors import PhotoError
from catchsort.core.system.threads import map_in_threads
from catchsort.core.types import Image, Task, View
from catchsort.core.verdict import Verdict
from catchsort.data.samples import Sample
from catchsort.model.judge import Judge
from catchsort.model.runtime import Model
from catchsort.model.views.inputs import animal_view, open_photo, photo_view
from catchsort.vision.tray import holds_several

Photo = str | os.PathLike[str] | Image | Sample


@dataclass(frozen=True)
class JudgedPhoto:
    view: View
    """The part that the model saw."""
    verdict: Verdict


class Classifier:
    """A model file, loaded and checked. Several threads may use it at once."""

    def __init__(self, path: str | os.PathLike[str], *, threads: int = 1) -> None:
        self.model = Model(Path(path), threads=threads)
        self.judge = Judge([self.model])

    @property
    def tasks(self) -> dict[Task, tuple[str, ...]]:
        """The classes of each task."""
        return {task: spec.labels for task, spec in self.model.spec.tasks.items()}

    def classify(self, photo: Photo) -> Verdict:
        """The verdict on the one animal in a photo, given as a path or as a uint8 array in BGR order."""
        return self._examine(photo).verdict

    def classify_all(
        self, photos: Sequence[Photo], title: str | None = None
    ) -> Iterator[JudgedPhoto | PhotoError]:
        """For each photo, in order, its verdict or why it has none. It uses all cores."""

        def attempt(photo: Photo) -> JudgedPhoto | PhotoError:
            try:
                return self._examine(photo)
            except PhotoError as error:
                return error

        return map_in_threads(attempt, photos, title)

    def _examine(self, photo: Photo) -> JudgedPhoto:
        spec = self.model.spec.input
        if isinstance(photo, Sample) and photo.region is not None:
            view = photo_view(photo.path, spec, photo.region)
            return JudgedPhoto(view, self.judge.judge([view]))
        if isinstance(photo, np.ndarray):
            whole = View(_checked(photo))
        else:
            whole = open_photo(photo.path if isinstance(photo, Sample) else Path(photo), spec)
        view = animal_view(whole, spec)
        verdict = self.judge.judge([view])
        # The cut-out keeps only the largest animal, so the model itself cannot see any others.
        crowded = whole.mask is None and holds_several(whole.image)
        return JudgedPhoto(view, replace(verdict, doubt="clump") if crowded else verdict)


def _checked(image: Image) -> Image:
    if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3 or not image.size:
        raise PhotoError(
            f"a picture must be uint8, height x width x 3 in BGR order, not {image.dtype} of {image.shape}"
        )
    return np.ascontiguousarray(image)
