"""Parts animals that touch, from what the parting network says of each pixel."""

import math

import cv2
import numpy as np

from catchsort.core.types import Floats, Image, Mask
from catchsort.vision.segment.parting_network import ANIMAL_SIZE, Maps, look, steady_look

_MAP_SIZE = ANIMAL_SIZE / 2
_CORE = 0.35
"""A pixel is surely of one animal where its `core` exceeds its `seam` by this much."""
_SURE_CORE = 0.7
"""Only pixels this deep in an animal say how large the animals are."""
_SIZE_SPREAD = 0.35
"""The network is trusted about this far from its best size, as the logarithm of a ratio."""
_SAME_CENTRE = 0.65
"""Cores that point to centres closer than this, in animal sizes, are one animal..."""
_CONVERGENCE = 0.55
"""...if those centres are this much closer than the cores are. Slim fish side by side are two."""
_LEAST_CORE = 0.06
"""An animal's core is about 0.4 of its area. Less than this is a claw or a speck."""
_STRAY = 0.8
"""A core that points away from itself may be a claw. It needs this times that distance squared more area."""
_COUNTS_TRIED = (1.3, 4.5, 16)
"""With no usual size, a blob is looked at as if it held so many animals, and one look sets it."""
_FAIRLY_SURE = 0.3
"""That is the closest with this share of the best one's sureness, since two seen from afar pass for one."""
_MOST_SIDE = 512
"""Bounds the time that a blob can take."""


def part(image: Image, mask: Mask, area: float | None = None) -> list[Mask]:
    """A mask for each animal in a blob, largest first. Together they cover it.

    `mask` spans the close-up `image`, but may be coarser. `area` is a usual animal's, in the mask's pixels.
    """
    covered = cv2.countNonZero(mask)
    if not covered:
        return []

    def scale_for(area: float) -> float:
        zoom = mask.shape[1] / image.shape[1]
        return float(min(zoom * ANIMAL_SIZE / math.sqrt(area), _MOST_SIDE / max(image.shape[:2])))

    def fit_at(area: float) -> tuple[float, float]:
        sure, zoom = fit_of_scale(look(image, scale_for(area), mask))
        return sure / scale_for(area) ** 2, area / zoom**2

    if area:
        maps = look(image, scale_for(area), mask)
    else:
        fits = [fit_at(covered / count) for count in _COUNTS_TRIED]
        area = [own for sure, own in fits if sure >= _FAIRLY_SURE * max(fits)[0]][-1]
        maps = steady_look(image, scale_for(area), mask)
    cores = find_cores(maps)
    if cores.max() < 2:
        return [mask]
    owners = cv2.resize(nearest_core(cores), mask.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    masks = (mask * (owners == number) for number in range(1, int(cores.max()) + 1))
    return sorted(filter(cv2.countNonZero, masks), key=cv2.countNonZero, reverse=True)


def fit_of_scale(maps: Maps) -> tuple[float, float]:
    """How many pixels are surely of animals near the size that the network sees best, and the zoom to it.

    Far from that size it guesses: a blotch on an empty board may pass for one huge animal.
    """
    weights = np.maximum(maps.core - _SURE_CORE, 0) * np.exp(-0.5 * (maps.size / _SIZE_SPREAD) ** 2)
    total = float(weights.sum())
    return total, math.exp(-float(np.vdot(weights, maps.size)) / total) if total else 1


def find_cores(maps: Maps) -> Image:
    """A map that numbers the middle of each animal from 1, and is 0 elsewhere."""
    y, x = np.mgrid[: maps.core.shape[0], : maps.core.shape[1]]
    sure = maps.core - maps.seam > _CORE
    count, pieces = cv2.connectedComponents(sure.astype(np.uint8), connectivity=4)
    owners = pieces[sure]
    areas = np.bincount(owners, minlength=count).astype(float)

    def means(values: Floats) -> Floats:
        return np.asarray(np.bincount(owners, values[sure], count) / np.maximum(areas, 1))

    places = means(x) + 1j * means(y)
    pulls = (means(maps.across) + 1j * means(maps.down)) * _MAP_SIZE
    centres = places + pulls
    sizes = np.exp(means(maps.size)) * _MAP_SIZE
    # A claw, or the far half of an animal that lies under another, points to the same centre as the rest.
    leaders = np.zeros(count, int)
    for piece in np.argsort(-areas)[:-1]:
        if not leaders[piece]:
            limit = np.minimum(_SAME_CENTRE * sizes[piece], _CONVERGENCE * abs(places - places[piece]))
            leaders[(leaders == 0) & (abs(centres - centres[piece]) <= limit)] = piece
    leaders[0] = 0
    totals = np.bincount(leaders, areas, count)
    strays = np.hypot(*(np.bincount(leaders, areas * axis, count) for axis in (pulls.real, pulls.imag)))
    kept = totals > _LEAST_CORE * sizes**2 + _STRAY * (strays / np.maximum(totals, 1)) ** 2
    return np.asarray((np.cumsum(kept) * kept).astype(np.uint16)[leaders][np.asarray(pieces)])


def nearest_core(cores: Image) -> Image:
    """For every pixel, the number of the core nearest to it."""
    _, nearest = cv2.distanceTransformWithLabels(
        (cores == 0).astype(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    return np.asarray(cores[cores > 0][nearest - 1])
