"""Labelled inputs that a run keeps, so that export needs nothing outside the run's folder."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from catchsort.core.types import LABELS, Floats, Task, View
from catchsort.model.inputs import prepare_all
from catchsort.model.spec import InputSpec
from catchsort_export.augment import varied_row

NO_LABEL = -1
MEASURING_ERROR = 0.02


@dataclass(frozen=True)
class Cases:
    """Views of animals, or rows of measurements, with their labels."""

    items: Sequence[View] | Floats
    labels: dict[Task, Floats]
    """For every task, an index into `LABELS[task]` or `NO_LABEL` for each item."""
    animals: Sequence[str]

    def __len__(self) -> int:
        return len(self.items)

    def subset(self, chosen: Floats) -> "Cases":
        items = self.items[chosen] if isinstance(self.items, np.ndarray) else [self.items[i] for i in chosen]
        labels = {task: values[chosen] for task, values in self.labels.items()}
        return Cases(items, labels, [self.animals[index] for index in chosen])

    def rows(self, spec: InputSpec) -> Floats:
        """The model's input for each item."""
        if isinstance(self.items, np.ndarray):
            return self.items
        return prepare_all(self.items, spec)

    def varied(self, spec: InputSpec, count: int, seed: int) -> tuple[Floats, Floats]:
        """`count` rows as other belts might show the items, and the item behind each."""
        rng = np.random.default_rng(seed)
        chosen = np.resize(rng.permutation(len(self)), count)
        if isinstance(self.items, np.ndarray):
            rows = self.items[chosen]
            return (rows * rng.normal(1, MEASURING_ERROR, rows.shape)).astype(np.float32), chosen
        return np.stack([varied_row(self.items[index], spec, rng) for index in chosen.tolist()]), chosen

    def one_per_animal(self, task: Task, seed: int = 0) -> Floats:
        """A random labelled item of each animal, since a belt shows one side."""
        order = np.random.default_rng(seed).permutation(np.flatnonzero(self.labels[task] != NO_LABEL))
        first = {(self.animals[index], self.labels[task][index]): index for index in order}
        return np.array(sorted(first.values()), int)

    def save(self, path: Path) -> None:
        arrays: dict[str, Floats] = {"animals": np.array(self.animals, str)}
        arrays |= {str(task): labels for task, labels in self.labels.items()}
        if isinstance(self.items, np.ndarray):
            arrays["rows"] = self.items
        else:
            for index, view in enumerate(self.items):
                arrays[f"image{index}"] = cv2.imencode(".png", view.image)[1]
                if view.mask is not None:
                    arrays[f"mask{index}"] = cv2.imencode(".png", view.mask)[1]
        np.savez(path, allow_pickle=False, **arrays)

    @classmethod
    def load(cls, path: Path) -> "Cases":
        with np.load(path) as stored:
            arrays = dict(stored)
        animals = arrays["animals"].tolist()
        labels = {task: arrays[task] for task in LABELS}
        if "rows" in arrays:
            return cls(arrays["rows"], labels, animals)
        pictures = {
            name: np.asarray(cv2.imdecode(data, cv2.IMREAD_UNCHANGED))
            for name, data in arrays.items()
            if name.startswith(("image", "mask"))
        }
        views = [
            View(pictures[f"image{index}"], pictures.get(f"mask{index}")) for index in range(len(animals))
        ]
        return cls(views, labels, animals)
