"""Moves a rough outline onto the animal's real edge, where it lies on a plain surface."""

import math

import cv2
import numpy as np

from catchsort.core.pictures import shrink
from catchsort.core.types import View

_MOST_SIDE = 400
_LEAST_KEPT = 0.9
"""If less of the animal's middle stands out from the surface, colour cannot find its edge."""


def sharpened(view: View, slack: float = 0.03, step: float = 0.35) -> View:
    """The view with a finer mask, which shows the gaps between limbs; as it was if that is unsure.

    The edge may lie `slack` times the square root of the area outside the rough outline. It is where the
    colour has come `step` of the way from the surface's to the animal's: little for a translucent animal.
    """
    if view.mask is None:
        return view
    image = cv2.GaussianBlur(shrink(view.image, _MOST_SIDE), (3, 3), 0)
    rough = cv2.resize(view.mask, image.shape[1::-1]) > 127
    outside = cv2.distanceTransform((~rough).view(np.uint8), cv2.DIST_L2, 3)
    near = outside <= 1 + slack * math.sqrt(rough.sum())
    if rough.all() or not rough.any():
        return view
    surface = image[~rough][::7]
    contrast = np.linalg.norm(image - np.median(surface, axis=0).astype(np.float32), axis=2)
    edge = step * np.median(contrast[rough])
    depth = cv2.distanceTransform(rough.view(np.uint8), cv2.DIST_L2, 3)
    middle, stands_out = depth > depth.max() / 2, contrast > edge
    if np.median(contrast[~rough]) >= edge / 2 or stands_out[middle].mean() < _LEAST_KEPT:
        return view
    return View(view.image, (stands_out & near).view(np.uint8) * np.uint8(255))
