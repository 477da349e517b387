"""Drives the gate on a thread of its own, so that nothing else can make it late or hold it open."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

import cv2

from catchsort.core.animal import Animal
from catchsort.core.errors import GateError
from catchsort.core.reasons import Reason
from catchsort.core.types import Direction
from catchsort.core.verdict import CHECK
from catchsort.settings import GateSettings
from catchsort.sorting.lanes import Choice
from catchsort.sorting.outputs.gpio import GpioOutputs
from catchsort.sorting.schedule import STOPPED, Passage, Schedule

log = logging.getLogger(__name__)

BLIND_S = 0.5
"""With no newer frame than this, the belt may have done anything."""
STILL_PX_S = 5.0
TEST_S = 0.5
NO_SCALE = "the gate needs a calibrated scale"
DEMO = Reason.DEMO
POSITION_LOST = "position lost"
BELT_STOPPED = "the belt stopped"


@dataclass(frozen=True)
class BeltReading:
    time: float
    travel: float
    speed: float
    known: bool


class Gate:
    def __init__(
        self, settings: GateSettings, outputs: GpioOutputs, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._settings, self._outputs, self._clock = settings, outputs, clock
        self._schedule = Schedule(settings)
        self._belt = BeltReading(float("-inf"), 0, 0, known=False)
        self._moved_at = float("-inf")
        self._test: tuple[str, float] | None = None
        self._changed = threading.Condition()
        self._stopped = False
        self._thread = threading.Thread(target=self._run, name="gate", daemon=True)
        self.fault: str | None = None

    @property
    def real(self) -> bool:
        return self._outputs.real

    @property
    def alive(self) -> bool:
        return self._thread.is_alive()

    def follow(self, belt: BeltReading) -> None:
        """Called for every frame."""
        with self._changed:
            self._belt = belt
            if belt.speed > STILL_PX_S:
                self._moved_at = belt.time
            if self._schedule.passages:
                self._changed.notify()

    def restart_odometer(self) -> None:
        """The next reading counts from zero again."""
        with self._changed:
            self._schedule.fail(POSITION_LOST)
            for passage in self._schedule.passages:
                passage.front -= self._belt.travel
                passage.centre -= self._belt.travel
                passage.back -= self._belt.travel
            self._belt = BeltReading(self._belt.time, 0, 0, known=False)
            self._changed.notify()

    def admit(self, sighting: Animal, direction: Direction, mm_per_px: float | None) -> Passage:
        """Called before the animal is judged, so that it cannot slip through with a neighbour."""
        if mm_per_px is None:
            return Passage(0, 0, 0, failure=NO_SCALE)
        centre = sighting.travel + (self._settings.distance_mm or 0) / mm_per_px
        front = centre - sighting.extent * _share_ahead(sighting, direction)
        passage = Passage(front, centre, front + sighting.extent)
        with self._changed:
            passage.failure = STOPPED if self._stopped else None
            self._schedule.admit(passage)
            self._changed.notify()
        return passage

    def decide(self, passage: Passage, choice: Choice, *, demo: bool) -> None:
        with self._changed:
            if demo and self.real:
                choice = Choice(CHECK, DEMO)
            elif choice.lane != CHECK and choice.lane not in self._settings.pins:
                choice = Choice(CHECK, Reason(f"the gate has no {choice.lane} lane"))
            passage.choice = choice
            self._changed.notify()

    def test(self, lane: str) -> None:
        if lane not in self._settings.pins:
            raise GateError(f"The gate has no lane called {lane}.")
        with self._changed:
            if self._schedule.busy or (self._schedule.passages and self._belt.speed > STILL_PX_S):
                raise GateError("An animal is on its way to the gate. Try again on an empty belt.")
            self._test = lane, self._clock() + TEST_S
            self._changed.notify()

    def step(self) -> float | None:
        """Set the outputs for this moment. Returns how long they can stay so; None is until told."""
        now, belt = self._clock(), self._belt
        if not belt.known or now - belt.time > BLIND_S:
            self._schedule.fail(POSITION_LOST)
        elif belt.time - self._moved_at > self._settings.longest_stop_s:
            self._schedule.fail(BELT_STOPPED)  # live animals walk away from where they were seen
        step = self._schedule.step(belt.travel + belt.speed * min(now - belt.time, BLIND_S), belt.speed)
        lane, wait = step.lane, min(step.wait, BLIND_S / 10) if self._schedule.busy else None
        if self._test and (now >= self._test[1] or self._schedule.busy):
            self._test = None
        if self._test:
            lane, wait = self._test[0], self._test[1] - now
        if lane != self._outputs.lane or self.fault:
            return self._set(lane, wait)
        return wait

    def _set(self, lane: str | None, wait: float | None) -> float | None:
        try:
            self._outputs.set(lane)
        except GateError as error:
            self.fault = str(error)
            self._schedule.fail("gate fault")
            return BLIND_S / 10  # keep trying to reach rest
        self.fault = None
        return wait

    def _run(self) -> None:
        with self._changed:
            try:
                while not self._stopped:
                    self._changed.wait(self.step())
            finally:
                self._stopped = True
                self._schedule.fail(STOPPED)
                self._outputs.close()

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """The gate is at rest when this returns."""
        with self._changed:
            self._stopped = True
            self._changed.notify()
        self._thread.join(2)


def _share_ahead(sighting: Animal, direction: Direction) -> float:
    """How much of an animal's extent lies ahead of its centre. A thin tail puts that far from a half."""
    mask = sighting.views[0].mask if sighting.views else None
    if mask is None or not (moments := cv2.moments(mask, binaryImage=True))["m00"]:
        return 0.5
    x, y, width, height = cv2.boundingRect(mask)
    start, size, moment = (x, width, "m10") if direction in ("left", "right") else (y, height, "m01")
    share = (moments[moment] / moments["m00"] + 0.5 - start) / size
    return share if direction in ("left", "up") else 1 - share
