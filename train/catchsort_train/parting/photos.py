"""The licensed photos that the network may learn from, and the scenes that they belong to."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from catchsort.core.types import Floats, Image, View
from catchsort.data.photos import read_photo
from catchsort.vision.segment.photo import cut_out

SCENES = {
    "blue": r"blue-|WIN_20230228|WIN_20230618",
    "green": r"green-|WIN_20230221|IMG2023061816[34]|"
    r"(16-[47]|17-1|18-7|19-1|20-[13]|21-[568]|23-[025]|44-5)\D",
    "steel-a": r"steel-a-|IMG20240124",
    "steel-c": r"steel-c-|IMG20240331",
    "white": r"white-|tray-|IMG_2|IMG_00",
}
"""File names of photos that share a board or animals, whichever folder they are in."""
HELD_BACK = ("blue", "green", "steel-c")
"""Scenes that the network never sees, so that it can be measured on them."""
SPRITE_SIZE = 44
"""The square root of a cut-out's area, in pixels."""


@dataclass(frozen=True)
class Scene:
    """A picture, and a map that numbers its animals from 1."""

    image: Image
    labels: Image
    name: str = ""

    @cached_property
    def sizes(self) -> Floats:
        """The square root of each label's area."""
        return np.sqrt(np.bincount(self.labels.ravel(), minlength=256))

    @cached_property
    def size(self) -> float:
        """Of a usual animal."""
        present = self.sizes[1:][self.sizes[1:] > 0]
        return float(np.quantile(present, 0.6)) if len(present) else SPRITE_SIZE

    @cached_property
    def halved(self) -> "Scene":
        return self.scaled(0.5)

    def scaled(self, scale: float) -> "Scene":
        image = cv2.resize(self.image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        labels = cv2.resize(self.labels, image.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        return Scene(image, labels, self.name)


def scene_of(path: Path) -> str:
    return next((name for name, pattern in SCENES.items() if re.match(pattern, path.name)), "other")


def read_outlined(path: Path) -> Scene:
    """A photo with its YOLO polygons."""
    image = read_photo(path)
    lines = (path.parents[1] / "labels" / f"{path.stem}.txt").read_text().splitlines()
    polygons = [np.array(line.split()[1:], float).reshape(-1, 2) * image.shape[1::-1] for line in lines]
    outlines = sorted((polygon.astype(np.int32) for polygon in polygons), key=cv2.contourArea, reverse=True)
    labels = np.zeros(image.shape[:2], np.uint8)
    for number, outline in enumerate(outlines, 1):
        cv2.fillPoly(labels, [outline], (number,))
    return Scene(image, labels, scene_of(path))


def outlined_scenes(data: Path, held_back: tuple[str, ...]) -> list[Scene]:
    paths = sorted(data.glob("shrimp-outlines/*/images/*.jpg"))
    scenes = (read_outlined(path) for path in paths if scene_of(path) not in held_back)
    return [scene.scaled(min(1, SPRITE_SIZE / scene.size)) for scene in scenes]


def board_scenes(data: Path) -> list[Scene]:
    """Single shrimp on plain boards, which `cut_out` can outline."""
    scenes = []
    for path in sorted(data.glob("shrimp/*/*.jpg"))[::3]:
        view = cut_out(read_photo(path, at_least=192))
        if view.mask is not None:
            image = cv2.resize(view.image, view.mask.shape[::-1], interpolation=cv2.INTER_AREA)
            body = cv2.morphologyEx(view.mask, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
            scenes.append(Scene(image, body // 255, "board"))
    return scenes


def crab_photos(data: Path) -> list[Image]:
    """Each shows one crab, mostly in a hand, with no outline. Every third crab is held back."""
    crabs = [folder for index, folder in enumerate(sorted(data.glob("crabs/*/*/"))) if index % 3]
    photos = (read_photo(path, at_least=256) for folder in crabs for path in sorted(folder.glob("*.jpg")))
    return [cv2.resize(photo, (256, 256), interpolation=cv2.INTER_AREA) for photo in photos]


def whole_animals(scene: Scene) -> list[View]:
    """Cut-outs of the animals that neither a neighbour nor the picture's edge hides."""
    views = []
    for number in np.flatnonzero(scene.sizes[1:] > 0.6 * scene.size) + 1:
        mask = (scene.labels == number).astype(np.uint8) * 255
        around = scene.labels[cv2.dilate(mask, np.ones((3, 3), np.uint8)) > mask]
        x, y, width, height = cv2.boundingRect(mask)
        inside = min(x, y, mask.shape[1] - x - width, mask.shape[0] - y - height) > 0
        if inside and np.mean(around > 0) < 0.15:
            box = np.s_[y - 1 : y + height + 1, x - 1 : x + width + 1]
            views.append(View(scene.image[box], mask[box]))
    return views
