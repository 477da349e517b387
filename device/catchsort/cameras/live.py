"""Keeps a live camera running: drains it in a thread, reports its faults and reopens it."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field

from catchsort.cameras.base import FAULT_AFTER, Camera, Capture, Driver, StaleDriver
from catchsort.cameras.picture import PictureCheck
from catchsort.core.errors import CameraError
from catchsort.core.types import Frame

log = logging.getLogger(__name__)

RETRY_AFTER = 0.5
REOPEN_AFTER = 5.0
"""Seconds of black or frozen pictures before the device is reopened. It is long enough to settle in."""
HUNG_AFTER = 10.0
"""Seconds in one call of a driver, well past its own time limits, before its thread is given up."""
MAX_HUNG_THREADS = 3
CLOSE_WITHIN = 5.0


@dataclass
class _Worker:
    """One thread that owns the driver."""

    heard_at: float
    stop: threading.Event = field(default_factory=threading.Event)
    done: threading.Event = field(default_factory=threading.Event)


class LiveCamera(Camera):
    """The newest frame wins: one that is not read before the next arrives is counted as dropped."""

    def __init__(
        self, name: str, open_driver: Callable[[], Driver], clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.name = name
        self._open_driver, self._clock = open_driver, clock
        self._arrived = threading.Condition()
        self._newest: Frame | None = None
        self._captured = 0
        self._wanted = self._stale = False
        self._captured_at = clock()
        self._error: str | None = None
        self._picture = PictureCheck()
        self._hung: list[_Worker] = []
        self._worker = self._start_worker()

    def read(self, timeout: float) -> Frame | None:
        self._wanted = True  # what passes while a station starts up is not its reader's loss
        self._replace_hung_worker()
        with self._arrived:
            self._arrived.wait_for(lambda: self._newest is not None, timeout)
            frame, self._newest = self._newest, None
        return frame

    @property
    def fault(self) -> str | None:
        if self._error is None and self._clock() - self._captured_at >= FAULT_AFTER:
            return f"no picture from {self.name}"
        return self._error or self._picture.fault

    @property
    def stuck(self) -> bool:
        # A hung thread may still hold the device, so that every later attempt finds it busy.
        blind_for = self._clock() - self._captured_at
        hung = blind_for > 2 * HUNG_AFTER and any(not worker.done.is_set() for worker in self._hung)
        return hung or self._stale

    def close(self) -> None:
        self._worker.stop.set()
        self._worker.done.wait(CLOSE_WITHIN)

    def _start_worker(self) -> _Worker:
        worker = _Worker(self._clock())
        threading.Thread(target=self._keep_open, args=(worker,), name="camera", daemon=True).start()
        return worker

    def _replace_hung_worker(self) -> None:
        if self._clock() - self._worker.heard_at < HUNG_AFTER or self._worker.stop.is_set():
            return
        self._hung = [worker for worker in self._hung if not worker.done.is_set()]
        if len(self._hung) < MAX_HUNG_THREADS:
            self._worker.stop.set()
            self._hung.append(self._worker)
            self._worker = self._start_worker()

    def _keep_open(self, worker: _Worker) -> None:
        while not worker.stop.is_set():
            worker.heard_at = self._clock()
            try:
                with closing(self._open_driver()) as driver:
                    self._drain(driver, worker)
            except Exception as error:  # drivers raise anything, and the camera must outlive it
                self._report(error, worker)
            worker.stop.wait(RETRY_AFTER)
        worker.done.set()

    def _drain(self, driver: Driver, worker: _Worker) -> None:
        worker.heard_at = good_at = self._clock()
        while self._clock() - good_at < REOPEN_AFTER:
            try:
                capture = driver.capture()
            except Exception as error:
                self._report(error, worker)  # before the driver is closed, which can hang
                return
            if worker.stop.is_set():
                return
            worker.heard_at = self._clock()
            self._picture.see(capture.picture, worker.heard_at, whole=capture.whole)
            if self._picture.fault is None:
                good_at = worker.heard_at
            self._offer(capture)

    def _offer(self, capture: Capture) -> None:
        with self._arrived:
            if self._wanted:
                self.dropped += capture.missed + (self._newest is not None)
            self._newest = Frame(self._captured + capture.missed, capture.time, capture.picture)
            self._captured = self._newest.index + 1
            self._captured_at, self._error, self._stale = self._clock(), None, False
            self.field = capture.field
            self._arrived.notify()

    def _report(self, error: Exception, worker: _Worker) -> None:
        if not worker.stop.is_set():
            log.debug("%s failed", self.name, exc_info=error)
            cause = str(error) if isinstance(error, CameraError) else f"{self.name} failed: {error!r}"
            self._error = " ".join(cause.split())
            self._stale |= isinstance(error, StaleDriver)
