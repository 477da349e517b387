"""Follows the belt by a wheel's pulses or a PLC's counter, and holds them against the picture."""

import math
import threading
from collections import deque

from catchsort.core.observation import Motion
from catchsort.sorting.position.odometer import GRACE_S, Position, interpolate

SPEED_OVER_S = 0.08
"""Over a shorter time, the jitter of single pulses would show in the speed."""
OVERDUE = 3
"""With no pulse for this many intervals, the belt has stopped."""
COMPARED_OVER_S = 1.0
MOST_DISAGREEMENT, LEAST_DISAGREEMENT_MM = 0.15, 20.0
FAULT_SHOWN_S = 5.0
DISAGREE = "the encoder and the picture disagree about the belt: check its wheel, its wire and the scale"


class Encoder:
    wired = True

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._readings: deque[tuple[float, float]] = deque(maxlen=5000)
        self._looks: deque[tuple[float, float, float]] = deque()
        self._looked_at, self._disagreed_at = 0.0, -math.inf
        self._breaks = 0

    @property
    def fault(self) -> str | None:
        return DISAGREE if self._looked_at - self._disagreed_at < FAULT_SHOWN_S else None

    def advance(self, time: float, mm: float) -> None:
        """The belt has moved this much since the last call. For any thread."""
        with self._lock:
            before, travel = self._readings[-1] if self._readings else (-math.inf, 0)
            if time <= before:
                self._readings[-1] = before, travel + mm
            elif mm:
                self._readings.append((time, travel + mm))

    def see(self, time: float, motion: Motion) -> None:
        looks = self._looks
        if not motion.measured or time - self._looked_at > GRACE_S:
            looks.clear()
        self._looked_at = time
        looks.append((time, motion.travel, self.travel_at(time)))
        while time - looks[0][0] > COMPARED_OVER_S:
            looks.popleft()
        seen, counted = looks[-1][1] - looks[0][1], looks[-1][2] - looks[0][2]
        if abs(seen - counted) > LEAST_DISAGREEMENT_MM + MOST_DISAGREEMENT * max(abs(seen), abs(counted)):
            self._disagreed_at, self._breaks = time, self._breaks + 1

    def travel_at(self, time: float) -> float:
        with self._lock:
            return interpolate(self._readings, self._speed(time), time)

    def position(self, now: float) -> Position:
        with self._lock:
            speed = self._speed(now)
            measured = self._readings[-1][1] if self._readings else 0
            return Position(interpolate(self._readings, speed, now), speed, measured, breaks=self._breaks)

    def _speed(self, now: float) -> float:
        if len(self._readings) < 2:
            return 0.0
        (before, _), (time, travel) = self._readings[-2], self._readings[-1]
        interval = min(time - before, GRACE_S)
        if now - time > max(OVERDUE * interval, SPEED_OVER_S):
            return 0.0
        span = max(SPEED_OVER_S, time - before)
        return (travel - interpolate(self._readings, 0, time - span)) / span
