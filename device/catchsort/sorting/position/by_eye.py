"""Follows the belt in the picture, and keeps account of the travel that the picture did not show."""

import math
from collections import deque
from collections.abc import Callable
from itertools import islice

from catchsort.core.observation import Motion
from catchsort.sorting.position import odometer
from catchsort.sorting.position.odometer import Position, interpolate

STILL_MM = 2.0
MISMATCH_MM = 20.0
"""After a gap, a measurement this far from the reckoning proves one of them wrong."""
SPEEDS_KEPT = 600
"""Looks, or about a minute of them. A belt that nobody sees may run as fast as it did in any."""
SLOWING = 0.9
"""A belt that had already fallen to this share of its speed two looks ago may really be stopping."""
OVERDUE, SOONEST_DUE_S = 1.5, 0.15
"""While the speed changes, the next look is overdue after so many of the last interval, and this long."""


class ByEye:
    """`running` reads the belt's "running" input. While that is on, a belt keeps the speed last seen."""

    fault = None

    def __init__(self, running: Callable[[], bool] | None = None) -> None:
        self._running, self.wired = running, running is not None
        self._readings: deque[tuple[float, float]] = deque(maxlen=200)
        self._speeds: deque[float] = deque([0.0] * 4, maxlen=SPEEDS_KEPT)
        self._speed = self._offset = self._blind = 0.0
        self._looked_at = self._measured_at = self._due_at = -math.inf
        self._vouched = False
        """The belt has been running ever since its speed was last measured."""
        self._frozen = False
        self._breaks = 0

    def see(self, time: float, motion: Motion) -> None:
        if self._readings:
            before, was = self._readings[-1]
            if time <= before:
                return
            travel, reckoned = motion.travel + self._offset, self.travel_at(time)
            if self._stopped_dead(travel - was, reckoned - was):
                self._frozen = True
                return
            if (self._frozen or time - before > odometer.GRACE_S) and abs(travel - reckoned) > MISMATCH_MM:
                self._breaks += 1
                self._offset += reckoned - travel
        self._blind = self._blind_by(time)
        self._vouched = self._is_running() and (motion.measured or self._vouched)
        if motion.measured or self._vouched:
            self._measured_at = time
        self._due_at = time + min(max(OVERDUE * (time - self._looked_at), SOONEST_DUE_S), odometer.GRACE_S)
        self._looked_at, self._frozen = time, False
        self._speed = motion.speed
        if motion.speed:
            self._speeds.append(abs(motion.speed))
        self._readings.append((time, motion.travel + self._offset))

    def travel_at(self, time: float) -> float:
        return interpolate(self._readings, self._speed, time)

    def position(self, now: float) -> Position:
        self._vouched = self._vouched and self._is_running()
        fresh = now - self._looked_at <= odometer.GRACE_S and not self._frozen
        if self._running is not None and self._measured_at < self._looked_at:
            fresh = fresh and self._vouched
        measured = self._readings[-1][1] if self._readings else 0
        position = Position(
            self.travel_at(now), self._speed, measured, self._blind_by(now), fresh, self._breaks
        )
        # With no speed to reckon by, the gate rests.
        if now > self._due_at and self._changing and len(self._readings) > 1:
            # The latest look may already have been of a frozen picture.
            (then, was), travel = self._readings[-2], self.travel_at(self._due_at)
            most = was + max(self._speeds) * (now - then)
            return position._replace(travel=travel, speed=0, fresh=False, overrun=max(most - travel, 0))
        return position

    @property
    def _changing(self) -> bool:
        speeds = self._latest_speeds
        return min(speeds) < SLOWING * max(speeds)

    @property
    def _latest_speeds(self) -> list[float]:
        return list(islice(reversed(self._speeds), 4))

    def _stopped_dead(self, moved: float, expected: float) -> bool:
        """No belt stops within a frame, but a camera that freezes makes it look so, after one short step."""
        speeds = self._latest_speeds
        at_speed = max(speeds[:2]) > SLOWING * max(speeds) and expected > 4 * STILL_MM
        return abs(moved) < STILL_MM and (self._frozen or at_speed)

    def _blind_by(self, time: float) -> float:
        unseen = time - self._looked_at > odometer.GRACE_S
        speed = max(self._speeds) if unseen else abs(self._speed)
        since = max(self._measured_at + odometer.GRACE_S, self._looked_at)
        return self._blind + speed * max(0, time - since) if speed else self._blind

    def _is_running(self) -> bool:
        return self._running is not None and self._running()
