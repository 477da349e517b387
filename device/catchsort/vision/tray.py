"""Finds every animal in a photo, such as one of a tray."""

import math

import cv2
import numpy as np

from catchsort.core.animal import Animal, Doubt
from catchsort.core.pictures import shrink
from catchsort.core.types import Floats, Image, Mask, View
from catchsort.vision.segment.parting import find_cores, fit_of_scale, nearest_core
from catchsort.vision.segment.parting_network import Maps, glance, look, steady_look

_SIDES = (64, 1600)
"""The least and most pixels that the network sees along a photo's longer side."""
_FIRST_SIDES = (96, 224, 512)
_COPIES = (4, 1)
"""Mirrored looks that tell the animals apart, and that outline them."""
_CLOSER = 1.4
"""Outlines come from a look this much closer than the one that tells animals apart."""
_MAYBE_SEVERAL, _SURELY_SEVERAL = 0.3, 0.97
"""Chances at a glance. Between them, animals must be plain to see: fingers and gravel look like a heap."""
_PLAINLY_SEVERAL = 4
"""Plain to see means that most of them lie clear, or more than this many."""
_OUTLINE = 0.57
"""A pixel belongs to an animal above this chance."""
_SCRAP = 0.3
"""What has less than this share of the usual area is a screw, a stain or a scrap."""
_HEAPED = 0.3
"""An animal with other animals along more than this share of its outline may be partly under them."""
_CUT_OFF = 0.04
"""The same for the photo's edge. The tip of a tail against it is less."""
_MIDDLE_SIDE = 64
_AROUND = np.ones((3, 3), np.uint8)


def find_animals(photo: Image) -> list[Animal]:
    """From top to bottom. Each has one view: a close-up with a small margin, at the photo's resolution."""
    small = shrink(photo, _SIDES[1])
    side = _best_side(small)
    cores = find_cores(_mean_maps(small, side, _COPIES[0]))
    if not cores.any():
        return []
    chance = _mean_maps(small, min(_CLOSER * side, _SIDES[1]), _COPIES[1]).animal
    cores = cv2.resize(cores, chance.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    owners = nearest_core(cores) * (chance > _OUTLINE)
    points = np.argwhere(owners)
    numbers = owners[owners > 0]
    groups = np.split(points[np.argsort(numbers)], np.cumsum(np.bincount(numbers)))
    least = _SCRAP * np.median([len(group) for group in groups if len(group)] or [1])
    animals = (_animal(photo, chance, cores, owners, group) for group in groups if len(group) > least)
    return sorted(filter(None, animals), key=lambda animal: (animal.y, animal.x))


def holds_several(photo: Image) -> bool:
    """Whether a photo shows more than one animal. A lone animal costs only a glance."""
    chance = glance(photo)
    animals = find_animals(photo) if chance > _MAYBE_SEVERAL else []
    areas = [int(np.count_nonzero(one.views[0].mask)) for one in animals if one.views[0].mask is not None]
    # A lone animal's claw may be found by itself.
    clear = sum(
        one.doubt is None and area > _SCRAP * max(areas) for one, area in zip(animals, areas, strict=True)
    )
    return len(animals) > 1 and (chance > _SURELY_SEVERAL or clear > min(len(animals) / 2, _PLAINLY_SEVERAL))


def _best_side(photo: Image) -> float:
    """The longer side at which the photo's animals have the size that the network sees best."""

    def fit_at(side: float) -> tuple[float, float]:
        sure, zoom = fit_of_scale(look(photo, side / max(photo.shape[:2])))
        # Nearly the share of the photo; all of it would favour a blotch over many small animals.
        return sure / side**1.5, float(np.clip(side * zoom, *_SIDES))

    _, side = max(map(fit_at, _FIRST_SIDES))
    for _ in range(3):
        before, side = side, fit_at(side)[1]
        if abs(math.log(side / before)) < 0.1:
            break
    return side


def _mean_maps(photo: Image, side: float, copies: int) -> Maps:
    photo = shrink(photo, round(1.4 * side))
    return steady_look(photo, side / max(photo.shape[:2]), copies=copies)


def _animal(photo: Image, chance: Floats, cores: Image, owners: Image, points: Floats) -> Animal | None:
    """The animal that owns these points of the maps."""
    number = owners[tuple(points[0])]
    low, high = np.maximum(points.min(axis=0) - 3, 0), np.minimum(points.max(axis=0) + 4, owners.shape)
    window = np.s_[low[0] : high[0], low[1] : high[1]]
    _, pieces = cv2.connectedComponents((owners[window] == number).astype(np.uint8))
    cored = np.setdiff1d(pieces[cores[window] == number], 0)
    own = np.isin(pieces, cored).astype(np.uint8)
    neighbours = (owners[window] > 0) & (own == 0)

    (top, left), (bottom, right) = np.rint(np.array([low, high]) * photo.shape[:2] / owners.shape).astype(int)
    if top == bottom or left == right:
        return None
    chance = chance[window] * cv2.dilate(own, _AROUND) * ~neighbours
    mask = (cv2.resize(chance, (right - left, bottom - top)) > _OUTLINE) * np.uint8(255)
    start_x, start_y, width, height = cv2.boundingRect(mask)
    if not width:
        return None
    x, y = _middle(mask)
    return Animal(
        frame=0,
        time=0,
        x=int(left + x),
        y=int(top + y),
        views=(View(photo[top:bottom, left:right], mask),),
        reach=(x - start_x, y - start_y, start_x + width - x, start_y + height - y),
        doubt=_doubt(own, neighbours, len(cored)),
    )


def _middle(mask: Mask) -> tuple[int, int]:
    """The point well inside the body that is nearest to its centre, which a curled animal does not cover."""
    small = shrink(mask, _MIDDLE_SIDE)
    depth = cv2.distanceTransform(np.pad(small // 128, 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
    inside = np.argwhere(depth >= 0.7 * depth.max())
    nearest = inside[np.argmin(np.linalg.norm(inside - np.argwhere(small).mean(axis=0), axis=1))]
    y, x = (nearest + 0.5) * mask.shape / small.shape
    return int(x), int(y)


def _doubt(own: Mask, neighbours: Floats, pieces: int) -> Doubt | None:
    """The masks reach past the animal, except where the photo ends."""
    rim = cv2.dilate(own, _AROUND) > own
    at_edge = own.sum() - own[1:-1, 1:-1].sum()
    if at_edge > _CUT_OFF * (rim.sum() + at_edge):
        return "partly seen"
    contact = neighbours[rim].mean()
    return "clump" if contact > _HEAPED or (contact and pieces > 1) else None
