"""Starts a station, runs its sorting loop and stops it in a safe order."""

import contextlib
import fcntl
import logging
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from catchsort.cameras import Camera, open_camera
from catchsort.cameras.video import VideoCamera
from catchsort.core.clock import WallClock
from catchsort.core.errors import CatchsortError, SettingsError, StateError
from catchsort.core.notify import notify
from catchsort.core.worker import Worker
from catchsort.protocol.link import Link
from catchsort.protocol.pairing import station_key
from catchsort.settings import Settings
from catchsort.sorting.gate import Gate
from catchsort.sorting.outputs.gpio import GpioOutputs
from catchsort.station.remote.controls import Controls
from catchsort.station.remote.handlers import Remote
from catchsort.station.stages import Stages

log = logging.getLogger(__name__)

READ_TIMEOUT_S = 0.1
PING_EVERY_S = 1.0
PATIENCE_AT_END_S, PATIENCE_FOR_PHOTOS_S, PATIENCE_ON_STOP_S = 10.0, 3.0, 2.0


class Station:
    """`with Station(settings) as station: station.run()`. The camera defaults to the `source` setting."""

    def __init__(
        self,
        settings: Settings,
        camera: Camera | None = None,
        pin_factory: Any = None,
        clock: WallClock | None = None,
    ) -> None:
        self._settings, self._camera, self._pin_factory = settings, camera, pin_factory
        self._clock = clock or WallClock()
        self._stopping = False
        self._parts: list[Worker | Gate] = []

    def __enter__(self) -> "Station":
        settings = self._settings
        if self._camera is None and settings.source is None:
            raise SettingsError("no camera: give --source, or set `source` in the settings")
        with contextlib.ExitStack() as stack:
            stack.enter_context(sole_use(settings.state))
            gate = None
            if settings.gate is not None:
                gate = Gate(settings.gate, stack.enter_context(GpioOutputs(settings.gate, self._pin_factory)))
            camera = self._camera or open_camera(str(settings.source), settings.camera)
            stack.callback(camera.close)
            stages = self.stages = Stages(settings, camera, gate, self._clock)
            self.controls = Controls(stages)
            # They stop in the opposite order: the gate first, and the camera, which can hang, last.
            remote = self._remote(stages.link) if stages.link else None
            self._start(
                stack, stages.link, stages.reporter, stages.photo_sender, stages.recorder, stages.outbox
            )
            stack.callback(self._drain)
            if remote is not None:
                stack.enter_context(remote)
            self._start(stack, stages.judging, gate)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        notify("STOPPING=1")
        if error is not None:
            self.stages.reporter.farewell = f"stopped by an error: {error}"
        self._stack.close()

    def run(self) -> None:
        """Sort until the recording ends or `stop` is called."""
        camera, watching = self.stages.camera, self.stages.watching
        # On a live station a wrong region can be put right from the dashboard, if the station stays up.
        mendable = self._settings.broker is not None and not isinstance(camera, VideoCamera)
        notify("READY=1")
        ping_at = 0.0
        try:
            while not (self._stopping or camera.ended):
                if (frame := camera.read(READ_TIMEOUT_S)) is not None:
                    watching.see(frame, blind=camera.fault is not None)
                if watching.fault and not mendable:
                    raise SettingsError(watching.fault)
                now = time.monotonic()
                self.stages.pace.tick(now, camera.dropped)
                if now >= ping_at:
                    ping_at = now + PING_EVERY_S
                    self._ping()
        finally:
            if self.stages.gate is not None:
                self.stages.gate.stop()
            watching.flush()

    def stop(self) -> None:
        """Safe in a signal handler."""
        self._stopping = True

    def _ping(self) -> None:
        if not all(part.alive for part in self._parts):
            raise CatchsortError("a part of the station has failed: see the log above")
        # A new process can cure a hung driver or model. It cannot cure a cable, a disk or a broker.
        if not (self.stages.camera.stuck or self.stages.judging.hung):
            notify("WATCHDOG=1")

    def _start(self, stack: contextlib.ExitStack, *parts: Worker | Gate | None) -> None:
        for part in filter(None, parts):
            part.start()
            stack.callback(part.stop)
            self._parts.append(part)

    def _remote(self, link: Link) -> Remote:
        settings = self._settings
        key = station_key(settings.state)

        def publish(topic: str, payload: str, retain: bool) -> None:
            link.publish(topic, payload, retain)

        discovery = settings.broker is not None and settings.broker.home_assistant
        remote = Remote(
            settings.station,
            self.controls,
            self.stages.registry,
            key=key,
            publish=publish,
            discovery=discovery,
        )
        link.subscriptions, link.on_message = remote.subscriptions, remote.receive
        link.on_connect.append(remote.connected)
        return remote

    def _drain(self) -> None:
        """Deliver what is pending: all of it after a recording, unless the broker takes none for a while."""
        stages, link = self.stages, self.stages.link
        began = progressed = time.monotonic()
        least = float("inf")
        while link is not None:
            now, store = time.monotonic(), stages.store()
            pending = stages.recorder.waiting + (store.backlog if store else 0)
            if pending < least:
                least, progressed = pending, now
            if self._stopping or not stages.camera.ended:
                over = now - began > PATIENCE_ON_STOP_S or link.fault or (pending == 0 and link.connected)
            elif pending:
                over = now - progressed > PATIENCE_AT_END_S
            else:
                photos_sent = link.connected and stages.photo_sender.idle_at > progressed
                over = now - progressed > PATIENCE_FOR_PHOTOS_S or link.fault or photos_sent
            if over:
                if store and store.backlog:
                    log.warning("Events are stored but not yet delivered. The next run sends them")
                return
            time.sleep(0.02)


@contextlib.contextmanager
def sole_use(state: Path) -> Iterator[None]:
    """The lock is on the folder itself, so it needs no free space and ends with the process."""
    try:
        state.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(state, os.O_RDONLY)
    except OSError as error:
        raise StateError(f"{state}: cannot use this as the state folder: {error.strerror}") from None
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise StateError(
                f"another station is already running on {state}: give this one its own --state"
            ) from None
        yield
    finally:
        os.close(descriptor)
