"""Frames in; records and gate movements out. It has no threads and no clock of its own.

    frame -> counter -> animal -> judge, measure -> lane -> sorter -> record

`watch` takes a frame and `judge` an animal. A replay calls them in turn; a station gives each a thread.
"""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import partial
from typing import Any
from uuid import uuid4

from catchsort.core.animal import Animal
from catchsort.core.errors import first_line
from catchsort.core.observation import Counter, Observation
from catchsort.core.reasons import Reason
from catchsort.core.types import Box, Direction, Frame, Image
from catchsort.core.verdict import Verdict
from catchsort.model.judge import Judge
from catchsort.model.views.stored_view import as_stored
from catchsort.protocol.commands import Setup
from catchsort.protocol.events import AnimalEvent, TableAnimal
from catchsort.settings import Settings
from catchsort.sorting.gate import Gate
from catchsort.sorting.lanes import unmet_rules
from catchsort.sorting.layout import Layout
from catchsort.sorting.outputs.base import Outputs
from catchsort.sorting.passage import Outcome, at_rest
from catchsort.sorting.position.by_eye import ByEye
from catchsort.sorting.position.odometer import Odometer
from catchsort.sorting.record import Record
from catchsort.sorting.sorter import Judged, NoGate, Result, Sorter
from catchsort.sorting.table import TableSorter
from catchsort.vision.counter import LineCounter
from catchsort.vision.measure.size import measure

Stamp = Callable[[float], tuple[str, bool]]
"""From a time on the frames' clock to the time in an event, and whether that is reliable."""


@dataclass(frozen=True)
class Job:
    """An animal that waits to be judged."""

    animal: Animal
    mm_per_px: float | None
    skipped: Reason | None = None
    """Why the models are not to see it."""


def make_counter(settings: Settings, setup: Setup) -> Counter:
    if settings.scene == "table":
        from catchsort.vision.table.counter import TableCounter

        return TableCounter(region=setup.region, views=settings.belt.views)
    return LineCounter(
        region=setup.region, direction=setup.direction, views=settings.belt.views, gated=bool(settings.gate)
    )


def make_sorter(settings: Settings, outputs: Outputs | None, odometer: Odometer | None) -> Sorter:
    if settings.scene == "table":
        return TableSorter(settings.lanes, outputs)
    if settings.gate is None or outputs is None:
        return NoGate(settings.lanes)
    return Gate(
        settings.gate, settings.lanes, outputs, None if settings.scene == "chute" else odometer or ByEye()
    )


class Pipeline:
    """`emit` gets a record for each animal, in the order of judging. Without `odometer` the camera is one."""

    def __init__(
        self,
        settings: Settings,
        judge: Judge,
        *,
        emit: Callable[[Record], None],
        stamp: Stamp,
        lot: Callable[[], str | None] = lambda: None,
        outputs: Outputs | None = None,
        odometer: Odometer | None = None,
        counter: Callable[[Settings, Setup], Counter] = make_counter,
    ) -> None:
        self._settings, self._emit, self._stamp, self._make_counter = settings, emit, stamp, counter
        self.sorter = make_sorter(settings, outputs, odometer)
        self._counter: Counter | None = None
        self._made_for: tuple[object, ...] = ()
        self._setup, self._time = Setup(), 0.0
        self._emitting = threading.Lock()
        self._lot = lot
        self.views = settings.belt.views
        self._seen: tuple[Frame, list[Box]] | None = None
        self.speed = 0.0
        """The belt's, in pixels a second."""
        self.looked = False
        """The latest frame was not skipped, so the sorter has news."""
        self.use(judge)

    def use(self, judge: Judge) -> None:
        """Judge the next animal, and all after it, with this."""
        self.models = judge
        self.model_error: str | None = None
        """What the models raised for the latest animal."""
        specs = {task: model.spec.tasks[task] for task, model in judge.tasks.items()}
        self._unmet_rules = unmet_rules(self._settings.lanes, specs)
        if isinstance(self.sorter, TableSorter):
            self.sorter.underside = [task for task, spec in specs.items() if spec.shown_in]

    @property
    def latest(self) -> tuple[Image, list[Box]] | None:
        """The newest picture, and the boxes of what was last detected."""
        return (seen[0].image, seen[1]) if (seen := self._seen) else None

    @property
    def direction(self) -> Direction | None:
        return self._counter.direction if self._counter else None

    @property
    def count_warnings(self) -> tuple[str, ...]:
        return self._counter.warnings if self._counter else ()

    @property
    def table(self) -> list[TableAnimal]:
        """On a table, the animals in view."""
        if not (isinstance(self.sorter, TableSorter) and self._seen):
            return []
        return self.sorter.shown(*self._seen[0].shape[1::-1])

    @property
    def unfit(self) -> Reason | None:
        """Why the outputs stay at rest for every animal."""
        outputs = self.sorter.outputs
        return Reason.DEMO if outputs and outputs.real and self.models.demo else self.sorter.unfit

    def faults(self, now: float) -> list[str]:
        """What keeps it from counting or sorting as it should."""
        faults = [*self.count_warnings, *self.sorter.faults(now)]
        if self.unfit is Reason.DEMO:
            faults.append(Reason.DEMO.value)
        return faults + self._unmet_rules

    def watch(self, frame: Frame, setup: Setup, *, blind: bool = False) -> list[Job]:
        """Never waits. `blind` marks a frame from a camera that has a fault."""
        jobs = self._follow(setup, frame)
        assert self._counter is not None
        self._counter.views, self._time = self.views, frame.time
        observation = self._counter.update(frame)
        if blind:  # a black picture is not clear belt
            observation = Observation(observation.animals)
        boxes = self._seen[1] if self._seen else []
        self.looked = observation.detections is not None
        if observation.detections is not None:
            boxes, self.speed = [each.box for each in observation.detections], observation.motion.speed
        self._seen = frame, boxes
        return jobs + self._jobs(observation, Reason.CAMERA_FAULT if blind else None)

    def flush(self) -> list[Job]:
        """At the end, the animals that had crossed the line and were waiting for a better view."""
        return self._jobs(Observation(self._counter.flush())) if self._counter else []

    def judge(self, job: Job) -> Verdict:
        models = self.models
        # The models see the very pixels that are stored, so a photo gets the verdict that its animal got.
        views = job.animal.views[: self.views]
        views = tuple(map(as_stored, views)) if models.models else views
        try:
            verdict = models.unjudged(job.skipped) if job.skipped else models.judge(views)
            self.model_error = None
        except Exception as error:  # whatever a model does, the animal is counted and goes to check
            verdict, self.model_error = models.unjudged(Reason.MODEL_FAILED), first_line(error)
        verdict = replace(verdict, doubt=job.animal.doubt or verdict.doubt)
        if self.unfit is Reason.DEMO:
            health = replace(verdict["health"], reason=Reason.DEMO)
            verdict = replace(verdict, calls={**verdict.calls, "health": health})
        size = measure(replace(job.animal, doubt=verdict.doubt), job.mm_per_px, self._settings.weight)
        self.sorter.judged(Judged(replace(job.animal, views=views), verdict, size))
        self._emit_results()
        return verdict

    def stop(self) -> None:
        """The outputs are at rest when this returns, and stay so."""
        self.sorter.halt(Reason.STOPPED)
        self._emit_results()

    def _follow(self, setup: Setup, frame: Frame) -> list[Job]:
        """Makes a new counter if the old one does not fit, and returns what that still held."""
        made_for = setup.region, setup.direction, frame.shape
        fits = made_for == self._made_for and frame.time >= self._time
        if fits and setup.mm_per_px == self._setup.mm_per_px:
            return []
        jobs = [] if fits else self.flush()
        if not fits:
            self._counter, self._made_for = self._make_counter(self._settings, setup), made_for
        height, width = frame.shape[:2]
        self._setup = setup.model_copy(update={"region": setup.region or (0, 0, width, height)})
        self.sorter.restart(scaled=setup.mm_per_px is not None)
        return jobs

    def _jobs(self, observation: Observation, skipped: Reason | None = None) -> list[Job]:
        region, scale, direction = self._setup.region, self._setup.mm_per_px, self.direction
        layout = Layout(region, direction, scale) if region and scale and direction else None
        animals = self.sorter.see(self._time, observation, layout)
        self._emit_results()
        return [Job(animal, scale, skipped) for animal in animals]

    def _emit_results(self) -> None:
        with self._emitting:
            for result in self.sorter.results():
                self._emit(self._record(result))

    def _record(self, result: Result) -> Record:
        animal, verdict, choice = result.judged.animal, result.judged.verdict, result.choice
        outcome = (
            at_rest(choice, Reason.STOPPED) if result.outcome else Outcome(choice.lane, choice.reason, "none")
        )
        time, reliable = self._stamp(animal.time)
        fields: dict[str, Any] = verdict.fields() | vars(result.judged.size) | _fields(outcome)
        fields |= {
            "id": uuid4().hex,
            "station": self._settings.station,
            "lot": self._lot(),
            "stream": "",
            "seq": 1,
        }
        event = AnimalEvent(
            time=time, time_reliable=reliable, frame=animal.frame, x=animal.x, y=animal.y, **fields
        )
        health = self.models.tasks.get("health")
        view = animal.views[0] if animal.views else None
        record = Record(
            event, result.outcome is None, view, verdict.evidence, health.spec.input if health else None
        )
        if result.outcome is not None:
            result.outcome.add_done_callback(partial(_settle, record))
        return record


def _fields(outcome: Outcome) -> dict[str, str | None]:
    return {"lane": outcome.lane, "reason": outcome.reason and outcome.reason.value, "gate": outcome.gate}


def _settle(record: Record, outcome: "Future[Outcome]") -> None:
    record.event = record.event.model_copy(update=_fields(outcome.result()))
    record.final = True
