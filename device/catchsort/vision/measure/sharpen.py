"""Moves a rough outline onto the animal's real edge, where it lies on a plain surface."""

import math

import cv2
import numpy as np

from catchsort.core.pictures import shrink
from catchsort.core.types import View

_MOST_SIDE = 400
_SLACK = 0.03
"""How far outside the rough outline the edge may lie, as a share of the square root of its area."""
_EDGE = 0.35
"""The edge is where the colour has come this share of the way from the surface's to the animal's."""
_LEAST_KEPT = 0.9
"""If less of the animal's middle stands out from the surface, colour cannot find its edge."""


def sharpened(view: View) -> View:
    """The view with a finer mask, which shows the gaps between limbs; as it was if that is unsure."""
    if view.mask is None:
        return view
    image = cv2.GaussianBlur(shrink(view.image, _MOST_SIDE), (3, 3), 0)
    rough = cv2.resize(view.mask, image.shape[1::-1]) > 127
    outside = cv2.distanceTransform((~rough).view(np.uint8), cv2.DIST_L2, 3)
    near = outside <= 1 + _SLACK * math.sqrt(rough.sum())
    if near.all() or not rough.any():
        return view
    contrast = np.linalg.norm(image - np.median(image[~near][::7], axis=0).astype(np.float32), axis=2)
    edge = _EDGE * np.median(contrast[rough])
    depth = cv2.distanceTransform(rough.view(np.uint8), cv2.DIST_L2, 3)
    middle, stands_out = depth > depth.max() / 2, contrast > edge
    if np.median(contrast[~near]) > edge / 2 or stands_out[middle].mean() < _LEAST_KEPT:
        return view
    return View(view.image, (stands_out & near).view(np.uint8) * np.uint8(255))
