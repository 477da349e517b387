"""Glare: a bright patch that fades into the belt, where an animal would end at an edge."""

import cv2
import numpy as np

from catchsort.types import Image

_LEAST_LIFT = 10
_MOST_TINT = 4
_BURNING = 185
_LEAST_SHARE = 0.004
_MOST_EDGE = 0.2
"""The usual step at its rim, as a share of its brightness."""
_NEIGHBOURS = np.ones((3, 3), np.uint8)


def find_glare(picture: Image, belt: Image) -> Image:
    """A mask of the glare in a map that the bare belt lacks. Both are YCrCb."""
    lift = cv2.subtract(cv2.extractChannel(picture, 0), cv2.extractChannel(belt, 0))
    bright = cv2.morphologyEx(
        cv2.compare(lift, (_LEAST_LIFT,), cv2.CMP_GT), cv2.MORPH_OPEN, np.ones((7, 7), np.uint8)
    )
    glare = np.zeros_like(lift)
    outlines, _ = cv2.findContours(bright, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    outlines = [outline for outline in outlines if cv2.contourArea(outline) > _LEAST_SHARE * lift.size]
    if not outlines:
        return glare
    steps = cv2.morphologyEx(lift, cv2.MORPH_GRADIENT, _NEIGHBOURS)
    for outline in outlines:
        patch = cv2.drawContours(np.zeros_like(lift), [outline], 0, (255,), cv2.FILLED)
        mean, deviation = cv2.meanStdDev(lift, mask=patch)
        brightness = float(mean[0, 0] + deviation[0, 0])
        rim = outline[:, 0, 1], outline[:, 0, 0]
        tint = np.median(cv2.absdiff(picture[rim], belt[rim])[:, 1:].max(axis=1))
        if tint <= _MOST_TINT and np.median(steps[rim]) < _MOST_EDGE * brightness:
            white = cv2.inRange(cv2.absdiff(picture, belt), (0, 0, 0), (255, 2 * _MOST_TINT, 2 * _MOST_TINT))
            white |= cv2.inRange(picture, (_BURNING, 0, 0), (255, 255, 255))
            glare |= (
                patch
                & bright
                & white
                & cv2.erode(cv2.compare(steps, (10 + 0.3 * brightness,), cv2.CMP_LT), _NEIGHBOURS)
            )
    return glare
