"""Divides a close-up among the animals in it.

Size alone never cuts anything, since one animal may be thrice another. A cut needs a waist, a pair of
notches or an edge in the picture, and the weaker that sign, the larger the pieces must be.
"""

import itertools
import math

import cv2
import numpy as np

from catchsort.core.types import Floats, Image
from catchsort.vision.body import Body
from catchsort.vision.closeup import CloseUp
from catchsort.vision.cores import find_cores, share_out
from catchsort.vision.masks import NEIGHBOURS, below, both
from catchsort.vision.notches import Notches
from catchsort.vision.sizes import Sizes

_LEAST_CORE = 0.2
"""As a share of the usual area."""
_WAISTS = (0.22, 0.34, 0.46, 0.58, 0.7)
"""Thicknesses, as shares of a body's, at which to look for a cut."""
_LEAST_PIECE = ((0.3, 0.55, 0.7, 0.8), (0.38, 0.42, 0.7, 1.8))
"""For a waist of each of these thicknesses, the least share of the usual area that may be cut off."""
_VAGUE_WAIST = 0.71
_LEAST_NOTCH = ((0.0, 0.2, 0.5, 0.7, 1.0), (1.9, 1.4, 0.9, 0.7, 0.5))
"""For each of these logarithms of area over the usual, the notch that marks a second animal."""
_SUSPECT_NOTCH = 0.68
"""A notch of this share of the above is too slight to cut at, and too deep to trust."""
_SPRAWL = 1.2
_CLEAN_CUT, _LENGTHWISE_CUT = 0.8, 1.8
"""Lengths of a cut, in body thicknesses."""
_PAIR = 1.8
"""The least area, over the usual, of two animals that lie side by side."""
_PLUMP = 7
"""Area over the square of the radius: 3 for a disc, 12 or more for a shrimp."""
_LARGE = 0.45
_OUTSIZE = 3.0
"""Deviations of area above the usual."""


class Splitter:
    def __init__(self, close: CloseUp, sizes: Sizes) -> None:
        self._close, self._sizes = close, sizes
        self._usual, self._radius = sizes.area * close.zoom**2, sizes.radius * close.zoom

    def bodies(self) -> list[Body]:
        if not cv2.countNonZero(self._close.mask):
            return []
        whole = Body(self._close.mask)
        # Crumbs seen earlier, or nothing seen yet, must not set the scale for something much thicker.
        giant = whole.radius > 2.5 * self._radius
        if giant or not self._sizes.known:
            self._usual, self._radius = min(0.8 * whole.area, 14 * whole.radius**2), whole.radius
        waists = _WAISTS if whole.area > 1.1 * self._usual else _WAISTS[:3]
        self._levels = [waist * min(whole.radius, self._radius) for waist in waists]
        cores = find_cores(whole.depth, self._levels, _LEAST_CORE * self._usual)
        if len(cores) < 2:
            whole.drop_crumbs()
            pieces = [whole]
        else:
            pieces = self._rejoin([Body(mask) for mask in share_out(whole.mask, cores)], whole.depth)
        bodies = [body for piece in pieces for body in self._untangle(piece)]
        for body in bodies:
            body.clump |= giant and self._sizes.settled
        return bodies

    def _rejoin(self, pieces: list[Body], depth: Floats) -> list[Body]:
        """Undoes the cuts that do not stand, weakest first."""
        weakness: dict[tuple[Body, Body], float] = {}
        while len(pieces) > 1:
            pairs = list(itertools.combinations(pieces, 2))
            weakness = {
                pair: weakness[pair] if pair in weakness else self._weakness(*pair, depth) for pair in pairs
            }
            first, second = max(pairs, key=weakness.__getitem__)
            if weakness[first, second] <= 0:
                break
            pieces = [piece for piece in pieces if piece not in (first, second)] + [
                Body(first.mask | second.mask)
            ]
        return pieces

    def _weakness(self, first: Body, second: Body, depth: Floats) -> float:
        """Above zero if the two are likelier one animal."""
        small, large = sorted((first, second), key=lambda body: body.area)
        if not small.near(large, 2 * self._radius):
            return -1
        seam = cv2.dilate(small.mask, NEIGHBOURS) & large.mask
        waist = cv2.minMaxLoc(depth, seam)[1] / min(first.radius, second.radius)
        needed = max(float(np.interp(waist, *_LEAST_PIECE)), self._sizes.runt * (waist > 0.3)) * self._usual
        if 0 < waist < _VAGUE_WAIST and needed < small.area < self._usual and self._is_vague(seam, depth):
            needed = np.interp(_VAGUE_WAIST, *_LEAST_PIECE) * self._usual
        shortfall = math.log(needed / small.area)
        if waist > 0:
            return shortfall if shortfall <= 0 else min(shortfall, 1) + 2 * waist
        # A part of the belt's own colour can leave a gap in one animal.
        gap = cv2.dilate(small.mask, NEIGHBOURS, iterations=round(self._radius)) & large.mask
        return min(shortfall, 0.01) if cv2.countNonZero(gap) else -1

    def _is_vague(self, seam: Image, depth: Floats) -> bool:
        """Whether a waist may be no more than a patch of the belt's colour on the animal."""
        around = cv2.dilate(seam, NEIGHBOURS, iterations=round(0.4 * self._radius) + 1)
        return self._close.evidence.is_vague(
            cv2.findNonZero(both(around, cv2.inRange(depth, (0.5,), (1.2,))))
        )

    def _untangle(self, body: Body, least_excess: float = 0) -> list[Body]:
        """Cuts animals that lie along or across each other, and marks those that it cannot part cleanly."""
        notches = Notches(body, self._radius)
        body.notch, body.elongation = notches.second, notches.elongation
        excess = math.log(body.area / self._usual)
        if excess < least_excess:
            return [body]
        outsize = excess > max(_LARGE, _OUTSIZE * self._sizes.spread)
        packed = self._usual < _PLUMP * self._radius**2 and (
            outsize or (excess > _LARGE and body.notch > 0.2)
        )
        if packed and len(pieces := self._cut_along_edges(body)) > 1:
            return [part for piece in pieces for part in self._untangle(piece)]
        least = max(float(np.interp(excess, *_LEAST_NOTCH)), 1.5 * self._sizes.notch)
        sprawling = excess > _LARGE / 2 and body.elongation > _SPRAWL * self._sizes.elongation
        odd = outsize or sprawling
        cut = notches.halves() if body.notch > (0.55 * least if odd else least) else None
        if cut and cut[1] > _LENGTHWISE_CUT and body.area < _PAIR * self._usual:
            cut = None  # from between the claws to the waist of one large animal
        pieces = [Body(mask) for mask in share_out(body.mask, cut[0])] if cut else []
        if (
            cut is None
            or len(pieces) < 2
            or min(piece.area for piece in pieces) < self._sizes.runt * self._usual
        ):
            body.clump = odd or body.notch > _SUSPECT_NOTCH * least
            return [body]
        parts = [part for piece in pieces for part in self._untangle(piece, _LARGE)]
        for part in parts:
            part.clump |= cut[1] > _CLEAN_CUT
        return parts

    def _cut_along_edges(self, body: Body) -> list[Body]:
        """Parts smooth, plump bodies that are packed too closely for their outline to show it."""
        steps = cv2.morphologyEx(cv2.blur(self._close.picture, (3, 3)), cv2.MORPH_GRADIENT, NEIGHBOURS)
        edges: Image = cv2.transform(steps, np.array([[1.0, 2, 2]]))
        best: list[Image] = []
        for limit in np.percentile(edges[body.mask > 0], (70, 55)).tolist():
            smooth = cv2.distanceTransform(both(body.mask, below(edges, limit + 1)), cv2.DIST_L2, 3)
            cores = find_cores(
                smooth, [waist * self._radius for waist in _WAISTS[1:3]], 0.3 * self._usual, inset=3
            )
            best = max(best, cores, key=len)
        pieces = [Body(mask) for mask in share_out(body.mask, best)] if len(best) > 1 else []
        fair = all(piece.area > 0.5 * self._usual and piece.radius > 0.65 * self._radius for piece in pieces)
        return pieces if fair else []
