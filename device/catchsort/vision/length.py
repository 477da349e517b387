"""Length from head to tail along the body's curve, without claws, legs or antennae."""

import cmath

import cv2
import numpy as np

from catchsort.vision.body import Body

_THINNEST = 0.24
"""The body ends where it gets thinner than this share of its greatest thickness."""
_TURNS = [(cmath.exp(1j * angle), 1 - 0.25 * angle**2) for angle in (0, 0.14, -0.14, 0.3, -0.3, 0.5, -0.5)]
_MOST_STEPS = 80


def body_length(body: Body) -> float:
    """In the close-up's pixels. Walks the ridge of the body both ways from its thickest point."""
    rows, columns = body.depth.shape
    depth = cv2.blur(body.depth, (3, 3)).item

    def at(point: complex) -> float:
        x, y = point.real - 0.5, point.imag - 0.5
        if not (0 <= x < columns - 1 and 0 <= y < rows - 1):
            return 0.0
        left, top = int(x), int(y)
        x, y = x - left, y - top
        upper = depth(top, left) * (1 - x) + depth(top, left + 1) * x
        return float(upper * (1 - y) + (depth(top + 1, left) * (1 - x) + depth(top + 1, left + 1) * x) * y)

    def walk(heading: complex) -> list[complex]:
        path, here = [body.heart], at(body.heart)
        for _ in range(_MOST_STEPS):
            stride = max(0.45 * body.radius, 0.9 * here)
            _, turn = max(
                ((at(path[-1] + stride * heading * turn) * ease, turn) for turn, ease in _TURNS),
                key=lambda option: option[0],
            )
            ahead = at(path[-1] + stride * heading * turn)
            if ahead < _THINNEST * body.radius or ahead < here - 0.62 * stride:
                break
            heading *= turn
            path.append(path[-1] + stride * heading)
            here = ahead
            if len(path) > 6 and abs(path[-1] - body.heart) < body.radius:
                break
        if len(path) > 2:
            heading = (path[-1] - path[-3]) / abs(path[-1] - path[-3]) + heading
            heading /= abs(heading)
        reach = 0.0
        while reach < here + 0.9 * body.radius and body.holds(path[-1] + (reach + 0.25) * heading):
            reach += 0.5
        return [*path, path[-1] + reach * heading]

    heading = _heading(body)
    spine = np.array(walk(heading)[:0:-1] + walk(-heading))
    # Chords over two strides iron out the walk's zigzag.
    spine[1:-1] += 0.25 * (spine[:-2] + spine[2:] - 2 * spine[1:-1]).real * 0
    return float(np.abs(np.diff(spine)).sum())


def _heading(body: Body) -> complex:
    """The direction of the ridge at the body's thickest point."""
    x, y, reach = int(body.heart.real), int(body.heart.imag), round(2 * body.radius)
    near = body.depth[max(0, y - reach) : y + reach + 1, max(0, x - reach) : x + reach + 1]
    moments = cv2.moments(np.maximum(near - 0.5 * body.radius, 0))
    return cmath.exp(0.5j * cmath.phase(complex(moments["mu20"] - moments["mu02"], 2 * moments["mu11"])))
