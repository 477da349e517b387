"""The size of a crab's carapace, from the parts of its edge that show between the limbs."""

import cv2
import numpy as np

from catchsort.core.types import Floats
from catchsort.vision.measure.silhouette import Silhouette, Size

_RAYS = 120
_ANGLES = np.arange(_RAYS) * 2 * np.pi / _RAYS
_ORDERS = np.repeat(np.arange(7), 2)[1:]
_WAVES = np.cos(np.outer(_ANGLES, _ORDERS) - np.pi / 2 * (np.arange(len(_ORDERS)) % 2))
"""1 / radius² is a sum of these waves. Those of orders 0 and 2 make an oval, and the others bend it."""
_SUPPLE, _STIFF = (0, 0.02, 0, 0.5, 0.1, 5, 0.3), (0, 0.02, 0, 100, 100, 100, 100)
"""For each order, how much a fit resists it. A supple fit reaches into corners, but also into limbs."""
_AGREEMENT, _RIVAL = 0.03, 0.85
"""Where the fits differ by more, though the stiff one explains nearly as much, neither is believed."""
_ON_EDGE = 0.03
"""An outline within this share of the fitted radius is the carapace's own edge."""
_LEAST_SHOWN = 0.4
_LONGEST_GUESS = 6
"""In rays. An end of the carapace that is further than this from any edge that shows is unsure."""
_NARROWEST = 2.4
"""A carapace's greatest span over its least."""
_FAR, _TAIL_RAYS = 1.3, 16
"""A body is a fish's if all that reaches so many times as far as its oval lies within so many rays."""


class Carapace:
    """The oval that runs along the inside of a compact body's outline, under whatever sticks out."""

    def __init__(self, body: Silhouette) -> None:
        self._outline = _radii(body)
        self._stiff = _inner_oval(self._outline, _STIFF)

    @property
    def has_tail(self) -> bool:
        far = np.flatnonzero(self._outline > _FAR * self._stiff)
        return len(far) > 0 and bool(np.diff(far, append=far[0] + _RAYS).max() > _RAYS - _TAIL_RAYS)

    @property
    def is_oval(self) -> bool:
        """Whether much of the outline follows one broad oval closely, as a curled shrimp's does not."""
        return self._follows(self._stiff) >= 0.45 and bool(self._stiff.max() < _NARROWEST * self._stiff.min())

    def size(self) -> Size | None:
        """Its greatest span, its span across that, and its area. None where limbs hide too much of it."""
        edge = _inner_oval(self._outline, _SUPPLE)
        points, (first, second), length = _longest_span(edge)
        rival = self._follows(self._stiff) > _RIVAL * self._follows(edge)
        if abs(_longest_span(self._stiff)[2] / length - 1) > _AGREEMENT * (1 if rival else 3):
            return None
        shown = np.flatnonzero(np.abs(self._outline / edge - 1) < _ON_EDGE)
        if len(shown) < _LEAST_SHOWN * _RAYS:
            return None
        for end in (first, second):
            if max(((shown - end) % _RAYS).min(), ((end - shown) % _RAYS).min()) > _LONGEST_GUESS:
                return None
        across = (points / (points[first] - points[second])).imag
        return Size(length, np.ptp(across) * length, np.pi * np.mean(edge**2))

    def _follows(self, edge: Floats) -> float:
        """The share of the outline that runs closely along this edge."""
        return float(np.mean(np.abs(self._outline / edge - 1) < _ON_EDGE / 2))


def _longest_span(radii: Floats) -> tuple[Floats, tuple[int, int], float]:
    """The outline's points, the two that are furthest apart, and how far."""
    points = radii * np.exp(1j * _ANGLES)
    spans = np.abs(points[:, None] - points)
    return points, divmod(int(spans.argmax()), _RAYS), float(spans.max())


def _radii(body: Silhouette) -> Floats:
    """How far each ray from the middle of the body runs before it first leaves the animal."""
    moments = cv2.moments(np.maximum(body.depth - 0.6 * body.radius, 0))
    middle = moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]
    reach, steps = 3 * body.radius, 300
    rays = cv2.warpPolar(body.mask, (steps, _RAYS), middle, reach, cv2.INTER_LINEAR | cv2.WARP_FILL_OUTLIERS)
    rays[:, -1] = 0
    return np.asarray(((rays < 128).argmax(axis=1).clip(1) - 0.5) * reach / steps)


def _inner_oval(outline: Floats, stiffness: tuple[float, ...]) -> Floats:
    """Least squares that pays less and less heed to the points outside the curve."""
    unit, resistance = np.median(outline), np.diag(np.array(stiffness)[_ORDERS])
    weights = nearness = fitted = (unit / outline) ** 2
    for tolerance in _ON_EDGE * np.geomspace(4, 0.3, 14):
        weighted = _WAVES.T * weights
        fitted = (_WAVES @ np.linalg.solve(weighted @ _WAVES + resistance, weighted @ nearness)).clip(0.1)
        beyond = np.maximum(np.sqrt(fitted / nearness) - 1, 0)
        weights = 1 / (1 + (beyond / tolerance) ** 2) ** 2 / fitted**2
    return np.asarray(unit / np.sqrt(fitted))
