"""The connected patches of a mask."""

import math
from dataclasses import dataclass

import cv2

from catchsort.core.types import Image, Mask
from catchsort.vision.viewport import Edges

LEAST_SHARE = 0.0002
"""Of the picture. Anything smaller cannot be told from noise."""
MOST_BLOBS = 120
"""More than this is no scene that can be counted, and only the largest are kept."""
_LIMB = 0.07
"""A patch under this share of a close neighbour's area is a limb whose joint did not show."""


@dataclass(eq=False, slots=True)
class Blob:
    """Points are x + yj, in the working picture."""

    centre: complex
    area: float
    edges: Edges
    contour: Image

    def distance(self, point: complex) -> float:
        """From a point to its outline; negative inside."""
        return -cv2.pointPolygonTest(self.contour, (point.real - 0.5, point.imag - 0.5), True)


def find_blobs(mask: Mask) -> list[Blob]:
    """Largest first."""
    found = []
    for contour in cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        if (area := cv2.contourArea(contour)) >= max(3, LEAST_SHARE * mask.size):
            moments, (x, y, width, height) = cv2.moments(contour), cv2.boundingRect(contour)
            centre = complex(moments["m10"] / area + 0.5, moments["m01"] / area + 0.5)
            found.append(Blob(centre, area, (x, y, x + width, y + height), contour))
    blobs: list[Blob] = []
    for blob in sorted(found, key=lambda blob: -blob.area)[:MOST_BLOBS]:
        if blobs and blob.area < _LIMB * blobs[0].area and (body := _body_of(blob, blobs)):
            (left, top, right, bottom), limb = body.edges, blob.edges
            body.edges = min(left, limb[0]), min(top, limb[1]), max(right, limb[2]), max(bottom, limb[3])
        else:
            blobs.append(blob)
    return blobs


def _body_of(limb: Blob, larger: list[Blob]) -> Blob | None:
    reach = 2 + math.sqrt(limb.area)
    for blob in larger:
        if limb.area < _LIMB * blob.area and blob.distance(limb.centre) < reach:
            return blob
    return None
