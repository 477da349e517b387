"""Judges animals on a thread of its own, so that a slow model costs no frames."""

import logging
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from catchsort.core.animal import Animal
from catchsort.core.clock import WallClock
from catchsort.core.errors import first_line
from catchsort.core.reasons import Reason
from catchsort.core.verdict import Verdict
from catchsort.core.worker import Worker
from catchsort.model.judge import Judge
from catchsort.settings import Settings
from catchsort.sorting.gate import Gate
from catchsort.sorting.lanes import Choice
from catchsort.sorting.schedule import Passage
from catchsort.station.events import draft_event
from catchsort.station.storage.photo_archive import Shot
from catchsort.station.storage.recorder import Record
from catchsort.station.vitals import ForeignWatch, Pace

log = logging.getLogger(__name__)

GIVE_UP_S = 3.0
"""An animal that has waited this long goes unjudged, so that the queue stays short."""
HUNG_S = 10.0


@dataclass(frozen=True)
class Seen:
    """A sighting, with what held at that moment."""

    sighting: Animal
    lot: str | None
    mm_per_px: float | None
    passage: Passage | None
    at: float


class Judging(Worker):
    def __init__(
        self,
        settings: Settings,
        judge: Judge,
        *,
        gate: Gate | None,
        pace: Pace,
        clock: WallClock,
        record: Callable[[Record], None],
        failed: Callable[[str], None],
    ) -> None:
        super().__init__("judging")
        self._settings, self._gate, self._pace, self._clock = settings, gate, pace, clock
        self._record, self._failed = record, failed
        self._waiting: deque[Seen] = deque()
        self._failure: str | None = None
        self._foreign = ForeignWatch()
        self.judge = judge

    @property
    def faults(self) -> list[str | None]:
        return [*self.judge.warnings, self._failure, self._foreign.fault]

    @property
    def hung(self) -> bool:
        try:
            return time.monotonic() - self._waiting[0].at > HUNG_S
        except IndexError:
            return False

    def add(self, seen: Seen) -> None:
        self._waiting.append(seen)
        self.wake()

    def switch(self, judge: Judge) -> None:
        self.judge, self._failure, self._foreign = judge, None, ForeignWatch()

    def step(self) -> None:
        while self._waiting:
            self._deal_with(self._waiting[0])
            self._waiting.popleft()

    def finish(self) -> None:
        self.step()

    def _deal_with(self, seen: Seen) -> None:
        judge, sighting = self.judge, seen.sighting
        verdict = self._verdict(judge, seen)
        event = draft_event(
            sighting,
            verdict,
            self._settings,
            mm_per_px=seen.mm_per_px,
            lot=seen.lot,
            time=self._clock.at(sighting.time),
            time_reliable=self._clock.reliable(),
        )
        if self._gate is not None and seen.passage is not None:
            self._gate.decide(
                seen.passage,
                Choice(event.lane, Reason(event.reason) if event.reason else None),
                demo=verdict.demo,
            )
        framed_as = judge.tasks["health"].spec.input if "health" in judge.tasks else None
        shot = Shot(sighting.views[0], verdict.evidence, framed_as) if sighting.views else None
        self._record(Record(event, seen.passage, shot))

    def _verdict(self, judge: Judge, seen: Seen) -> Verdict:
        began = time.monotonic()
        if judge.models:
            self._pace.waited(began - seen.at)
            if began - seen.at > GIVE_UP_S:
                return judge.unjudged(Reason.OVERLOADED)
        try:
            verdict = judge.judge(seen.sighting.views[: self._pace.views])
        except Exception as error:  # whatever a model does, the animal is counted and goes to check
            self._failure = f"the model failed: {first_line(error)}"
            self._failed(str(error))
            return judge.unjudged(Reason.MODEL_FAILED)
        self._failure = None
        self._pace.judged(time.monotonic() - began)
        if seen.sighting.doubt is None:  # a clump says nothing about the lens
            self._foreign.see(verdict.foreign, began)
        return verdict
