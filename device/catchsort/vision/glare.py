"""Glare: a bright patch that fades into the belt, where an animal would end at an edge."""

import cv2
import numpy as np

from catchsort.core.types import Image
from catchsort.vision.masks import NEIGHBOURS, above, below, both, either

_LEAST_LIFT = 10
_MOST_TINT = 4
_BURNING = 185
_LEAST_SHARE = 0.004
_MOST_EDGE = 0.2
"""The usual step at its rim, as a share of its brightness."""


def find_glare(picture: Image, belt: Image) -> Image:
    """A mask of the glare in a map that the bare belt lacks. Both are YCrCb."""
    lift = cv2.subtract(cv2.extractChannel(picture, 0), cv2.extractChannel(belt, 0))
    bright = cv2.morphologyEx(above(lift, _LEAST_LIFT), cv2.MORPH_OPEN, np.ones((7, 7), np.uint8))
    glare = np.zeros_like(lift)
    outlines, _ = cv2.findContours(bright, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    outlines = [outline for outline in outlines if cv2.contourArea(outline) > _LEAST_SHARE * lift.size]
    if not outlines:
        return glare
    steps = cv2.morphologyEx(lift, cv2.MORPH_GRADIENT, NEIGHBOURS)
    for outline in outlines:
        patch = cv2.drawContours(np.zeros_like(lift), [outline], 0, (255,), cv2.FILLED)
        mean, deviation = cv2.meanStdDev(lift, mask=patch)
        brightness = float(mean[0, 0] + deviation[0, 0])
        rim = tuple(np.asarray(outline[:, 0, ::-1].T, int))
        tint = np.median(np.abs(picture[rim].astype(int) - belt[rim])[:, 1:].max(axis=1))
        if tint <= _MOST_TINT and np.median(steps[rim].astype(int)) < _MOST_EDGE * brightness:
            white = cv2.inRange(cv2.absdiff(picture, belt), (0, 0, 0), (255, 2 * _MOST_TINT, 2 * _MOST_TINT))
            white = either(white, cv2.inRange(picture, (_BURNING, 0, 0), (255, 255, 255)))
            glare = either(
                glare,
                both(
                    both(both(patch, bright), white),
                    cv2.erode(below(steps, 10 + 0.3 * brightness), NEIGHBOURS),
                ),
            )
    return glare
