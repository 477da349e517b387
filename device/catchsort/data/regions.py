"""Where a labelled animal lies in a photo, and the pixels of that part."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from catchsort.core.types import Floats, Image, View
from catchsort.data.photos import read_photo

MARGIN = 0.1
"""Of the region's longer side, kept all round so that the background can be told from the animal."""
OVERHANG = 0.5
"""Tools let a shape hang over the photo's edge. Much further out, its numbers are in another unit."""
MOST_WRITTEN_POINTS = 2000

Polygon = tuple[tuple[float, float], ...]


@dataclass(frozen=True)
class Region:
    """Polygons in shares of the upright photo's width and height."""

    polygons: tuple[Polygon, ...]
    is_outline: bool
    """They follow the animal's edge. Otherwise they are the corners of a box around it."""

    @classmethod
    def of(
        cls, polygons: Iterable[Sequence[float]], size: Sequence[float] = (1, 1), *, is_outline: bool
    ) -> "Region":
        """From lists of x, y, x, y and so on in a photo of this size. Those without area are dropped."""
        if not all(0 < side < math.inf for side in size):
            raise ValueError("the photo's width and height are not given")
        shapes = [np.array(values, float).reshape(-1, 2) / size for values in polygons]
        if not all((np.abs(shape - 0.5) <= 0.5 + OVERHANG).all() for shape in shapes):
            raise ValueError("a shape lies outside the photo")
        shapes = [shape.clip(0, 1).round(5) for shape in shapes if len(shape) >= 3]
        shapes = [shape for shape in shapes if np.ptp(shape, axis=0).all()]
        is_outline = is_outline and not all(map(_is_box, shapes))
        return cls(tuple(tuple(map(tuple, shape.tolist())) for shape in shapes), is_outline)

    @classmethod
    def box(
        cls,
        box: Sequence[float],
        size: Sequence[float] = (1, 1),
        degrees: float = 0,
        pivot: tuple[float, float] = (0.5, 0.5),
    ) -> "Region":
        """From left, top, width and height, turned clockwise about a point given in shares of the box."""
        left, top, width, height = map(float, box)
        cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
        corners = []
        for across, down in ((0, 0), (1, 0), (1, 1), (0, 1)):
            x, y = (across - pivot[0]) * width, (down - pivot[1]) * height
            corners += [
                left + pivot[0] * width + x * cos - y * sin,
                top + pivot[1] * height + x * sin + y * cos,
            ]
        return cls.of([corners], size, is_outline=False)

    @classmethod
    def parse(cls, text: str, *, is_outline: bool) -> "Region":
        """The reverse of `text`."""
        return cls.of(([*map(float, part.split())] for part in text.split("/")), is_outline=is_outline)

    def text(self) -> str:
        """Short enough for a cell of a spreadsheet, so a very fine outline loses some of its points."""
        step = 1 + sum(map(len, self.polygons)) // MOST_WRITTEN_POINTS
        thinned = [polygon[::step] if len(polygon) > 8 * step else polygon for polygon in self.polygons]
        return " / ".join(" ".join(f"{x:.5f} {y:.5f}" for x, y in polygon) for polygon in thinned)

    def upright(self, orientation: int) -> "Region":
        """For a region that was drawn before the photo's EXIF quarter turn, 5 to 8, was applied."""
        mirror_x, mirror_y = orientation in (6, 7), orientation in (7, 8)
        polygons = (
            [value for x, y in polygon for value in (abs(mirror_x - y), abs(mirror_y - x))]
            for polygon in self.polygons
        )
        return self.of(polygons, is_outline=self.is_outline)

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        """Left, top, right and bottom."""
        xs, ys = zip(*(point for polygon in self.polygons for point in polygon), strict=True)
        return min(xs), min(ys), max(xs), max(ys)


def _is_box(points: Floats) -> bool:
    """Tools write a box, turned or not, as a polygon of its four corners."""
    corners = points[:-1] if (points[0] == points[-1]).all() else points
    return len(corners) == 4 and bool(np.abs(corners[0] + corners[2] - corners[1] - corners[3]).max() < 1e-3)


def read_region(path: Path, region: Region, *, at_least: int) -> View:
    """The region with a margin, and its mask. It keeps `at_least` pixels on its long side if it has them."""
    left, top, right, bottom = region.bounds
    needed = at_least / min(right - left, bottom - top)
    try:
        changed = path.stat().st_mtime_ns
    except (OSError, ValueError):
        changed = 0  # reading it says what is wrong
    photo = _shared_photo(path, changed, 2 ** math.ceil(math.log2(needed)))
    size = np.array(photo.shape[1::-1])
    margin = MARGIN * max((right - left, bottom - top) * size) + 1
    start = np.maximum(size * (left, top) - margin, 0).astype(int)
    end = np.ceil(size * (right, bottom) + margin).astype(int)
    image = photo[start[1] : end[1], start[0] : end[0]].copy()
    mask = np.zeros(image.shape[:2], np.uint8)
    for polygon in region.polygons:  # one at a time, or overlaps would cancel out
        points = np.minimum(np.array(polygon) * size, size - 1) - start
        cv2.fillPoly(mask, [points.astype(np.int32)], (255,))
    return View(image, mask)


@lru_cache(maxsize=2)
def _shared_photo(path: Path, changed: int, at_least: int) -> Image:
    """The animals of one photo are read one after another, and need it decoded only once."""
    return read_photo(path, at_least=at_least)
