"""Divides a close-up among the animals in it.

Cuts are proposed wherever the shape narrows, or failing that along edges in the picture. A cut stands
only if the pieces look more like whole animals than their union does.
"""

import itertools
import math

import cv2
import numpy as np

from catchsort.types import Floats, Image
from catchsort.vision.body import Body
from catchsort.vision.closeup import CloseUp
from catchsort.vision.sizes import Sizes

_LEAST_PIECE = 0.2
"""As a share of the usual area."""
_WAISTS = (0.22, 0.34, 0.46, 0.58, 0.7, 0.82)
"""Thicknesses, as shares of a body's, at which to look for a cut."""
_CUT_COST = 1.6
_WAIST_WORTH = 5.0
_EDGE_WORTH = 1.0
_LARGE = 1.45
_CLUMP_COST = 2.6
_SUSPICION = 1.2
_MOST_IN_CLUMP = 12
_NEIGHBOURS = np.ones((3, 3), np.uint8)


class Splitter:
    def __init__(self, close: CloseUp, sizes: Sizes) -> None:
        self._close, self._sizes, self._zoom = close, sizes, close.zoom

    def bodies(self) -> list[Body]:
        if not self._close.mask.any():
            return []
        whole = Body(self._close.mask)
        radius = whole.radius
        self._usual = min(whole.area, 25 * radius**2)
        if self._sizes.known:
            self._usual, radius = (
                self._sizes.area * self._zoom**2,
                min(radius, self._sizes.radius * self._zoom),
            )
        waists = _WAISTS if not self._sizes.known or whole.area > 1.15 * self._usual else _WAISTS[:3]
        self._levels = [waist * radius for waist in waists]
        pieces = self._divide(whole, self._cores(whole.depth, self._levels))
        pieces = [part for piece in pieces for part in self._cut_along_edges(piece)]
        return [member for piece in pieces for member in self._unclump(piece)]

    def _cores(self, depth: Floats, levels: list[float], inset: float = 0) -> list[Image]:
        """The outlines of the thick parts, each taken at the thinnest waist that sets it apart."""
        cores: list[Image] = []
        for level in levels:
            thick = cv2.compare(depth, (level,), cv2.CMP_GT)
            outlines, _ = cv2.findContours(thick, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
            found = [
                line for line in outlines if _grown_area(line, level + inset) > _LEAST_PIECE * self._usual
            ]
            if not cores:
                cores = found
            elif len(found) > 1:
                inside = [[line for line in found if _within(line, core)] for core in cores]
                parts = (
                    lines if len(lines) > 1 else [core] for core, lines in zip(cores, inside, strict=True)
                )
                cores = list(itertools.chain.from_iterable(parts))
        return cores

    def _divide(self, whole: Body, cores: list[Image], worth: float | None = None) -> list[Body]:
        """`worth` is the evidence for each cut; by default, how narrow the shape is there."""
        if len(cores) < 2:
            return [self._without_crumbs(whole)]
        markers = np.zeros(whole.mask.shape, np.int32)
        for index in sorted(range(len(cores)), key=lambda index: -cv2.contourArea(cores[index])):
            cv2.drawContours(markers, cores, index, (index + 1,), cv2.FILLED)
        markers[whole.mask == 0] = 0
        # With the belt far off in colour, each core floods its own limbs before any flood crosses the belt.
        relief = cv2.copyTo(self._close.picture // 2, whole.mask, np.full_like(self._close.picture, 255))
        labels = cv2.watershed(relief, markers).clip(0, 255).astype(np.uint8)
        labels = cv2.copyTo(labels, labels, cv2.dilate(labels, _NEIGHBOURS)) & whole.mask
        masks = (cv2.compare(labels, (index + 1,), cv2.CMP_EQ) for index in range(len(cores)))
        pieces = [self._without_crumbs(Body(mask)) for mask in masks if mask.any()]
        return self._rejoin(pieces, whole.depth, worth)

    def _rejoin(self, pieces: list[Body], depth: Floats, worth: float | None) -> list[Body]:
        gains: dict[tuple[Body, Body], float] = {}
        halos: dict[Body, Image] = {}
        while len(pieces) > 1:
            for first, second in itertools.combinations(pieces, 2):
                if (first, second) not in gains:
                    if first not in halos:
                        halos[first] = cv2.dilate(first.mask, _NEIGHBOURS, iterations=3)
                    gains[first, second] = self._gain(first, second, halos[first] & second.mask, depth, worth)
            first, second = max(itertools.combinations(pieces, 2), key=gains.__getitem__)
            if gains[first, second] <= 0:
                break
            pieces = [piece for piece in pieces if piece not in (first, second)] + [
                Body(first.mask | second.mask)
            ]
        return pieces

    def _gain(self, first: Body, second: Body, seam: Image, depth: Floats, worth: float | None) -> float:
        """How much likelier the two are as one animal."""
        if not seam.any():
            worth = _WAIST_WORTH + 1
        elif worth is None:
            worth = _WAIST_WORTH * (
                1 - min(1, cv2.minMaxLoc(depth, seam)[1] / min(first.radius, second.radius))
            )
        apart = self._oddness(first.area, first.radius) + self._oddness(second.area, second.radius)
        together = self._oddness(first.area + second.area, max(first.radius, second.radius))
        lopsided = max(0.0, abs(math.log(first.area / second.area)) - 0.7) * 3
        return apart + lopsided + _CUT_COST - together - worth

    def _cut_along_edges(self, body: Body) -> list[Body]:
        if not self._sizes.known or body.area < _LARGE * self._usual:
            return [body]
        steps = cv2.morphologyEx(cv2.blur(self._close.picture, (3, 3)), cv2.MORPH_GRADIENT, _NEIGHBOURS)
        edges = cv2.transform(steps, np.array([[1.0, 2, 2]]))
        best, least = [body], self._oddness(body.area, body.radius)
        for limit in np.percentile(edges[body.mask > 0], (70, 55)).tolist():
            smooth = body.mask & cv2.compare(edges, (limit,), cv2.CMP_LE)
            cores = self._cores(cv2.distanceTransform(smooth, cv2.DIST_L2, 3), self._levels[:4], inset=2)
            if len(cores) > 1:
                pieces = self._divide(body, cores, _EDGE_WORTH)
                cost = sum(self._oddness(piece.area, piece.radius) for piece in pieces)
                if len(pieces) > len(best) or (len(pieces) == len(best) and cost < least):
                    best, least = pieces, cost
        return best

    def _unclump(self, body: Body) -> list[Body]:
        """As many members as its size suggests, each marked as a clump."""
        if not self._sizes.known or body.area < 1.3 * self._usual:
            return [body]
        count = min(_MOST_IN_CLUMP, max(2, round(body.area / self._usual)))
        evidence = self._oddness(body.area, body.radius) - 2 * self._sizes.size_oddness(
            body.area / count / self._zoom**2
        )
        members = [body]
        if evidence > _CLUMP_COST:
            points = cv2.findNonZero(body.mask).reshape(-1, 2)
            centred = points - points.mean(axis=0)
            order = np.argsort(centred @ np.linalg.eigh(centred.T @ centred)[1][:, 1])
            members = []
            for share in np.array_split(points[order], count):
                mask = np.zeros_like(body.mask)
                mask[share[:, 1], share[:, 0]] = 255
                members.append(Body(mask))
        for member in members:
            member.clump = evidence > _SUSPICION
        return members

    def _without_crumbs(self, body: Body) -> Body:
        """Drops specks, and the limbs of neighbours that reach into the close-up."""
        outlines, _ = cv2.findContours(body.mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        if len(outlines) < 2:
            return body
        areas = [cv2.contourArea(outline) for outline in outlines]
        crumbs = [outline for outline, area in zip(outlines, areas, strict=True) if area < 0.04 * max(areas)]
        body.erase(crumbs)
        return body

    def _oddness(self, area: float, radius: float) -> float:
        return self._sizes.oddness(area / self._zoom**2, radius / self._zoom)


def _grown_area(outline: Image, by: float) -> float:
    return cv2.contourArea(outline) + cv2.arcLength(outline, True) * by + math.pi * by**2


def _within(outline: Image, other: Image) -> bool:
    return cv2.pointPolygonTest(other, outline[0, 0].tolist(), False) >= 0
