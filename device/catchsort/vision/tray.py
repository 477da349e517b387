"""Finds every animal in a photo, such as one of a tray."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from catchsort.core.animal import Animal, Doubt
from catchsort.core.pictures import shrink
from catchsort.core.types import Image, View
from catchsort.vision.segment.parting import find_cores, nearest_core, usual_size
from catchsort.vision.segment.parting_network import Maps, glance, look

MOST_SIDE = 1600
"""The network sees a photo at no more than this many pixels along its longer side."""
_FIRST_SIDE = 224
_LEAST_SIDE = 64
_MARGIN = 0.06


def find_animals(photo: Image) -> list[Animal]:
    """Top to bottom. Each has one view: a close-up at the photo's resolution, with its outline."""
    return sorted(_animals(photo, _steady_maps(photo)), key=lambda animal: (animal.y, animal.x))


def holds_several(photo: Image) -> bool:
    """Whether a photo shows more than one animal. A lone animal costs only a glance."""
    return glance(photo)[1] > 0.9 and find_cores(_steady_maps(photo)).max() > 1


def _best_side(photo: Image) -> float:
    """The longer side at which the photo's animals have the size that the network sees best."""
    side: float = _FIRST_SIDE
    for _ in range(3):
        misfit = usual_size(look(photo, side / max(photo.shape[:2])))
        side = min(max(side / math.exp(misfit), _LEAST_SIDE), MOST_SIDE)
        if abs(misfit) < 0.15:
            break
    return side


def _steady_maps(photo: Image) -> Maps:
    """The mean of four looks at mirrored copies."""
    photo = shrink(photo, MOST_SIDE)
    scale = _best_side(photo) / max(photo.shape[:2])
    looks = []
    for across, down in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
        maps = look(np.ascontiguousarray(photo[::down, ::across]), scale)
        looks.append(
            np.array(maps._replace(across=maps.across * across, down=maps.down * down))[:, ::down, ::across]
        )
    return Maps(*np.mean(looks, axis=0))


def _animals(photo: Image, maps: Maps) -> Iterator[Animal]:
    cores = find_cores(maps)
    if not cores.any():
        return
    owners = nearest_core(cores)
    zoom = np.array(photo.shape[1::-1]) / maps.core.shape[::-1]
    for number in range(1, int(cores.max()) + 1):
        own = maps.animal * (owners == number)
        x, y, width, height = cv2.boundingRect((own > 0.5).astype(np.uint8))
        if not width:
            continue
        low = np.maximum([x - 2, y - 2], 0)
        high = np.minimum([x + width + 2, y + height + 2], own.shape[::-1])
        (left, top), (right, bottom) = np.rint([low * zoom, high * zoom]).astype(int)
        image = photo[top:bottom, left:right]
        mask = (cv2.resize(own[low[1] : high[1], low[0] : high[0]], image.shape[1::-1]) > 0.5) * np.uint8(255)
        moments = cv2.moments(mask)
        doubt: Doubt | None = None
        if moments["m00"]:
            yield Animal(
                0,
                0,
                left + round(moments["m10"] / moments["m00"]),
                top + round(moments["m01"] / moments["m00"]),
                (View(image, mask),),
                doubt=doubt,
            )
