"""A station: threads around the pipeline, started and stopped in a safe order."""

import contextlib
import time
from collections.abc import Callable
from typing import Any

from catchsort.cameras import Camera, open_camera
from catchsort.cameras.video import VideoCamera
from catchsort.core.disk.lock import sole_use
from catchsort.core.errors import CatchsortError, SettingsError
from catchsort.core.system.clock import WallClock
from catchsort.core.system.notify import notify
from catchsort.core.system.worker import Worker
from catchsort.core.types import Frame
from catchsort.pipeline import Pipeline
from catchsort.protocol.events import Status, TableAnimal
from catchsort.protocol.pairing import station_key
from catchsort.settings import Settings
from catchsort.sorting.hardware import open_hardware
from catchsort.station.gate_driver import GateDriver
from catchsort.station.judging import Judging
from catchsort.station.load import LoadMonitor
from catchsort.station.remote.choices import SavedChoices
from catchsort.station.remote.controls import Controls
from catchsort.station.remote.handlers import Remote
from catchsort.station.remote.registry import open_registry
from catchsort.station.status import model_fields
from catchsort.station.uplink.service import EventService
from catchsort.vision.counter import check_region

READ_TIMEOUT_S = 0.1
PING_EVERY_S = 1.0


class Station:
    """`with Station(settings) as station: station.run()`. The camera defaults to the `source` setting."""

    def __init__(
        self,
        settings: Settings,
        camera: Camera | None = None,
        pin_factory: Any = None,
        wall_clock: WallClock | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._settings, self._given_camera, self._pin_factory = settings, camera, pin_factory
        self._wall_clock, self._clock = wall_clock or WallClock(), clock
        self._stopping = False
        self._farewell = "stopped"
        self._workers: list[Worker] = []
        self._table: list[TableAnimal] = []

    def __enter__(self) -> "Station":
        if self._given_camera is None and self._settings.source is None:
            raise SettingsError("no camera: give --source, or set `source` in the settings")
        with contextlib.ExitStack() as stack:
            self._open(stack)
            self._start(stack)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        notify("STOPPING=1")
        if error is not None:
            self._farewell = f"stopped by an error: {error}"
        self._stack.close()

    def run(self) -> None:
        """Sort until the recording ends or `stop` is called."""
        notify("READY=1")
        ping_at = 0.0
        try:
            while not (self._stopping or self.camera.ended):
                if (frame := self.camera.read(READ_TIMEOUT_S)) is not None:
                    self._watch(frame)
                now = self._clock()
                self.load.tick(now, self.camera.dropped)
                if now >= ping_at:
                    ping_at = now + PING_EVERY_S
                    self._ping()
        finally:
            if self.gate is not None:
                self.gate.stop()
            self.pipeline.stop()
            self.judging.add(self.pipeline.flush())

    def stop(self) -> None:
        """Safe in a signal handler."""
        self._stopping = True

    def _open(self, stack: contextlib.ExitStack) -> None:
        settings, clock = self._settings, self._clock
        stack.enter_context(sole_use(settings.state, "station"))
        outputs = odometer = None
        if settings.gate is not None:
            outputs, odometer = stack.enter_context(open_hardware(settings.gate, clock, self._pin_factory))
        self.camera = stack.enter_context(
            self._given_camera or open_camera(str(settings.source), settings.camera)
        )
        # Only a live station with a broker can have its region put right from the dashboard.
        self._strict = settings.broker is None or isinstance(self.camera, VideoCamera)
        self.registry = open_registry(settings, pause=self._paused)
        self.choices, self.load = SavedChoices(settings), LoadMonitor(settings.belt.views)
        self.events = EventService(settings, self._describe, monotonic=clock)
        self.pipeline = Pipeline(
            settings,
            self.registry.start(),
            emit=self.events.add,
            stamp=lambda moment: (self._wall_clock.at(moment), self._wall_clock.reliable()),
            lot=lambda: self.choices.lot,
            outputs=outputs,
            odometer=odometer,
        )
        self.gate = GateDriver(self.pipeline.sorter, outputs, clock) if outputs else None
        self.judging = Judging(self.pipeline, self.load, clock, self._judged)
        self.controls = Controls(
            settings, self.camera, self.choices, self.pipeline, self.judging, self.gate, self.events.changed
        )

    def _start(self, stack: contextlib.ExitStack) -> None:
        """They stop in the opposite order: the gate first, and after them all the camera, which can hang."""
        name, link = self._settings.station, self.events.link
        remote = None
        if link is not None:
            remote = Remote(name, self.controls, self.registry, link, key=station_key(self._settings.state))
        self.events.start()
        stack.callback(lambda: self.events.stop(self._farewell))
        stack.callback(self.events.drain, patient=lambda: self.camera.ended and not self._stopping)
        for worker in filter(None, (remote, self.judging, self.gate)):
            self._workers.append(stack.enter_context(worker))

    def _watch(self, frame: Frame) -> None:
        began, (height, width) = self._clock(), frame.shape[:2]
        if self._strict:
            self._strict = False
            check_region(self._settings.belt.region, width, height, self._settings.belt.direction)
        self.pipeline.views = self.load.views
        setup = self.choices.setup_for(width, height, self.camera.field)
        self.judging.add(self.pipeline.watch(frame, setup, blind=self.camera.fault is not None))
        if self.gate is not None and self.pipeline.looked:
            self.gate.wake()
        self._show_table()
        self.load.watched(self._clock() - began)

    def _judged(self) -> None:
        if self.gate is not None:
            self.gate.wake()
        self._show_table()
        if self.pipeline.model_error:
            self.registry.failed(self.pipeline.model_error)

    def _show_table(self) -> None:
        """The dashboard shows a table's lanes from the status, so a change cannot wait for the next one."""
        if (table := self.pipeline.table) != self._table:
            self._table = table
            self.events.changed()

    def _paused(self) -> contextlib.AbstractContextManager[None]:
        return self.gate.paused() if self.gate else contextlib.nullcontext()

    def _ping(self) -> None:
        if not (self.events.alive and all(worker.alive for worker in self._workers)):
            raise CatchsortError("a part of the station has failed: see the log above")
        # A new process can cure a hung driver or model. It cannot cure a cable, a disk or a broker.
        if not (self.camera.stuck or self.judging.hung):
            notify("WATCHDOG=1")

    def _describe(self) -> Status:
        """The part of the status that the event service does not know itself."""
        pipeline, now, blind = self.pipeline, self._clock(), self.camera.fault
        faults = [
            blind and f"camera: {blind}",
            self.choices.fault,
            *pipeline.faults(now),
            *self.judging.faults,
            self.registry.failure,
            self.load.fault,
        ]
        outputs = pipeline.sorter.outputs
        return Status(
            station=self._settings.station,
            state="online",
            reason="; ".join(filter(None, faults)) or None,
            lot=self.choices.lot,
            scene=self._settings.scene,
            blind=blind is not None,
            sorting=None if outputs is None else not (blind or pipeline.unfit or outputs.fault),
            table=pipeline.table,
            count_warnings=list(pipeline.count_warnings),
            time=self._wall_clock.at(now),
            time_reliable=self._wall_clock.reliable(),
            fps=round(self.load.fps, 1),
            dropped_frames=self.camera.dropped,
            views=self.load.views,
            belt_px_s=round(float(pipeline.speed), 1),
            **model_fields(pipeline.models),
        )
