"""Finds what lies on the belt in each map, and keeps the picture of the empty belt up to date."""

import statistics
from collections import deque

import cv2
import numpy as np

from catchsort.core.types import Image
from catchsort.vision.background import Background
from catchsort.vision.blobs import Blobs
from catchsort.vision.fixtures import Fixtures
from catchsort.vision.glare import find_glare
from catchsort.vision.masks import NEIGHBOURS, without
from catchsort.vision.perforations import Perforations
from catchsort.vision.seams import could_hold_seam, find_seams

_LESSON_SECONDS = 0.2
_MEMORY_SECONDS = 1.0
_STAY_VIEWS = 0.4
"""A colour that holds its spot while this share of a view of belt goes by is a fixture."""
_STAY_SECONDS = 20.0
"""The same, while the belt stands or its motion cannot be seen."""
_MOST_COVERED = 0.8
_LANE_SLACK = (16, 6, 6)
_HALO = np.ones((5, 5), np.uint8)


class Foreground:
    def __init__(self, picture: Image, time: float) -> None:
        self._start(picture, time)
        self._travel = 0.0
        self.shade_tint = 0.0
        """How far the hue of shadows is from the belt's, under this light."""
        self._shade_tints: deque[float] = deque(maxlen=15)

    def note_shade(self, tint: float) -> None:
        self._shade_tints.append(tint)
        self.shade_tint = statistics.median_low(self._shade_tints)

    def _start(self, picture: Image, time: float) -> None:
        self.perforations = Perforations(len(picture))
        self.perforations.learn(picture, 1)
        plain = self.perforations.plug(picture)
        self.background = Background(plain)
        glare = find_glare(self.background.levelled(plain), self.background.expected)
        self.background.learn(plain, np.zeros_like(glare), 0, glare)
        self.ignored: Image | None = None
        """A mask of the seams and passing glare in the latest map, if there are any."""
        self._glaring = False
        self._fixtures = Fixtures(picture)
        self._taught = self._clear = time
        self._lessons = 0

    def find(self, picture: Image, time: float) -> Blobs:
        self._plain = self.perforations.plug(picture)
        differs = self.background.compare(self._plain)
        if cv2.countNonZero(differs) < _MOST_COVERED * differs.size:
            self._clear = time
        if time - self._clear > 0.5 or not 0.4 < self.background.gain[1] < 2.5:
            self._start(picture, time)  # the lights came on, or the camera was moved
            self._plain = self.perforations.plug(picture)
            differs = self.background.compare(self._plain)
        # A third of the neighbours is enough: specks go, and limbs stay joined to their body.
        self.mask = cv2.threshold(cv2.blur(differs, (3, 3)), 80, 255, cv2.THRESH_BINARY)[1]
        if self.perforations.slatted:
            self.mask = cv2.morphologyEx(self.mask, cv2.MORPH_CLOSE, _HALO)
        elif self.background.has_edges():
            self.mask = self.background.bridge(self.mask)
        self.ignored = cv2.dilate(self._glare(), NEIGHBOURS) if self._glaring else None
        mask = self.mask if self.ignored is None else cv2.medianBlur(without(self.mask, self.ignored), 3)
        blobs = Blobs(mask)
        if could_hold_seam(blobs.bottom - blobs.top, len(mask)) and (seams := find_seams(mask)) is not None:
            self.ignored = seams if self.ignored is None else self.ignored | seams
            blobs = Blobs(mask & ~seams)
        return blobs

    def obscured(self, first: complex, last: complex) -> float:
        """How much of the box between two corners lies under glare or a seam."""
        window = np.s_[
            max(0, int(first.imag)) : int(last.imag) + 1, max(0, int(first.real)) : int(last.real) + 1
        ]
        hidden = self.background.glare[window]
        if self.ignored is not None:
            hidden = hidden | self.ignored[window]
        return int(np.count_nonzero(hidden)) / max(1, hidden.size)

    def _glare(self) -> Image:
        return find_glare(self.background.levelled(self._plain), self.background.expected)

    def learn(self, picture: Image, time: float, blobs: Blobs, travel: float) -> None:
        """`travel` is the odometer, in map pixels."""
        elapsed = time - self._taught
        if elapsed < _LESSON_SECONDS and abs(self.background.gain[1] - 1) < 0.1:
            return
        passed = abs(travel - self._travel) / picture.shape[1]
        self._taught, self._travel = time, travel
        self._lessons += 1
        wait = passed / _STAY_VIEWS + elapsed / _STAY_SECONDS
        fixtures = self.mask
        if cv2.countNonZero(self.mask):
            glare = self._glare()
            self._glaring = cv2.countNonZero(glare) > 0
            # What has its lane's colour, yet is covered, is where an animal was once taken for background.
            apart = cv2.absdiff(self.background.levelled(self._plain), self.background.lanes)
            beltlike = cv2.inRange(apart, (0, 0, 0), _LANE_SLACK)
            fixtures = self._fixtures.update(self._plain, self.mask, blobs, beltlike, glare, wait)
        else:
            self._glaring = False
        covered = cv2.dilate(self.mask, _HALO)
        self.background.learn(
            self._plain, cv2.bitwise_not(covered), min(0.5, elapsed / _MEMORY_SECONDS), fixtures
        )
        if self.perforations.found or self._lessons % 4 == 0:
            self.perforations.learn(picture, 0.5 if self.perforations.found else 0.3)
