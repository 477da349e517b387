"""Drives the pipeline through a recording on the recording's own clock, as fast as it can."""

import logging
import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator

from catchsort.core.errors import CameraError, ModelError, SettingsError
from catchsort.core.reasons import Reason
from catchsort.core.system.clock import iso_time
from catchsort.core.types import Frame
from catchsort.model.judge import Judge
from catchsort.pipeline import Job, Pipeline
from catchsort.protocol.commands import Setup
from catchsort.protocol.events import AnimalEvent, new_stream
from catchsort.settings import Settings
from catchsort.sorting.outputs.recorded import Movement, RecordedOutputs
from catchsort.sorting.position.odometer import Odometer
from catchsort.sorting.record import Record

log = logging.getLogger(__name__)

SHORTEST_STEP_S = 0.0002


class Playback:
    """The settings' gate moves only in `moved`. An event's `time` is its position, counted from 1970."""

    def __init__(
        self,
        settings: Settings,
        judge: Judge,
        *,
        moved: Callable[[Movement], None] | None = None,
        odometer: Odometer | None = None,
    ) -> None:
        self._belt = belt = settings.belt
        self._setup = Setup(region=belt.region, direction=belt.direction, mm_per_px=belt.mm_per_px)
        self._records: deque[Record] = deque()
        self._stream, self._seq = new_stream(), 0
        self._now, self._step_at = 0.0, math.inf
        outputs = None
        if settings.gate is not None:
            outputs = RecordedOutputs(len(settings.gate.wiring), lambda: self._now, moved or (lambda _: None))
        self.pipeline = Pipeline(
            settings,
            judge,
            emit=self._records.append,
            stamp=lambda time: (iso_time(time), False),
            outputs=outputs,
            odometer=odometer,
        )
        self.warnings: dict[str, float] = {}
        """All that a station would have shown in its status, and from when."""

    def events(self, frames: Iterable[Frame]) -> Iterator[AnimalEvent]:
        try:
            for frame in frames:
                yield from self.play(frame)
        except CameraError:  # the animals before the damage still count
            yield from self.finish()
            raise
        yield from self.finish()

    def play(self, frame: Frame) -> list[AnimalEvent]:
        """Returns the events that have become final."""
        self._belt.check_picture(*frame.shape[1::-1])
        self.run_until(frame.time)
        self._now = frame.time
        self._judge(self.pipeline.watch(frame, self._setup))
        self._step()
        self._warn()
        return self._final()

    def run_until(self, time: float) -> None:
        """Let the gate move as it would between frames."""
        while self._step_at < time:
            self._now = self._step_at
            self._step()

    def finish(self) -> list[AnimalEvent]:
        self.pipeline.stop()
        self._judge(self.pipeline.flush())
        self._warn()
        return self._final()

    def _judge(self, jobs: list[Job]) -> None:
        for job in jobs:
            self.pipeline.judge(job)
            if self.pipeline.model_error:
                raise ModelError(self.pipeline.model_error)

    def _step(self) -> None:
        wait = self.pipeline.sorter.step(self._now)
        self._step_at = math.inf if wait is None else self._now + max(wait, SHORTEST_STEP_S)

    def _warn(self) -> None:
        if self.pipeline.unfit is Reason.UNPREDICTABLE:
            raise SettingsError(self.pipeline.sorter.faults(self._now)[0])
        for warning in self.pipeline.faults(self._now):
            if warning not in self.warnings:
                self.warnings[warning] = self._now
                log.warning("Warning, at %.1f s: %s", self._now, warning)

    def _final(self) -> list[AnimalEvent]:
        events = []
        while self._records and self._records[0].final:
            self._seq += 1
            numbers = {"stream": self._stream, "seq": self._seq}
            events.append(self._records.popleft().event.model_copy(update=numbers))
        return events
