"""Says when the count cannot be trusted, from what became of the latest things that came into view."""

from collections import Counter, deque
from typing import Literal

import cv2

from catchsort.core.types import Box, Direction
from catchsort.vision.segment.segmenter import Look
from catchsort.vision.track.track import Track

Fate = Literal["counted", "fast", "crowded", "small", "lost"]

NO_DIRECTION = (
    "No direction of travel has been learnt yet, so nothing is counted. Set the direction, and draw the"
    " region around the belt or chute alone."
)
_WARNINGS: dict[Fate, str] = {
    "fast": "Animals move too far between frames, so some may be missed. Raise the frame rate, slow them"
    " down, or let the camera see a longer stretch.",
    "crowded": "Many animals lie on or against each other, so the count may be low. Feed them more thinly.",
    "small": "Things go by that are too small or too faint to count. Move the camera closer, draw a smaller"
    " region, or use a background of another colour.",
    "lost": "Things come into view and never cross the centre line. Check the direction, that the line lies"
    " across their path, and that nothing hides it.",
}
_TOO_FAST = 0.3
"""An animal that moves by this share of the view, and by more than its size, may be taken for another."""
_TOO_SMALL = 20
"""The area in pixels under which some of a lot will be lost in noise."""
_TOO_CROWDED = 0.55
"""The share of the view that is covered."""
_REMEMBERED = 30
"""Things."""
_LEAST = 4
"""Fewer with one fate could be chance."""
_SHARES = (0.2, 0.35)
"""A warning ends when its share of the fates falls under the first, and starts over the second."""
_SECONDS = 120.0
"""How long a fate is remembered."""


class Troubles:
    def __init__(self) -> None:
        self.warnings: tuple[str, ...] = ()
        self._fates: deque[tuple[float, Fate]] = deque(maxlen=_REMEMBERED)

    def update(self, time: float, fates: list[Fate]) -> None:
        if not fates and not (self._fates and time - self._fates[0][0] > _SECONDS):
            return
        self._fates.extend((time, fate) for fate in fates)
        while self._fates and time - self._fates[0][0] > _SECONDS:
            self._fates.popleft()
        counts = Counter(fate for _, fate in self._fates)
        self.warnings = tuple(
            text
            for fate, text in _WARNINGS.items()
            if counts[fate] >= max(_LEAST, _SHARES[text not in self.warnings] * len(self._fates))
        )


def fate_of_counted(track: Track, several: bool, look: Look, seconds: float, usual_area: float) -> Fate:
    step, length = abs(track.velocity or 0) * seconds, track.edges[2] - track.edges[0]
    if not track.rides and (track.looks == 1 or step > max(_TOO_FAST * look.mask.shape[1], length)):
        return "fast"
    if several or cv2.countNonZero(look.mask) > _TOO_CROWDED * look.mask.size:
        return "crowded"
    return "small" if usual_area < _TOO_SMALL else "counted"


def fate_of_lost(track: Track, along: int, usual_area: float, *, leaping: bool) -> Fate | None:
    """For a track that has just gone out of sight. `leaping` says that one look may be all that it gets."""
    if track.reported:
        return None
    if max(track.largest, track.area) < max(usual_area / 2, 2 * _TOO_SMALL):
        crossed = track.origin.real < along / 2 < track.centre.real and track.has_travelled(along)
        return "small" if crossed and usual_area < _TOO_SMALL else None
    if track.looks == 1:
        return "fast" if leaping else None
    return "lost" if track.has_travelled(along) and track.has_left and not track.counted else None


def wrong_direction(given: Direction, seen: Direction) -> str:
    return (
        f"The direction is set to {given}, but things move {seen}, so they are not counted."
        f" Set it to {seen}, or let it be learnt."
    )


def blocked(spot: Box, width: int, height: int) -> str:
    x, y, wide, high = spot
    row = ("top", "middle", "bottom")[min(2, 3 * (2 * y + high) // (2 * height))]
    column = (" left", "", " right")[min(2, 3 * (2 * x + wide) // (2 * width))]
    return (
        f"The view is blocked at the {row}{column} of the picture, so animals there may go uncounted."
        " Clean the window, and take away whatever is stuck there."
    )
