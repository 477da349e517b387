"""The animals that go on a simulated belt: drawn, or cut out of a data set's photos."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from catchsort.core.errors import DataError, PhotoError
from catchsort.core.types import LABELS, View
from catchsort.data.datasets import Sample
from catchsort.data.photos import read_photo
from catchsort.data.regions import read_region
from catchsort.simulator.drawn.crayfish import draw_crayfish

log = logging.getLogger(__name__)

REACH = 1.4
"""An animal's size over all, claws included, in body lengths."""


@dataclass(frozen=True)
class Specimen:
    """One animal's picture, at the size that it has on the belt, and what is known of it."""

    view: View
    health: str = "unknown"
    sex: str = "unknown"
    length: float | None = None
    file: str | None = None
    animal: str | None = None


def drawn(rng: np.random.Generator, length: float, sick_share: float) -> Iterator[Specimen]:
    """Endless crayfish, within a fifth of `length` pixels long."""
    while True:
        sick, female = bool(rng.random() < sick_share), bool(rng.random() < 0.5)
        size = round(length * rng.uniform(0.8, 1.2), 1)
        view = draw_crayfish(rng, sick=sick, female=female, length=size)
        yield Specimen(view, LABELS["health"][sick], LABELS["sex"][female], size)


class Photos:
    """A data set's animals, each cut out when it is first needed."""

    def __init__(self, samples: Sequence[Sample]) -> None:
        self.samples = samples
        self.unreadable: list[Sample] = []
        self._cut: dict[tuple[int, float], Specimen | None] = {}

    def specimens(
        self, rng: np.random.Generator, length: float, *, repeat: bool = True
    ) -> Iterator[Specimen]:
        """Shuffled, with every photo once before any comes again."""
        while True:
            for index in rng.permutation(len(self.samples)).tolist():
                if (index, length) not in self._cut:
                    self._cut[index, length] = self._cut_out(self.samples[index], length * REACH)
                if specimen := self._cut[index, length]:
                    yield specimen
            if not any(self._cut.values()):
                raise DataError("no animal could be cut out of these photos: each needs a plain background")
            if not repeat:
                return

    def _cut_out(self, sample: Sample, size: float) -> Specimen | None:
        from catchsort.vision.segment.photo import cut_out

        try:
            if sample.region is None:
                view = cut_out(read_photo(sample.path, at_least=round(3 * size)))
            else:
                view = read_region(sample.path, sample.region, at_least=round(3 * size))
                view = view if sample.region.is_outline else cut_out(view.image)
        except PhotoError as error:
            log.error("%s", error)
            self.unreadable.append(sample)
            return None
        if view.mask is None:
            log.warning("%s: left out, because the animal could not be cut out", sample.path)
            return None
        mask = cv2.resize(view.mask, view.image.shape[1::-1])
        x, y, width, height = cv2.boundingRect(mask)
        scale = size / (2 * cv2.minEnclosingCircle(cv2.findNonZero(mask))[1])
        image, mask = (
            cv2.resize(
                part[y : y + height, x : x + width], None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA
            )
            for part in (view.image, mask)
        )
        labels = {task: LABELS[task][label] for task, label in sample.labels.items()}
        health, sex = labels.get("health", "unknown"), labels.get("sex", "unknown")
        return Specimen(View(image, mask), health, sex, None, str(sample.path), sample.animal)
