"""Groups the pixels that show animals into one piece for each animal."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from catchsort.core.types import Mask
from catchsort.vision.segment.masks import above, both, either, equal, grown, opened, without
from catchsort.vision.table.surface import Sight, joined_to_edge, shared, union

LEAST_AREA = 28
"""In the working picture: a shrimp a fourteenth as long as the picture is wide. Less is a crumb."""
_FINGERS = 17
"""Parts are one animal if a hand, or something faint, fills a gap of less than this many pixels between."""
_CERTAIN, _LIKELY = 0.98, 0.8
"""The network's chance of an animal, over the surest part of a piece."""
_UNLIKE = 0.45
"""The share of a merely likely piece that must have colours which the hand lacks."""
_SAME_COLOUR, _FLAT = 16, 4
"""In levels: between two colours that are alike, and the deviation of a colour too even for an animal."""
_LIMB = 0.25
"""Close to an animal and joined to it, what has less than this share of its area is a limb of it."""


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
    at_edge: bool
    """The edge of the picture cuts off more than limbs."""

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
            min(x, y, mask.shape[1] - x - width, mask.shape[0] - y - height) == 0 and _cut_off(mask),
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
    body = both(rest, grown(body, 3))
    bridge = either(sight.hand, without(faint, grown(without(above(sight.animal, 0.5), rest), 5)))
    count, labels = cv2.connectedComponents(union([body, both(bridge, grown(body, _FINGERS))]))
    loose = [
        mask for label in range(1, count) if cv2.countNonZero(mask := both(equal(labels, label), body)) > 3
    ]
    for mask in sorted(loose, key=cv2.countNonZero, reverse=True):
        area = cv2.countNonZero(mask)
        for index, other in enumerate(masks):
            larger = cv2.countNonZero(other)
            reach = 3 + round(1.6 * math.sqrt(larger))
            if area < _LIMB * larger and shared(grown(mask, reach), other) and _joined(mask, other, sight):
                masks[index] = either(other, mask)
                break
        else:
            if area >= LEAST_AREA:
                masks.append(mask)
    return [Piece.of(mask, sight) for mask in masks]


def is_on_an_arm(piece: Piece, sight: Sight) -> bool:
    """Whether anything at all joins it to the picture's edge, if only a sleeve of the table's colour."""
    around = without(either(sight.changed, sight.hand), grown(piece.mask, 5))
    return shared(joined_to_edge(around), grown(piece.mask, 9)) > 0


def is_no_finger(piece: Piece, sight: Sight) -> bool:
    """Whether a piece in a hand is surely an animal. The less sure the network, the more colour must say."""
    sure = np.sort(sight.animal[piece.mask > 0])[-LEAST_AREA:].mean()
    inside = sight.picture[without(piece.mask, grown(~piece.mask, 3)) > 0]
    hand = sight.picture[
        both(grown(piece.mask, 2 * _FINGERS), without(sight.hand, grown(~sight.hand, 3))) > 0
    ]
    if len(inside) and inside.std(axis=0).max() < _FLAT:
        return False
    if len(inside) < LEAST_AREA / 2 or not len(hand):  # a sliver may be the shaded side of a finger
        return bool(sure >= _CERTAIN)
    inside, hand = (colours[:: 1 + len(colours) // 60].astype(np.int16) for colours in (inside, hand))
    like_hand = (np.abs(inside[:, None] - hand).max(axis=2) < _SAME_COLOUR).mean(axis=1) > 0.05
    return bool(
        sure >= _LIKELY and 1 - like_hand.mean() >= _UNLIKE * (_CERTAIN - sure) / (_CERTAIN - _LIKELY)
    )


def _joined(first: Mask, second: Mask, sight: Sight) -> bool:
    """Whether there is a way between them that crosses no bare table."""
    labels = cv2.connectedComponents(grown(union([first, second, sight.changed]), 5))[1]
    return bool(np.isin(labels[first > 0], labels[second > 0]).any())


def _cut_off(mask: Mask) -> bool:
    depth = cv2.distanceTransform(mask, cv2.DIST_L2, 3)
    sides = depth[0], depth[-1], depth[:, 0], depth[:, -1]
    return bool(max(side.max() for side in sides) > 0.4 * depth.max())
