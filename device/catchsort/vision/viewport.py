"""The watched region of a frame, as a small working picture in which animals travel to the right."""

import math

import cv2

from catchsort.core.errors import SettingsError
from catchsort.core.types import Box, Direction, Image

PIXELS = 256 * 144
"""The working picture's size. Every look costs in proportion to it."""
LEAST_LENGTH = 64
"""Frame pixels along the direction of travel. In fewer, an animal cannot be followed up to the line."""
LEAST_WIDTH = 32

Edges = tuple[float, float, float, float]
"""Left, top, right and bottom in the working picture."""

_WAYS = {"right": 1, "down": 1j, "left": -1, "up": -1j}
_TURNS = {"down": cv2.ROTATE_90_COUNTERCLOCKWISE, "left": cv2.ROTATE_180, "up": cv2.ROTATE_90_CLOCKWISE}
_TURNS_BACK = {"down": cv2.ROTATE_90_CLOCKWISE, "left": cv2.ROTATE_180, "up": cv2.ROTATE_90_COUNTERCLOCKWISE}


def check_region(region: Box | None, width: int, height: int, direction: Direction | None = None) -> None:
    """Raises SettingsError for a region in which animals cannot be counted."""
    x, y, wide, high = region or (0, 0, width, height)
    if min(x, y) < 0 or x + wide > width or y + high > height:
        raise SettingsError(f"the region {x},{y},{wide},{high} is not inside the {width}x{height} picture")
    least_wide = LEAST_WIDTH if direction in ("up", "down") else LEAST_LENGTH
    least_high = LEAST_WIDTH if direction in ("left", "right") else LEAST_LENGTH
    if wide < least_wide or high < least_high:
        raise SettingsError(
            f"the {'region' if region else 'picture'} is {wide}x{high} pixels, too small to follow an animal"
            f" through: it must be at least {least_wide}x{least_high}"
        )


class Viewport:
    """Converts between a frame and its working picture. In both, pixel corners lie at whole numbers."""

    def __init__(self, shape: tuple[int, ...], region: Box | None, direction: Direction = "right") -> None:
        check_region(region, shape[1], shape[0], direction)
        self.direction = direction
        self._region = region or (0, 0, shape[1], shape[0])
        width, height = self._region[2:]
        self._upright = direction in ("up", "down")
        length, breadth = (height, width) if self._upright else (width, height)
        shrink = max(1.0, min(math.sqrt(width * height / PIXELS), length / LEAST_LENGTH))
        self.along, self.across = round(length / shrink), max(LEAST_WIDTH, round(breadth / shrink))
        self.zoom = length / self.along
        """Frame pixels to one of the working picture's."""
        way = _WAYS[direction]
        self._forward, self._sideways = way * self.zoom, 1j * way * breadth / self.across
        middle = complex(self._region[0] + width / 2, self._region[1] + height / 2)
        self._origin = middle - (self.along * self._forward + self.across * self._sideways) / 2

    def shrink(self, image: Image, size: tuple[int, int] | None = None) -> Image:
        """The working picture; or the same view with another number of pixels along and across."""
        x, y, width, height = self._region
        return self.resample(image[y : y + height, x : x + width], size or (self.along, self.across))

    def crop(self, image: Image, edges: Edges) -> Image:
        """Part of the frame, neither copied nor turned."""
        x, y, width, height = self.frame_box(edges)
        return image[y : y + height, x : x + width]

    def resample(self, crop: Image, size: tuple[int, int]) -> Image:
        """Part of a frame, turned like the working picture, with this many pixels along and across."""
        small = cv2.resize(crop, size[::-1] if self._upright else size)
        return small if self.direction == "right" else cv2.rotate(small, _TURNS[self.direction])

    def turn_back(self, image: Image) -> Image:
        return image if self.direction == "right" else cv2.rotate(image, _TURNS_BACK[self.direction])

    def frame_point(self, x: float, y: float) -> tuple[int, int]:
        point = self._origin + x * self._forward + y * self._sideways
        return round(point.real), round(point.imag)

    def frame_box(self, edges: Edges) -> Box:
        (x0, y0), (x1, y1) = self.frame_point(edges[0], edges[1]), self.frame_point(edges[2], edges[3])
        return min(x0, x1), min(y0, y1), abs(x1 - x0), abs(y1 - y0)


def overlap(first: Edges, second: Edges) -> bool:
    return first[0] < second[2] and second[0] < first[2] and first[1] < second[3] and second[1] < first[3]


def shifted(edges: Edges, step: complex) -> Edges:
    return edges[0] + step.real, edges[1] + step.imag, edges[2] + step.real, edges[3] + step.imag
