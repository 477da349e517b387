"""Fits the weight formula to weighed animals, and says how far off it will be on others."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from catchsort.core.animal import Measurements
from catchsort.core.errors import DataError, PhotoError
from catchsort.core.types import Floats
from catchsort.data.datasets import Sample, read_datasets
from catchsort.data.photos import read_photo_and_size
from catchsort.data.tables import name_key, read_table
from catchsort.settings import WeightSettings
from catchsort.vision.measure.sharpen import sharpened
from catchsort.vision.measure.size import measure_view
from catchsort.vision.tray import find_animals

WEIGHT = "weight_g"
LEAST_ANIMALS = 5
_SIDE = 1024
_FORMULAS = (("area",), ("area", "length"))
"""Width adds little that area and length do not say."""
_CLEARLY_BETTER = 0.9
"""A longer formula must bring the error down to this share of the shorter one's."""
_CUBE = {"area": 1.5, "length": 0.0}
_PULL = 0.01
"""Draws the powers towards those of animals that keep their shape as they grow, where sizes vary little."""


class UnmeasuredError(PhotoError):
    """The photo is sound, but gives no size."""


@dataclass(frozen=True)
class Fit:
    formula: WeightSettings
    errors: Floats
    """For each photo, estimate / weight - 1, by a formula that was chosen and fitted without its animal."""


def read_weights(path: Path) -> list[tuple[Sample, float]]:
    """The photos in a table that have a weight, each with its grams."""
    table = read_table(path, ("file", WEIGHT))
    grams = dict(zip(table.texts(WEIGHT), table.numbers(WEIGHT).tolist(), strict=True))
    for row, text in zip(table.rows, table.texts(WEIGHT), strict=True):
        if text and not 0 < grams[text] < math.inf:
            raise DataError(f"{table.place(row)}: a weight must be above 0, not {text}")
    return [
        (sample, grams[text])
        for sample in read_datasets([path], strict=False)
        for name, text in sample.columns.items()
        if name_key(name) == name_key(WEIGHT)
    ]


def measure_photo(path: Path, mm_per_px: float) -> Measurements:
    """Of the one animal in a photo, as `catchsort count` measures it."""
    photo, (width, _) = read_photo_and_size(path, at_least=_SIDE)
    animals = find_animals(photo)
    areas = [cv2.countNonZero(animal.views[0].mask) for animal in animals]  # type: ignore[arg-type]
    # A loose leg or a drop beside it is no second animal.
    animals = [animal for animal, area in zip(animals, areas, strict=True) if area > max(areas) / 4]
    if len(animals) != 1:
        raise UnmeasuredError(f"{path}: shows {len(animals)} animals, not one")
    size = measure_view(sharpened(animals[0].views[0]), mm_per_px * width / photo.shape[1])
    if size.area_mm2 is None:
        raise UnmeasuredError(f"{path}: the animal's size is unsure; lay it out straighter")
    return size


def fit_weight(sizes: Sequence[Measurements], grams: Sequence[float], animals: Sequence[str]) -> Fit:
    """One entry for each photo. Photos with the same name in `animals` are held back together."""
    names, groups = np.unique(animals, return_inverse=True)
    if len(names) < LEAST_ANIMALS:
        raise DataError(
            f"a formula needs at least {LEAST_ANIMALS} weighed animals, and there are {len(names)}"
        )
    logs = {
        "area": np.log(np.array([size.area_mm2 for size in sizes], float)),
        "length": np.log(np.array([size.length_mm for size in sizes], float)),
    }
    target = np.log(grams)
    errors = np.empty(len(target))
    for fold in range(folds := min(len(names), 100)):
        held = groups % folds == fold
        offset, powers = _best({name: log[~held] for name, log in logs.items()}, target[~held])
        errors[held] = offset + sum(power * logs[name][held] for name, power in powers.items()) - target[held]
    offset, powers = _best(logs, target)
    if not 0.5 < powers["area"] + powers.get("length", 0) / 2 < 3 or max(map(abs, powers.values())) > 5:
        raise DataError(
            "these weights do not follow the animals' sizes: is each in the row of its own photo?"
        )
    formula = WeightSettings(
        unit="mm",
        factor=float(f"{np.exp(offset):.5g}"),
        **{f"{name}_power": round(power, 5) for name, power in powers.items()},
    )
    return Fit(formula, np.expm1(errors))


def _best(logs: dict[str, Floats], target: Floats) -> tuple[float, dict[str, float]]:
    """The logarithm of the factor, and the powers, of the formula that does best on animals left out."""
    fits = []
    for rank, names in enumerate(_FORMULAS):
        sizes = np.column_stack([logs[name] for name in names])
        centred, usual = sizes - sizes.mean(axis=0), np.array([_CUBE[name] for name in names])
        rest = target - target.mean() - centred @ usual
        solver = np.linalg.solve(centred.T @ centred + _PULL * np.eye(len(names)), centred.T)
        leverage = 1 / len(target) + np.einsum("ij,ji->i", centred, solver)
        error = np.abs((rest - centred @ (solver @ rest)) / (1 - leverage)).mean()
        powers = usual + solver @ rest
        offset = float(target.mean() - sizes.mean(axis=0) @ powers)
        fits.append((error / _CLEARLY_BETTER**rank, offset, dict(zip(names, powers.tolist(), strict=True))))
    return min(fits, key=lambda fit: fit[0])[1:]
