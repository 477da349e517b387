"""Judges animals on a thread of its own, so that a slow model costs no frames."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace

from catchsort.core.reasons import Reason
from catchsort.core.system.worker import Worker
from catchsort.model.judge import Judge
from catchsort.pipeline import Job, Pipeline
from catchsort.station.foreign import ForeignShare
from catchsort.station.load import LoadMonitor

GIVE_UP_S = 3.0
"""An animal that has waited this long goes unjudged, so that the queue stays short."""
HUNG_S = 10.0


class Judging(Worker):
    """`done` is called after each animal."""

    def __init__(
        self, pipeline: Pipeline, load: LoadMonitor, clock: Callable[[], float], done: Callable[[], None]
    ) -> None:
        super().__init__("judging")
        self._pipeline, self._load, self._clock, self._done = pipeline, load, clock, done
        self._waiting: deque[tuple[Job, float]] = deque()
        self._foreign = ForeignShare()

    @property
    def faults(self) -> list[str | None]:
        error = self._pipeline.model_error
        return [*self._pipeline.models.warnings, error and f"the model failed: {error}", self._foreign.fault]

    @property
    def hung(self) -> bool:
        try:
            return self._clock() - self._waiting[0][1] > HUNG_S
        except IndexError:
            return False

    def add(self, jobs: list[Job]) -> None:
        if jobs:
            self._waiting.extend((job, self._clock()) for job in jobs)
            self.wake()

    def switch(self, judge: Judge) -> None:
        self._pipeline.use(judge)
        self._foreign = ForeignShare()

    def step(self) -> None:
        while self._waiting:
            self._judge(*self._waiting[0])
            self._waiting.popleft()
            self._done()

    def finish(self) -> None:
        self.step()

    def _judge(self, job: Job, added_at: float) -> None:
        began = self._clock()
        if self._pipeline.models.models:
            self._load.waited(began - added_at)
            self._pipeline.views = self._load.views
            if began - added_at > GIVE_UP_S:
                job = replace(job, skipped=Reason.OVERLOADED)
        verdict = self._pipeline.judge(job)
        self._load.judged(self._clock() - began)
        if not (job.skipped or verdict.doubt):  # a clump says nothing about the lens
            self._foreign.see(verdict.foreign, began)
