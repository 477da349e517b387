"""Measures the belt's travel, from the things that ride on it and from its own texture."""

from collections import deque
from typing import NamedTuple

import cv2
import numpy as np

from catchsort.core.types import Floats
from catchsort.vision.segment.blobs import Blob
from catchsort.vision.segment.masks import block, enlarged
from catchsort.vision.segment.segmenter import Look
from catchsort.vision.track.pairs import Pairs
from catchsort.vision.viewport import Viewport

_LONGEST_STEP = 0.42
"""In view lengths. After a longer one, too little of the belt is in both pictures."""
_AGREEMENT = 0.6
"""Pixels by which two measures of one step may differ."""
_QUORUM = 3
"""Blobs that must agree before the texture goes unread."""
_SPEED_SECONDS = 0.499
"""The speed is the mean over this long, unless it changes."""
_LINES = 16
"""Lines along the belt in which its texture is followed."""
_FINE = 2.5
"""Those lines have up to this many pixels for each of the working picture's."""
_LEAST_ECHO = 0.15
"""The correlation by which texture must favour a step over the same step backwards."""


class Reading(NamedTuple):
    step: float
    steady: bool
    """It is the step that the speed so far predicts."""
    sure: bool
    """More than one blob made it, or the belt's texture did."""


class BeltMotion:
    """In the working picture's pixels. Where nothing shows the belt move, it runs on at its last speed."""

    def __init__(self, viewport: Viewport) -> None:
        self.travel = self.step = self.speed = 0.0
        self.seen = False
        """The picture showed the latest step."""
        self.measured = False
        """It did, and in a way that leaves no doubt about the steps before."""
        self._viewport = viewport
        self._readings: deque[tuple[float, float]] = deque()
        self._echoes = 0
        """Looks in which texture showed a steady step."""
        self._spectrum: tuple[Look, Floats] | None = None

    def read(self, old: Look, new: Look, travellers: set[Blob]) -> Reading | None:
        """`travellers` are old blobs that have been seen to move, and so are not fixed to the window."""
        expected = self.speed * (new.frame.time - old.frame.time)
        step, votes = self._ride(old, new, travellers, expected)
        grain = None if votes >= _QUORUM else self._grain(old, new, expected if step is None else step)
        # Riders tell a pattern's repeats apart, but a lone one may be crawling.
        if grain is not None and (
            step is None or abs(grain - step) < 1 + 0.3 * abs(step) or abs(grain - expected) < _AGREEMENT
        ):
            step, votes = grain, _QUORUM
        if step is None:
            return None
        return Reading(step, abs(step - expected) < _AGREEMENT + 0.05 * abs(step), votes > 1)

    def advance(self, reading: Reading | None, seconds: float) -> None:
        expected, followed = self.speed * seconds, self.seen
        self.seen, self.step = reading is not None, reading.step if reading else expected
        self.measured = bool(
            reading and (reading.steady or (followed and reading.sure)) and abs(expected) < self._reach
        )
        self.travel += self.step
        if reading:
            if not reading.steady:
                self._readings.clear()
            self._readings.append((seconds, reading.step))
            while sum(seconds for seconds, _ in self._readings) > _SPEED_SECONDS + self._readings[0][0]:
                self._readings.popleft()
            duration, distance = map(sum, zip(*self._readings, strict=True))
            self.speed = distance / duration

    @property
    def cruising(self) -> bool:
        """It has been measured to keep one speed for a while."""
        return (
            self.measured and abs(self.step) > 1 and sum(one[0] for one in self._readings) >= _SPEED_SECONDS
        )

    @property
    def _reach(self) -> float:
        return _LONGEST_STEP * self._viewport.along

    def _ride(self, old: Look, new: Look, travellers: set[Blob], expected: float) -> tuple[float | None, int]:
        """The step that the most blobs made without changing shape, and how many made it."""
        if not (old.blobs and new.blobs):
            return None, 0
        pairs = Pairs(old.blobs, new.blobs, self._viewport.along)
        moving = np.array([blob in travellers for blob in old.blobs])[:, None] | (np.abs(pairs.dx) > 1)
        alike = pairs.rigid & moving & (np.abs(pairs.dx) < self._reach) & (pairs.size > pairs.size.max() / 4)
        steps, weights = pairs.dx[alike], pairs.size[alike] / (0.02 + np.abs(pairs.growth[alike])) ** 2
        if not len(steps):
            return None, 0
        trials = steps[:: len(steps) // 100 + 1]
        agree = np.abs(trials[:, None] - steps) < _AGREEMENT
        # Of evenly spaced animals, each could be taken for its neighbour.
        best = agree[np.argmax(agree.sum(axis=1) / (1 + np.abs(trials - expected) / (0.1 * self._reach)))]
        return float(steps[best] @ weights[best] / weights[best].sum()), int(best.sum())

    def _grain(self, old: Look, new: Look, expected: float) -> float | None:
        """The step in the bare belt's texture. Of those that fit about equally, the nearest to expected."""
        fine = min(_FINE, self._viewport.zoom)
        before = self._spectrum[1] if self._spectrum and self._spectrum[0] is old else self._lines(old, fine)
        self._spectrum = new, self._lines(new, fine)
        product = cv2.mulSpectrums(self._spectrum[1], before, cv2.DFT_ROWS, conjB=True)
        likeness = cv2.idft(
            cv2.reduce(product, 0, cv2.REDUCE_SUM), flags=cv2.DFT_SCALE | cv2.DFT_REAL_OUTPUT
        )[0]
        reach = round(self._reach * fine)
        likeness = np.concatenate([likeness[-reach:], likeness[: reach + 1]])
        # Whatever stands still looks as alike one way as the other, and so cancels.
        echo = (likeness - likeness[::-1])[1:-1]
        middle = likeness[1:-1]
        peaks = np.flatnonzero((middle > likeness[:-2]) & (middle >= likeness[2:]) & (echo > _LEAST_ECHO)) + 1
        if not len(peaks):
            there = likeness[min(max(round(expected * fine) + reach, 0), 2 * reach)]
            stands = likeness[reach] > max(2 * _LEAST_ECHO, 2 * there * (abs(expected) > 1.5))
            return 0.0 if self._echoes >= 3 and stands else None
        peaks = peaks[likeness[peaks] >= min(0.6 * likeness[peaks].max(), likeness[peaks].max())]
        best = int(peaks[np.abs(peaks - reach - expected * fine).argmin()])
        left, top, right = likeness[best - 1 : best + 2].tolist()
        step = best - reach + 0.5 * (left - right) / (left - 2 * top + right)
        step *= self._viewport.along / round(self._viewport.along * fine)
        self._echoes += abs(step - expected) < _AGREEMENT < abs(step)
        return float(step)

    def _lines(self, look: Look, fine: float) -> Floats:
        size = round(self._viewport.along * fine), _LINES
        green = cv2.extractChannel(self._viewport.shrink(look.frame.image, size), 1)
        bare = ~enlarged(cv2.dilate(look.mask, block(5)), size)
        slopes = cv2.copyTo(cv2.Sobel(green, cv2.CV_32F, 1, 0, ksize=1), bare)
        padding = cv2.getOptimalDFTSize(3 * size[0] // 2) - size[0]
        slopes = cv2.copyMakeBorder(cv2.normalize(slopes, slopes), 0, 0, 0, padding, cv2.BORDER_CONSTANT)
        return cv2.dft(slopes, flags=cv2.DFT_ROWS)
