"""Counts, measures and judges the animals in a photo, and draws what was found."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from catchsort.core.animal import Animal, Measurements
from catchsort.core.types import Image
from catchsort.core.verdict import CHECK, PASS, REJECT, Verdict
from catchsort.data.photos import read_photo_and_size
from catchsort.model.judge import Judge
from catchsort.settings import Settings, WeightSettings
from catchsort.sorting.lanes import Choice, choose_lane
from catchsort.vision.measure.sharpen import sharpened
from catchsort.vision.measure.size import measure
from catchsort.vision.tray import find_animals

DECODE_SIDE = 2000
"""A larger photo is read at a fraction of its size that is at least this long."""
_LEAST_PICTURE_SIDE = 1000
_COLOURS = {PASS: (70, 220, 60), CHECK: (0, 190, 255), REJECT: (60, 50, 255)}
_OTHER_LANE = (255, 170, 50)


@dataclass(frozen=True)
class TrayAnimal:
    animal: Animal
    size: Measurements
    verdict: Verdict
    choice: Choice | None
    """None without a model."""


@dataclass(frozen=True)
class Tray:
    photo: Image
    zoom: float
    """Pixels of the file for each pixel of `photo`."""
    animals: list[TrayAnimal]

    def records(self) -> list[dict[str, Any]]:
        """The flat fields of each animal, with places in the file's pixels."""
        records = []
        for number, found in enumerate(self.animals, 1):
            x, y, *box = (round(self.zoom * v) for v in (found.animal.x, found.animal.y, *_box(found.animal)))
            record = {"number": number, "x": x, "y": y, "box": box, "doubt": found.animal.doubt}
            record |= asdict(found.size)
            if found.choice:
                record |= found.verdict.fields() | asdict(found.choice)
            records.append(record)
        return records

    def draw(self) -> Image:
        """The photo with each animal outlined in its lane's colour, and numbered."""
        scale = max(1, _LEAST_PICTURE_SIDE / max(self.photo.shape[:2]))
        picture = cv2.resize(self.photo, None, fx=scale, fy=scale)
        line = round(max(picture.shape) / 500)
        for found in self.animals:
            lane = found.choice.lane if found.choice else CHECK if found.animal.doubt else PASS
            outlines = [np.rint(points * scale).astype(np.int32) for points in _outlines(found.animal)]
            cv2.polylines(picture, outlines, True, _COLOURS.get(lane, _OTHER_LANE), line, cv2.LINE_AA)
        for number, found in enumerate(self.animals, 1):
            _write(picture, str(number), scale * np.array([found.animal.x, found.animal.y]), 7 * line)
        _write(picture, f"{len(self.animals)} found", np.array([55, 14]) * line, 14 * line)
        return picture


def count_tray(path: Path, judge: Judge, settings: Settings, mm_per_px: float | None) -> Tray:
    """`mm_per_px` is the scale of the file's own pixels."""
    photo, (width, _) = read_photo_and_size(path, at_least=DECODE_SIDE)
    zoom = width / photo.shape[1]
    animals = []
    for animal in find_animals(photo):
        size = measure_found(animal, mm_per_px * zoom, settings.weight) if mm_per_px else Measurements()
        verdict = replace(judge.judge(animal.views), doubt=animal.doubt)
        choice = choose_lane(verdict, size, settings.lanes) if judge.models else None
        animals.append(TrayAnimal(animal, size, verdict, choice))
    return Tray(photo, zoom, animals)


def measure_found(animal: Animal, mm_per_px: float, weight: WeightSettings | None = None) -> Measurements:
    """With the outline moved onto the animal's real edge, as `weigh` measures."""
    return measure(replace(animal, views=(sharpened(animal.views[0]),)), mm_per_px, weight)


def _box(animal: Animal) -> tuple[float, float, float, float]:
    left, top, right, bottom = animal.reach
    return animal.x - left, animal.y - top, left + right, top + bottom


def _outlines(animal: Animal) -> list[Image]:
    mask = animal.views[0].mask
    assert mask is not None
    outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return [outline - cv2.boundingRect(mask)[:2] + _box(animal)[:2] for outline in outlines]


def _write(picture: Image, text: str, centre: Image, height: float) -> None:
    """White on a black plate, which reads on any tray."""
    font = cv2.FONT_HERSHEY_SIMPLEX
    weight = max(1, round(height / 12))
    scale = cv2.getFontScaleFromHeight(font, round(height), weight)
    half = np.array(cv2.getTextSize(text, font, scale, weight)[0]) / 2
    corners = [(centre + way * (half + height / 6)).astype(int).tolist() for way in (-1, 1)]
    cv2.rectangle(picture, corners[0], corners[1], (0, 0, 0), cv2.FILLED)
    start = (centre + half * (-1, 0.8)).astype(int).tolist()
    cv2.putText(picture, text, start, font, scale, (255, 255, 255), weight, cv2.LINE_AA)
