"""Groups the pixels that show animals into one piece for each animal."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from catchsort.core.types import Mask
from catchsort.vision.segment.masks import above, both, either, equal, grown, opened, without
from catchsort.vision.table.surface import Sight, shared

LEAST_AREA = 28
"""In the working picture: a shrimp a fourteenth as long as the picture is wide. Less is a crumb."""
_FINGERS = 17
"""Parts that a hand hides less than this many pixels between are one animal."""
_LIMB = 0.25
"""Beside an animal, what has less than this share of its area is a limb of it."""


@dataclass(frozen=True, eq=False)
class Piece:
    """What shows of one animal, or of several that touch."""

    mask: Mask
    area: int
    centre: complex
    held: bool
    """A hand touches or covers it."""
    shown: float
    """The share of the animal that shows."""
    sure: float
    """The network's chance that it is an animal, over its surest part."""
    at_edge: bool

    @classmethod
    def of(cls, mask: Mask, sight: Sight) -> "Piece":
        x, y, width, height = cv2.boundingRect(mask)
        moments = cv2.moments(mask[y : y + height, x : x + width], binaryImage=True)
        held = shared(grown(mask, 5), sight.hand) > 2
        return cls(
            mask,
            round(moments["m00"]),
            complex(x, y) + complex(moments["m10"], moments["m01"]) / moments["m00"],
            held,
            cv2.mean(sight.shown, mask)[0] if held else 1,
            float(np.sort(sight.animal[mask > 0])[-LEAST_AREA:].mean()),
            min(x, y, mask.shape[1] - x - width, mask.shape[0] - y - height) == 0,
        )

    @property
    def size(self) -> float:
        return math.sqrt(self.area)


def find_pieces(sight: Sight, lying: Sequence[Mask]) -> list[Piece]:
    """`lying` are the places of animals that were put down before. One laid against them is a new piece."""
    masks: list[Mask] = []
    rest = above(sight.animal, 0.5)
    faint = above(sight.animal, 0.2)
    for place in lying:
        if shared(place, faint) > 0.8 * cv2.countNonZero(place):
            masks.append(both(place, faint))
            rest = without(rest, place)
    known = len(masks)
    # Opening leaves off the fringe of a known animal, by which it would join up with a new one.
    body = opened(rest, 3) if known else rest
    body = rest & grown(body, 3)
    count, labels = cv2.connectedComponents(body | (sight.hand & grown(body, _FINGERS)))
    loose = [mask for label in range(1, count) if cv2.countNonZero(mask := equal(labels, label) & body) > 3]
    for mask in sorted(loose, key=cv2.countNonZero, reverse=True):
        area = cv2.countNonZero(mask)
        for index, other in enumerate(masks):
            larger = cv2.countNonZero(other)
            reach = 3 + round(0.4 * math.sqrt(larger))
            if area < _LIMB * larger and shared(grown(mask, reach), other):
                masks[index] = either(other, mask)
                break
        else:
            if area >= LEAST_AREA:
                masks.append(mask)
    return [Piece.of(mask, sight) for mask in masks]
