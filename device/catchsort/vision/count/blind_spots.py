"""Places where the view is blocked, as by weed on the window, so that animals could pass unseen."""

import math

import cv2
import numpy as np

from catchsort.core.types import Image, Mask
from catchsort.vision.segment.masks import above, block, both, opened, within
from catchsort.vision.track.track import Track
from catchsort.vision.viewport import Edges

_STRANGE = (45, 12, 12)
"""What differs from the belt by more than this in Y, Cr or Cb could be in front of it."""
_THINNEST = 7
"""Pixels. Nothing hides behind less."""
_STRIKES = 2
"""Animals that must vanish at a place which has been there from the start."""
_LANES_KNOWN = 10
"""After this many animals, what settles outside all their lanes lies beside the belt."""


class BlindSpots:
    """In the working picture. A spot ends when it looks like belt again, or an animal is seen through it."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.boxes: list[Edges] = []
        self._strikes: Image = np.zeros(shape[:2], np.uint8)
        self._lanes = math.inf, -math.inf
        self._open: list[tuple[int, int]] = []
        """Rows and columns at which animals were lately seen, and which therefore show belt."""

    def seen(self, track: Track) -> None:
        """An animal lies in plain view."""
        height, width = self._strikes.shape
        place = (
            min(max(int(track.centre.imag), 0), height - 1),
            min(max(int(track.centre.real), 0), width - 1),
        )
        if track.reported:
            self._lanes = min(self._lanes[0], track.edges[1]), max(self._lanes[1], track.edges[3])
        self._open = [*self._open[-2 * _LANES_KNOWN :], place]
        if self._strikes[place] and track.blob and track.blob.distance(track.centre) < -1:
            spots = cv2.connectedComponents(self._strikes)[1]
            self._strikes[spots == spots[place]] = 0
            self._find()

    def vanished(self, place: complex, background: Image) -> None:
        """An uncounted animal went out of sight here, or came into sight past the line."""
        near = np.zeros_like(self._strikes)
        cv2.circle(near, (round(place.real), round(place.imag)), _THINNEST, (255,), cv2.FILLED)
        self._strike(near, background, 1)

    def update(self, settled: Mask, background: Image, counted: int) -> None:
        """After the background has learnt, and taken in what has `settled`."""
        if counted >= _LANES_KNOWN and self._lanes[0] < self._lanes[1]:
            settled = settled.copy()
            settled[: max(0, int(self._lanes[0]))] = settled[max(0, int(self._lanes[1])) :] = 0
        if cv2.countNonZero(self._strikes) or cv2.countNonZero(settled):
            self._strike(cv2.erode(settled, block(_THINNEST)), background, _STRIKES)

    def _strike(self, where: Mask, background: Image, strikes: int) -> None:
        samples = background[tuple(zip(*self._open, strict=True))] if self._open else background[::7, ::7]
        belt = np.median(samples.reshape(-1, 3), axis=0)
        strange = ~within(background, belt - _STRANGE, belt + _STRANGE)
        strange = opened(strange, _THINNEST)
        spots = np.asarray(cv2.connectedComponents(strange)[1], np.intp)
        struck = np.zeros(spots.max() + 1, np.uint8)
        struck[spots[where > 0]] = strikes
        self._strikes = both(cv2.add(self._strikes, struck[spots]), strange)
        self._find()

    def _find(self) -> None:
        contours = cv2.findContours(
            above(self._strikes, _STRIKES - 1), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
        )[0]
        boxes = map(cv2.boundingRect, sorted(contours, key=cv2.contourArea, reverse=True))
        self.boxes = [(x, y, x + width, y + height) for x, y, width, height in boxes]
