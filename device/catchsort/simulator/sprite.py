"""An animal's picture, turned and ready to lay on a frame."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from catchsort.core.types import Box, Image, View


@dataclass(frozen=True)
class Sprite:
    """All three pictures are the same size, with the animal's centroid at `centre`."""

    colour: Image
    """Already multiplied by the animal's opacity."""
    clear: Image
    """How much of the belt shows through the animal and its shadow, from 0 to 255."""
    mask: Image
    centre: tuple[int, int]

    @classmethod
    def turned(cls, view: View, degrees: float, shadow: float) -> "Sprite":
        """`shadow` is how far the shadow falls, in pixels; 0 for none."""
        assert view.mask is not None
        moments = cv2.moments(view.mask)
        pivot = (moments["m10"] / moments["m00"], moments["m01"] / moments["m00"])
        turn = cv2.getRotationMatrix2D(pivot, degrees, 1)
        outline = cv2.transform(cv2.convexHull(cv2.findNonZero(view.mask)), turn)
        x, y, width, height = cv2.boundingRect(outline)
        margin = 2 + round(2 * shadow)
        turn[:, 2] += (margin - x, margin - y)
        size = (width + 2 * margin, height + 2 * margin)
        opacity = cv2.cvtColor(view.mask, cv2.COLOR_GRAY2BGR)
        colour = cv2.warpAffine(cv2.multiply(view.image, opacity, scale=1 / 255), turn, size)
        alpha = cv2.warpAffine(view.mask, turn, size)
        clear = 255 - alpha
        if shadow:
            cast = cv2.GaussianBlur(
                np.roll(alpha, (round(shadow), round(shadow * 0.6)), (0, 1)), (0, 0), shadow / 3
            )
            clear = (clear * (1 - cast * np.float32(0.4 / 255))).astype(np.uint8)
        centre = (round(pivot[0]) - x + margin, round(pivot[1]) - y + margin)
        return cls(colour, cv2.cvtColor(clear, cv2.COLOR_GRAY2BGR), (alpha > 127).astype(np.uint8), centre)

    @cached_property
    def box(self) -> Box:
        """Around the animal, measured from its centroid."""
        x, y, width, height = cv2.boundingRect(self.mask)
        return x - self.centre[0], y - self.centre[1], width, height

    def paint(self, frame: Image, x: float, y: float) -> None:
        """Lay it on the frame with its centroid at x, y."""
        if shared := overlap(frame, self.mask, round(x) - self.centre[0], round(y) - self.centre[1]):
            there, here = shared
            frame[there] = cv2.add(
                cv2.multiply(frame[there], self.clear[here], scale=1 / 255), self.colour[here]
            )


Window = tuple[slice, slice]


def overlap(below: Image, above: Image, left: int, top: int) -> tuple[Window, Window] | None:
    """The parts of two pictures that coincide when the corner of `above` lies at left, top."""
    x0, y0 = max(left, 0), max(top, 0)
    x1, y1 = min(left + above.shape[1], below.shape[1]), min(top + above.shape[0], below.shape[0])
    if x0 >= x1 or y0 >= y1:
        return None
    return np.s_[y0:y1, x0:x1], np.s_[y0 - top : y1 - top, x0 - left : x1 - left]
