"""Measures the belt's travel, from the animals on it and from its own texture."""

from collections import deque

import cv2
import numpy as np

from catchsort.core.types import Floats, Image

_SPEED_SECONDS = 0.6
_LONGEST_GAP = 0.5
"""Seconds without a picture after which the belt could have done anything."""
_THROWN = 1.6
_LEAST_ECHO = 0.15


class Grain:
    """Finds the step between two maps in the texture of the bare belt."""

    def __init__(self, old: Image, new: Image, covered: Image) -> None:
        self._along = old.shape[1]
        bare = cv2.erode(~covered[::4], np.ones((1, 5), np.uint8))
        spectra, energy = [], 1.0
        for picture in (old, new):
            slopes = cv2.Sobel(cv2.extractChannel(picture[::4], 1), cv2.CV_32F, 1, 0, ksize=1)
            slopes = cv2.copyTo(slopes, bare)
            energy *= cv2.norm(slopes)
            padding = cv2.getOptimalDFTSize(3 * self._along // 2) - self._along
            spectra.append(
                cv2.dft(cv2.copyMakeBorder(slopes, 0, 0, 0, padding, cv2.BORDER_CONSTANT), flags=cv2.DFT_ROWS)
            )
        product = cv2.reduce(
            cv2.mulSpectrums(spectra[1], spectra[0], cv2.DFT_ROWS, conjB=True), 0, cv2.REDUCE_SUM
        )
        likeness = cv2.idft(product, flags=cv2.DFT_SCALE | cv2.DFT_REAL_OUTPUT)[0] / (energy + 1)
        self._reach = self._along // 3
        self._likeness: Floats = np.concatenate([likeness[-self._reach :], likeness[: self._reach + 1]])

    def step(self, expected: float) -> float | None:
        """Of the steps that fit about equally, as on a repeating pattern, the nearest to expected."""
        likeness = self._likeness
        # Whatever stands still looks as alike one way as the other, and so cancels.
        echo = (likeness - likeness[::-1])[1:-1]
        peaks = np.flatnonzero(
            (likeness[1:-1] > likeness[:-2]) & (likeness[1:-1] >= likeness[2:]) & (echo > _LEAST_ECHO)
        )
        if not len(peaks):
            return None
        peaks = peaks[likeness[peaks + 1] > 0.6 * likeness[peaks + 1].max()] + 1
        best = peaks[np.abs(peaks - self._reach - expected).argmin()]
        before, top, after = likeness[best - 1 : best + 2].tolist()
        return float(best - self._reach + 0.5 * (before - after) / (before - 2 * top + after))

    def still(self, expected: float) -> bool:
        there = self._likeness[min(max(round(expected) + self._reach, 0), 2 * self._reach)]
        return bool(
            self._likeness[self._reach] > max(2 * _LEAST_ECHO, 2 * there if abs(expected) > 1.5 else 0)
        )


class Odometer:
    """In map pixels. Where nothing shows the belt's motion, it is taken to run on at its last speed."""

    def __init__(self, time: float) -> None:
        self.travel = 0.0
        self.speed = 0.0
        self.pace = 0.0
        """The speed over the last look alone."""
        self.known = False
        self.time = time
        self._readings: deque[tuple[float, float]] = deque()
        self.steady = False
        self._cruise = 0.0
        self._textured = False
        self._watched = False

    def advance(self, time: float, ridden: float | None, grain: Grain | None) -> None:
        """`ridden` is the step that the animals made, if any were in view."""
        elapsed = time - self.time
        # Unless several agree, what flies backwards faster than the belt runs forwards was thrown.
        if grain and ridden is not None and 0 < _THROWN * self._cruise * elapsed < -ridden:
            ridden = None
        step = self._reading(elapsed, ridden, grain)
        if step is None:
            self.travel += self.speed * elapsed
            self.pace = self.speed
            # A belt last seen stopping or starting cannot be assumed to hold its speed.
            self.known = self.known and self.steady and abs(self.speed) > 1
        else:
            self.travel += step
            self.pace = step / elapsed
            self.steady = abs(step - self.speed * elapsed) < 0.8 + 0.15 * abs(step)
            if not self.steady:
                self._readings.clear()
            self._readings.append((elapsed, step))
            while sum(seconds for seconds, _ in self._readings) > _SPEED_SECONDS + self._readings[0][0]:
                self._readings.popleft()
            seconds, steps = map(sum, zip(*self._readings, strict=True))
            self.speed = steps / seconds
            if seconds > _SPEED_SECONDS / 2:
                self._cruise = max(self._cruise, self.speed)
            # A change of speed that nothing showed leaves the travel wrong: one reading says so.
            self.known = self.steady or self._watched
        self._watched = step is not None
        self.known = self.known and elapsed <= _LONGEST_GAP
        self.time = time

    def _reading(self, elapsed: float, ridden: float | None, grain: Grain | None) -> float | None:
        if grain is None:
            return ridden
        # Animals tell the repeats of a pattern apart and give the finer reading, unless they crawl or stick.
        for expected in (ridden, self.speed * elapsed):
            if expected is not None and (step := grain.step(expected)) is not None:
                self._textured = True
                if abs(step - expected) < 0.25:
                    return expected
                if ridden is None or abs(step - expected) < 1 + 0.3 * abs(expected):
                    return step
        if ridden is None and self._textured and grain.still(self.pace * elapsed):
            return 0.0
        return ridden
