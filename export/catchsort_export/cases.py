"""Labelled inputs that a run keeps, so that export needs nothing outside the run's folder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from catchsort.core.types import LABELS, Floats, Task, View
from catchsort.model.scores.scoring import NO_LABEL
from catchsort.model.spec import InputSpec
from catchsort.model.views.inputs import prepare_all
from catchsort_export.augment import varied_row

MEASURING_ERROR = 0.02


@dataclass(frozen=True)
class Cases:
    """Views of animals, or rows of measurements, with their labels."""

    items: Sequence[View] | Floats
    labels: dict[Task, Floats]
    """For every task, each item's place among the classes, or `NO_LABEL`."""
    animals: Sequence[str]
    columns: dict[str, Floats] = field(default_factory=dict)
    """Further columns, by which results are broken down."""

    def __len__(self) -> int:
        return len(self.items)

    def subset(self, chosen: Floats) -> "Cases":
        items = self.items[chosen] if isinstance(self.items, np.ndarray) else [self.items[i] for i in chosen]
        animals = [self.animals[index] for index in chosen]
        return Cases(items, take(self.labels, chosen), animals, take(self.columns, chosen))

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

    def save(self, path: Path) -> None:
        arrays: dict[str, Floats] = {"animals": np.array(self.animals, str)}
        arrays |= flatten("labels", self.labels) | flatten("columns", self.columns)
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
        # The first run folders name health and sex directly.
        labels = unflatten("labels", arrays) or {task: arrays[task] for task in LABELS}
        columns = unflatten("columns", arrays)
        if "rows" in arrays:
            return cls(arrays["rows"], labels, animals, columns)
        pictures = {
            name: np.asarray(cv2.imdecode(data, cv2.IMREAD_UNCHANGED))
            for name, data in arrays.items()
            if name.startswith(("image", "mask"))
        }
        views = [
            View(pictures[f"image{index}"], pictures.get(f"mask{index}")) for index in range(len(animals))
        ]
        return cls(views, labels, animals, columns)


def one_per_animal(labels: Floats, animals: Sequence[str] | Floats) -> Floats:
    """A random labelled item of each animal, since a belt shows one side."""
    order = np.random.default_rng(0).permutation(np.flatnonzero(labels != NO_LABEL))
    first = {(animals[index], labels[index]): index for index in order}
    return np.array(sorted(first.values()), int)


def take(columns: Mapping[str, Floats], chosen: Floats) -> dict[str, Floats]:
    return {name: values[chosen] for name, values in columns.items()}


def flatten(part: str, columns: Mapping[str, Floats]) -> dict[str, Floats]:
    """Named arrays as entries of an `.npz` file. They are numbered, since a user's names may be any text."""
    numbered = {f"{part}{index}": values for index, values in enumerate(columns.values())}
    return {part: np.array(list(columns), str), **numbered}


def unflatten(part: str, arrays: Mapping[str, Floats]) -> dict[str, Floats]:
    return {str(name): arrays[f"{part}{index}"] for index, name in enumerate(arrays.get(part, ()))}
