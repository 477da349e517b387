"""When a thing in view will be at the gate: with the belt, or at its own speed down a chute."""

import math
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from catchsort.core.observation import Motion
from catchsort.sorting.layout import Footprint, Patch
from catchsort.sorting.position.odometer import Odometer, Position

Path = Sequence[tuple[float, float]]
"""The times at which a thing was wholly in view, and how far its centre was past the line."""

CLOCK_MM_S = 1000.0
"""On a chute the schedule runs on time, which it takes for the travel of a belt at this speed."""
SLACK = 0.1
"""The share of the time from its last sighting by which an animal on a chute may be early or late."""
SLOWEST_MM_S = 50.0
GRAVITY = 9810.0
FEWEST_FOR_ACCELERATION = 6


class Arrival(Protocol):
    farthest_views: float
    """How many lengths of the view the gate may lie past the centre line."""
    drift: float
    """The share of its length by which an animal must be seen to stray before its place is changed."""

    def footprint(self, time: float, patch: Patch, path: Path, speed: float = 0) -> Footprint:
        """`speed` is the counter's own figure for an animal, in millimetres a second."""


class WithBelt:
    farthest_views = math.inf
    drift = 0.15

    def __init__(self, distance_mm: float, odometer: Odometer) -> None:
        self._distance, self._odometer = distance_mm, odometer

    def footprint(self, time: float, patch: Patch, path: Path, speed: float = 0) -> Footprint:
        gate = self._odometer.travel_at(time) + self._distance
        return Footprint(gate - patch.front, gate - patch.back, patch.low, patch.high, gate - patch.centre)


class DownChute:
    """Is its own odometer."""

    farthest_views = 1.5
    drift = 0.0
    fault = None
    wired = False

    def __init__(self, distance_mm: float) -> None:
        self._distance = distance_mm
        self._usual = CLOCK_MM_S

    def footprint(self, time: float, patch: Patch, path: Path, speed: float = 0) -> Footprint:
        self._usual = speed if speed > SLOWEST_MM_S else self._usual
        speed, acceleration = _fit(path, time) if len(path) > 1 else (self._usual, 0.0)
        speed = max(speed, SLOWEST_MM_S)

        def arrival(place: float) -> float:
            way = self._distance - place
            final = math.sqrt(max(speed**2 + 2 * acceleration * way, SLOWEST_MM_S**2))
            return self.travel_at(time + 2 * way / (speed + final))

        centre = arrival(patch.centre)
        slack = SLACK * max(0, centre - self.travel_at(time))
        return Footprint(arrival(patch.front), arrival(patch.back), patch.low, patch.high, centre, slack)

    def see(self, time: float, motion: Motion) -> None:
        """The chute itself does not move."""

    def travel_at(self, time: float) -> float:
        return time * CLOCK_MM_S

    def position(self, now: float) -> Position:
        return Position(self.travel_at(now), CLOCK_MM_S, self.travel_at(now))


def _fit(path: Path, time: float) -> tuple[float, float]:
    """The speed at a time, and the acceleration where the path is long enough to show one."""
    times, places = np.array(path).T
    if len(path) >= FEWEST_FOR_ACCELERATION:
        half, speed, _ = np.polyfit(times - time, places, 2)
        if abs(2 * half) <= GRAVITY:
            return float(speed), 2 * float(half)
    return float(np.polyfit(times - time, places, 1)[0]), 0.0
