"""Which way things really move in the frame."""

import math

from catchsort.core.types import Direction
from catchsort.vision.track.track import Track
from catchsort.vision.viewport import Viewport

_WAYS: tuple[Direction, ...] = ("left", "right", "up", "down")
_LEAST_TRAVEL = 0.1
"""The share of the view that a track must cover, besides its longest step, which may be a wrong match."""
_STRAIGHT = 0.75
"""The least of its path that must have brought it forward. Ripples and flicker wander."""
_LARGE = 0.5
"""Things under this share of the largest in view may be scraps of light, and have no say."""
_REMEMBERED = 40
"""Tracks."""


class Heading:
    def __init__(self) -> None:
        self._votes: dict[int, tuple[Direction, float]] = {}

    def update(self, tracks: list[Track], viewport: Viewport) -> None:
        least = _LARGE * max((track.area for track in tracks if track.blob), default=0)
        for track in tracks:
            if track.area < least or (track.number in self._votes and track.looks % 4):
                continue
            travel = abs(track.centre - track.origin)
            if (
                track.blob
                and track.has_left
                and travel > max(_LEAST_TRAVEL * viewport.along + track.leap, _STRAIGHT * track.path)
            ):
                (x0, y0), (x1, y1) = (
                    viewport.frame_point(at.real, at.imag) for at in (track.origin, track.centre)
                )
                ways = zip(_WAYS, (x0 - x1, x1 - x0, y0 - y1, y1 - y0), strict=True)
                way, distance = max(ways, key=lambda pair: pair[1])
                self._votes[track.number] = way, distance * math.sqrt(track.largest) * viewport.zoom
        while len(self._votes) > _REMEMBERED:
            del self._votes[next(iter(self._votes))]

    def leader(self, least_tracks: int = 1) -> Direction | None:
        """The way that outweighs all the others twice over, if this many tracks have gone it."""
        total = sum(weight for _, weight in self._votes.values())
        for way in _WAYS:
            weights = [weight for other, weight in self._votes.values() if other == way]
            if len(weights) >= least_tracks and sum(weights) > total * 2 / 3:
                return way
        return None

    def supports(self, way: Direction) -> bool:
        """Whether more than a stray few go this way."""
        return sum(other == way for other, _ in self._votes.values()) > len(self._votes) / 6
