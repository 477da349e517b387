"""Steps the sorter on a thread of its own, so that nothing else can make the gate late or hold it open."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, field

from catchsort.core.errors import GateError
from catchsort.core.reasons import Reason
from catchsort.core.system.worker import Worker
from catchsort.sorting.outputs.base import TEST_S, Lanes, Outputs
from catchsort.sorting.sorter import Sorter

IDLE_S = 0.1
TEST_STEP_S = 0.01
LOADED = "Something is on its way to the gate. Try again on an empty belt."


@dataclass
class _Test:
    lanes: Lanes
    until: float
    moved: "Future[None]" = field(default_factory=Future)


class GateDriver(Worker):
    def __init__(self, sorter: Sorter, outputs: Outputs, clock: Callable[[], float]) -> None:
        super().__init__("gate")
        self._sorter, self._outputs, self._clock = sorter, outputs, clock
        self._lock = threading.Lock()
        self._test: _Test | None = None

    def test(self, lane: str, section: int | None = None) -> None:
        """Open a lane briefly, in one section or in all. Returns once the outputs have really moved."""
        lanes = [lane if section in (None, number) else None for number in range(len(self._outputs.lanes))]
        with self._lock:
            if self._test is not None or self._stopping.is_set():
                raise GateError("The gate is busy. Try again in a moment.")
            test = self._test = _Test(lanes, self._clock() + TEST_S)
        self.wake()
        test.moved.result(timeout=10 * TEST_S)

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """For work that may hold up every thread. The gate rests, and animals on their way go to `check`."""
        self._halt(Reason.PAUSED)
        try:
            yield
        finally:
            self._halt(None)

    def step(self) -> float:
        with self._lock:
            if self._test is not None and self._go_on(self._test):
                return TEST_STEP_S
            wait = self._sorter.step(self._clock())
        return IDLE_S if wait is None else wait

    def finish(self) -> None:
        self._halt(Reason.STOPPED)

    def _halt(self, why: Reason | None) -> None:
        with self._lock:
            self._end_test("The gate is at rest while the station stops or installs a model.")
            self._sorter.halt(Reason.STOPPED if self._stopping.is_set() else why)

    def _go_on(self, test: _Test) -> bool:
        now = self._clock()
        if self._sorter.loaded(now):
            self._end_test(LOADED)
        elif now >= test.until:
            self._end_test(f"The gate did not move: {self._outputs.fault or 'its outputs gave no answer'}.")
        else:
            self._outputs.set(test.lanes)
            if self._outputs.lanes == test.lanes and not (self._outputs.fault or test.moved.done()):
                test.moved.set_result(None)
        return self._test is not None

    def _end_test(self, refusal: str) -> None:
        if self._test is not None and not self._test.moved.done():
            self._test.moved.set_exception(GateError(refusal))
        self._test = None
