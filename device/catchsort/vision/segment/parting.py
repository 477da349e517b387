"""Parts animals that touch, from what the parting network says of each pixel."""

import math

import cv2
import numpy as np

from catchsort.core.types import Floats, Image, Mask
from catchsort.vision.segment.parting_network import ANIMAL_SIZE, Maps, look

_MAP_SIZE = ANIMAL_SIZE / 2
_CORE = 0.35
"""A pixel is surely of one animal where its `core` exceeds its `seam` by this much."""
_SURE_CORE = 0.6
"""Only pixels this deep in an animal say how large the animals are."""
_SAME_CENTRE = 0.65
"""Cores that point to centres closer than this, in animal sizes, are one animal..."""
_CONVERGENCE = 0.55
"""...if those centres are this much closer than the cores are. Slim fish side by side are two."""
_LEAST_CORE = 0.07
"""An animal's core is about 0.4 of its area. Less than this is a claw or a speck."""
_MOST_SIDE = 512
"""Bounds the time that a blob can take."""


def part(image: Image, mask: Mask, area: float | None = None) -> list[Mask]:
    """A mask for each animal in a blob, largest first. Together they cover it.

    `mask` spans the close-up `image`, but may be coarser. `area` is a usual animal's, in the mask's pixels.
    """
    covered = cv2.countNonZero(mask)
    if not covered:
        return []
    zoom = mask.shape[1] / image.shape[1]
    most = _MOST_SIDE / max(image.shape[:2])
    scale = min(zoom * ANIMAL_SIZE / math.sqrt(area or covered / 2), most)
    maps = look(image, scale, mask)
    if area is None and (size := usual_size(maps)) and not 0.75 < size / ANIMAL_SIZE < 1.33:
        maps = look(image, min(scale * ANIMAL_SIZE / size, most), mask)
    cores = find_cores(maps)
    if cores.max() < 2:
        return [mask]
    owners = cv2.resize(nearest_core(cores), mask.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    masks = (mask * (owners == number) for number in range(1, int(cores.max()) + 1))
    return sorted(filter(cv2.countNonZero, masks), key=cv2.countNonZero, reverse=True)


def usual_size(maps: Maps) -> float | None:
    """The size of the animals in the picture that the network saw; None if it is sure of none."""
    sure = maps.core > _SURE_CORE
    return ANIMAL_SIZE * math.exp(np.median(maps.size[sure])) if sure.any() else None


def find_cores(maps: Maps) -> Image:
    """A map that numbers the middle of each animal from 1, and is 0 elsewhere."""
    y, x = np.indices(maps.core.shape, np.float32)
    sure = maps.core - maps.seam > _CORE
    count, pieces = cv2.connectedComponents(sure.astype(np.uint8), connectivity=4)
    owners = pieces[sure]
    areas = np.bincount(owners, minlength=count).astype(float)

    def means(values: Floats) -> Floats:
        return np.asarray(np.bincount(owners, values[sure], count) / np.maximum(areas, 1))

    places = means(x) + 1j * means(y)
    centres = places + (means(maps.across) + 1j * means(maps.down)) * _MAP_SIZE
    sizes = np.exp(means(maps.size)) * _MAP_SIZE
    # A claw, or the far half of an animal that lies under another, points to the same centre as the rest.
    leaders = np.zeros(count, int)
    for piece in np.argsort(-areas)[:-1]:
        if not leaders[piece]:
            limit = np.minimum(_SAME_CENTRE * sizes[piece], _CONVERGENCE * abs(places - places[piece]))
            leaders[(leaders == 0) & (abs(centres - centres[piece]) <= limit)] = piece
    leaders[0] = 0
    kept = np.bincount(leaders, areas, count) > _LEAST_CORE * sizes**2
    return np.asarray((np.cumsum(kept) * kept).astype(np.uint16)[leaders][np.asarray(pieces)])


def nearest_core(cores: Image) -> Image:
    """For every pixel, the number of the core nearest to it."""
    _, nearest = cv2.distanceTransformWithLabels(
        (cores == 0).astype(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    return np.asarray(cores[cores > 0][nearest - 1])
