"""The bays in a body's outline. A curled animal has one deep bay; two that lie together have more."""

import itertools

import cv2
import numpy as np

from catchsort.core.types import Image
from catchsort.vision.body import Body
from catchsort.vision.masks import above

_TRUNK = 0.43
"""Parts thinner than this share of the body are limbs, and are left out of the outline."""


class Notches:
    def __init__(self, body: Body, usual_radius: float) -> None:
        self._inset = _TRUNK * min(body.radius, 1.15 * usual_radius)
        self._unit = max(usual_radius, 0.7 * body.radius)
        trunk = above(body.depth, self._inset)
        outlines, _ = cv2.findContours(trunk, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        self.elongation = sum(cv2.arcLength(outline, True) for outline in outlines) ** 2 / body.area
        """Its squared perimeter over its area, which neither size nor curling changes."""
        self._bays: list[tuple[float, int]] = []
        if outlines:
            self._outline = max(outlines, key=cv2.contourArea)
            self._bays = sorted(self._find(), reverse=True)

    @property
    def second(self) -> float:
        """The depth of the second deepest bay, in body radii."""
        return self._bays[1][0] if len(self._bays) > 1 else 0.0

    def halves(self) -> tuple[list[Image], float] | None:
        """The outline cut between two bays into fair halves, and the cut's length in body thicknesses."""
        outline, total = self._outline, cv2.contourArea(self._outline) + 1
        options = []
        deep = sorted(index for depth, index in self._bays[:4] if depth > 0.4 * self.second)
        for start, end in itertools.combinations(deep, 2):
            halves = [outline[start : end + 1], np.concatenate([outline[end:], outline[: start + 1]])]
            share = min(cv2.contourArea(half) for half in halves) / total
            width = (float(np.linalg.norm(outline[start] - outline[end])) + 2 * self._inset) / (
                2 * self._unit
            )
            if share > 0.15:
                options.append((width / share, halves, width))
        return min(options, key=lambda option: option[0])[1:] if options else None

    def _find(self) -> list[tuple[float, int]]:
        # cv2.convexityDefects refuses an outline that touches itself, as these often do.
        corners = np.sort(cv2.convexHull(self._outline, returnPoints=False).ravel().astype(int))
        points = self._outline.reshape(-1, 2).astype(np.float32).view(np.complex64).ravel()
        if len(corners) < 3:
            return []
        side = np.searchsorted(corners, np.arange(len(points)), "right") - 1
        chords = points[np.concatenate([corners[1:], corners[:1]])] - points[corners]
        depths = np.abs(
            ((points - points[corners][side]) * (chords / (np.abs(chords) + 1e-6)).conj()[side]).imag
        )
        deepest: dict[int, tuple[float, int]] = {}
        for index in np.flatnonzero(depths > 0.15 * self._unit).tolist():
            bay = side[index] % len(corners)
            deepest[bay] = max(deepest.get(bay, (0.0, 0)), (float(depths[index]) / self._unit, index))
        return list(deepest.values())
