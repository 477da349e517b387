"""The watched part of the frame, shrunk and turned so that the belt runs to the right."""

import math

import cv2

from catchsort.core.errors import SettingsError
from catchsort.core.types import Box, Direction, Image

MAP_PIXELS = 320 * 180
LEAST_SIDE = 16
_TURNS = {"down": cv2.ROTATE_90_COUNTERCLOCKWISE, "left": cv2.ROTATE_180, "up": cv2.ROTATE_90_CLOCKWISE}
_TURNS_BACK = {"down": cv2.ROTATE_90_CLOCKWISE, "left": cv2.ROTATE_180, "up": cv2.ROTATE_90_COUNTERCLOCKWISE}


class Viewport:
    """Converts between a frame and its map. In both, pixel corners lie at whole numbers."""

    def __init__(self, shape: tuple[int, ...], region: Box | None, direction: Direction) -> None:
        x, y, width, height = region or (0, 0, shape[1], shape[0])
        if min(x, y) < 0 or x + width > shape[1] or y + height > shape[0]:
            raise SettingsError(
                f"the region {x},{y},{width},{height} is not inside the {shape[1]}x{shape[0]} picture"
            )
        if min(width, height) < LEAST_SIDE:
            raise SettingsError(f"the watched region must be at least {LEAST_SIDE} pixels each way")
        self.direction = direction
        self._region = (x, y, width, height)
        self._upright = direction in ("up", "down")
        along, across = (height, width) if self._upright else (width, height)
        shrink = max(1.0, math.sqrt(width * height / MAP_PIXELS))
        self.along, self.across = round(along / shrink), round(across / shrink)
        self.zoom = along / self.along
        """Frame pixels to a map pixel."""
        self._zoom_across = across / self.across

    def map(self, image: Image) -> Image:
        x, y, width, height = self._region
        return self.resample(image[y : y + height, x : x + width], self.along, self.across)

    def crop(self, image: Image, first: complex, last: complex) -> Image:
        """A copy of the part of the frame between two corners on the map."""
        x, y, width, height = self.frame_box(first.real, first.imag, last.real, last.imag)
        return image[y : y + height, x : x + width].copy()

    def resample(self, crop: Image, along: int, across: int) -> Image:
        """Part of a frame at this size, turned like the map."""
        small = cv2.resize(crop, (across, along) if self._upright else (along, across))
        return small if self.direction == "right" else cv2.rotate(small, _TURNS[self.direction])

    def turn_back(self, image: Image) -> Image:
        return image if self.direction == "right" else cv2.rotate(image, _TURNS_BACK[self.direction])

    def frame_point(self, x: float, y: float) -> tuple[int, int]:
        left, top, width, height = self._region
        along, across = round(x * self.zoom), round(y * self._zoom_across)
        if self.direction == "right":
            return left + along, top + across
        if self.direction == "left":
            return left + width - along, top + height - across
        if self.direction == "down":
            return left + width - across, top + along
        return left + across, top + height - along

    def frame_box(self, left: float, top: float, right: float, bottom: float) -> Box:
        (x0, y0), (x1, y1) = self.frame_point(left, top), self.frame_point(right, bottom)
        return min(x0, x1), min(y0, y1), abs(x1 - x0), abs(y1 - y0)
