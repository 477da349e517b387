"""Length from head to tail along the body's curve, without claws, legs or antennae."""

import cmath
import itertools

import cv2
import numpy as np

from catchsort.vision.measure.silhouette import Silhouette

_THINNEST = 0.24
"""The ridge ends where the body gets thinner than this share of its greatest thickness."""
_BLUNT = 0.62
"""It also ends where the depth falls this steeply, as it does on nearing a rounded or square end."""
_SWING = 0.3
"""Radians to either side at which the way ahead is felt."""
_MOST_STEPS = 80
_ARM = 0.45
_LONGEST_TAIL = 2.6
"""In radii. What swells again after a waist thinner than `_ARM`, and runs on further than this, is a claw."""
_TIP = 0.76
"""The depth, in pixels, at which a tip is taken to end. An antenna is thinner."""


def body_length(body: Silhouette) -> float:
    """In the silhouette's pixels. Walks the ridge of the body both ways from its thickest point."""
    ridge, heading = _Ridge(body), _heading(body)
    spine = ridge.walk(heading)[:0:-1] + ridge.walk(-heading)
    # Averaging neighbours irons out the walk's zigzag.
    middles = [(first + second) / 2 for first, second in itertools.pairwise(spine[1:-1])]
    return sum(abs(second - first) for first, second in itertools.pairwise([spine[0], *middles, spine[-1]]))


class _Ridge:
    def __init__(self, body: Silhouette) -> None:
        self._body = body
        self._rows, self._columns = body.depth.shape
        self._depth = cv2.blur(body.depth, (3, 3)).item

    def walk(self, heading: complex) -> list[complex]:
        radius, swing = self._body.radius, cmath.exp(1j * _SWING)
        path = [self._body.heart]
        here = thinnest = self._at(path[0])
        waist = 0
        for _ in range(_MOST_STEPS):
            stride = max(0.5 * radius, 0.9 * here)
            left, middle, right = (
                self._at(path[-1] + stride * heading * turn) for turn in (1 / swing, 1, swing)
            )
            # The top of a parabola through the three, flattened a little so that noise steers less.
            bend = max(2 * middle - left - right, 0) + 0.05 * stride
            turn = cmath.exp(1j * _SWING * max(-1.6, min(1.6, (right - left) / (2 * bend))))
            ahead = self._at(path[-1] + stride * heading * turn)
            if ahead < _THINNEST * radius or ahead < here - _BLUNT * stride:
                break
            heading, here = heading * turn, ahead
            path.append(path[-1] + stride * heading)
            if here < thinnest:
                waist, thinnest = len(path) - 1, here
            elif (
                thinnest < _ARM * radius
                and here > 1.2 * thinnest
                and abs(path[-1] - path[waist]) > _LONGEST_TAIL * radius
            ):
                return path[: max(waist, 1) + 1]
            if len(path) > 6 and abs(path[-1] - path[0]) < radius:
                break
        if len(path) > 2:
            heading = (path[-1] - path[-3]) / abs(path[-1] - path[-3])
        reach, deep = 0.0, here
        while reach < here + 0.9 * radius:
            reach += 1
            was, deep = deep, self._at(path[-1] + reach * heading)
            if deep < _TIP:
                reach -= min(1, (_TIP - deep) / max(was - deep, 1e-6))
                break
        return [*path, path[-1] + reach * heading]

    def _at(self, point: complex) -> float:
        x, y = point.real - 0.5, point.imag - 0.5
        if not (0 <= x < self._columns - 1 and 0 <= y < self._rows - 1):
            return 0.0
        left, top, depth = int(x), int(y), self._depth
        x, y = x - left, y - top
        upper = depth(top, left) * (1 - x) + depth(top, left + 1) * x
        lower = depth(top + 1, left) * (1 - x) + depth(top + 1, left + 1) * x
        return float(upper * (1 - y) + lower * y)


def _heading(body: Silhouette) -> complex:
    """The direction of the ridge at the body's thickest point."""
    x, y, reach = int(body.heart.real), int(body.heart.imag), round(2 * body.radius)
    near = body.depth[max(0, y - reach) : y + reach + 1, max(0, x - reach) : x + reach + 1]
    moments = cv2.moments(np.maximum(near - 0.5 * body.radius, 0))
    return cmath.exp(0.5j * cmath.phase(complex(moments["mu20"] - moments["mu02"], 2 * moments["mu11"])))
