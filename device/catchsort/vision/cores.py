"""The thick parts of a shape, and the division of the shape among them."""

import itertools
import math

import cv2
import numpy as np

from catchsort.core.types import Floats, Image
from catchsort.vision.masks import NEIGHBOURS, above, both, either, equal

_MOST_CORES = 40
_BELT = 254


def find_cores(depth: Floats, levels: list[float], least_area: float, inset: float = 0) -> list[Image]:
    """The outlines of the thick parts, each taken at the lowest level of depth that sets it apart."""
    cores: list[Image] = []
    for level in levels:
        thick = above(depth, level)
        outlines, nesting = cv2.findContours(thick, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
        if cores and len(outlines) < 2:
            continue
        outer = (outline for index, outline in enumerate(outlines) if nesting[0, index, 3] < 0)
        found = [outline for outline in outer if _grown_area(outline, level + inset) > least_area]
        if not cores:
            cores = found
        elif 1 < len(found) <= _MOST_CORES:
            inside = [[outline for outline in found if _within(outline, core)] for core in cores]
            parts = (lines if len(lines) > 1 else [core] for core, lines in zip(cores, inside, strict=True))
            cores = list(itertools.chain.from_iterable(parts))
    return sorted(cores, key=cv2.contourArea, reverse=True)[:_MOST_CORES]


def share_out(mask: Image, cores: list[Image]) -> list[Image]:
    """A mask for each core, of the pixels nearest to it by a path within the shape."""
    seeds = np.zeros_like(mask)
    for index, core in enumerate(cores):
        cv2.drawContours(seeds, [core], 0, (index + 1,), cv2.FILLED)
    belt = cv2.threshold(cv2.dilate(mask, NEIGHBOURS, iterations=3), 0, _BELT, cv2.THRESH_BINARY_INV)[1]
    markers = either(both(seeds, mask), belt).astype(np.int32)
    flooded = cv2.watershed(cv2.cvtColor(mask, cv2.COLOR_GRAY2BGR), markers).astype(np.uint8)
    labels = cv2.threshold(flooded, _BELT - 1, 0, cv2.THRESH_TOZERO_INV)[1]
    labels = both(cv2.copyTo(labels, labels, cv2.dilate(labels, NEIGHBOURS)), mask)
    shares = (equal(labels, index + 1) for index in range(len(cores)))
    return [share for share in shares if cv2.countNonZero(share)]


def _grown_area(outline: Image, by: float) -> float:
    return cv2.contourArea(outline) + cv2.arcLength(outline, True) * by + math.pi * by**2


def _within(outline: Image, other: Image) -> bool:
    return cv2.pointPolygonTest(other, outline[0, 0].tolist(), False) >= 0
