"""A station's stages, joined up, and how they are doing."""

import contextlib
import shutil
import time
from importlib.metadata import version
from pathlib import Path

from catchsort.cameras import Camera
from catchsort.core.clock import WallClock
from catchsort.model.judge import Judge
from catchsort.protocol.events import AnimalEvent, Status, Totals
from catchsort.protocol.link import Link
from catchsort.protocol.topics import topic
from catchsort.settings import Settings
from catchsort.sorting.gate import BELT_STOPPED, DEMO, NO_SCALE, Gate
from catchsort.sorting.schedule import STOPPED
from catchsort.station.judging import Judging
from catchsort.station.remote.choices import SavedChoices
from catchsort.station.remote.registry import ModelRegistry
from catchsort.station.storage.event_log import EventLog
from catchsort.station.storage.photo_archive import Shot
from catchsort.station.storage.recorder import Recorder
from catchsort.station.uplink.outbox import Outbox
from catchsort.station.uplink.photo_sender import PhotoSender
from catchsort.station.uplink.reporter import FAULT_SEPARATOR, HEARTBEAT_S, Reporter
from catchsort.station.vitals import Pace
from catchsort.station.watching import Watching

TEMPERATURE = Path("/sys/class/thermal/thermal_zone0/temp")
GATE_TROUBLE_SHOWN_S = 30.0


class Stages:
    """camera -> watching -> judging -> gate -> recorder -> outbox. Nothing here is started or stopped."""

    def __init__(self, settings: Settings, camera: Camera, gate: Gate | None, clock: WallClock) -> None:
        self.settings, self.camera, self.gate, self._clock = settings, camera, gate, clock
        self._began = time.monotonic()
        self._version = version("catchsort")
        self._missed: tuple[str | None, float] = None, float("-inf")
        self.registry = model_registry(settings)
        judge = self.registry.start()
        self.kept = SavedChoices(settings)
        self.pace = Pace(settings.belt.views)
        self.link = self.outbox = None
        if settings.broker is not None:
            self.link = Link(settings.broker)
            animals, rate = topic(settings.station, "animal"), settings.broker.events_per_second
            self.outbox = Outbox(self.store, self.link, animals, rate)
        self.photo_sender = PhotoSender(settings, self.store, self.link)
        self.recorder = Recorder(
            settings.state, settings.storage, clock, released=self._released, deliverable=self._deliverable
        )
        self.judging = Judging(
            settings,
            judge,
            gate=gate,
            pace=self.pace,
            clock=clock,
            record=self.recorder.add,
            failed=self.registry.failed,
        )
        self.watching = Watching(self.kept, gate, self.pace, self.judging.add)
        self.reporter = Reporter(self.status, self.totals, self.link)

    def store(self) -> EventLog | None:
        return self.recorder.store

    def totals(self) -> Totals | None:
        store = self.store()
        if store is None:
            return None
        totals = store.totals(self.settings.station, self.kept.lot)
        return totals.model_copy(update={"demo": totals.demo or self.judging.judge.demo})

    def status(self, *, vitals: bool = True) -> Status:
        store, judge = self.store(), self.judging.judge
        reason = FAULT_SEPARATOR.join(filter(None, self._faults()))
        health, sex = judge.tasks.get("health"), judge.tasks.get("sex")
        scores = health.spec.tasks["health"].scores if health else {}
        status = Status(
            station=self.settings.station,
            state="degraded" if reason else "online",
            reason=reason or None,
            stream=store.progress.stream if store else None,
            last_seq=store.progress.released if store else 0,
            lot=self.kept.lot,
            demo=judge.demo,
            version=self._version,
            interval_s=HEARTBEAT_S,
            health_model=health.id if health else None,
            sex_model=sex.id if sex else None,
            health_sensitivity=scores.get("sensitivity"),
            health_specificity=scores.get("specificity"),
            health_sick_n=_whole(scores.get("positives")),
            health_healthy_n=_whole(scores.get("negatives")),
        )
        return status.model_copy(update=self._vitals()) if vitals else status

    def _faults(self) -> list[str | None]:
        camera_fault = self.camera.fault
        return [
            camera_fault and f"camera: {camera_fault}",
            self.watching.fault,
            *self._gate_faults(),
            *self.recorder.faults,
            "the disk is nearly full" if self.photo_sender.disk_low else self.photo_sender.fault,
            *self.judging.faults,
            self.registry.failure,
            self.pace.fault,
            self.kept.fault,
            self.link.fault if self.link else None,
            self.outbox.fault if self.outbox else None,
        ]

    def _gate_faults(self) -> list[str | None]:
        if self.gate is None:
            return []
        why, at = self._missed
        recent = time.monotonic() - at < GATE_TROUBLE_SHOWN_S
        return [
            self.gate.fault,
            NO_SCALE if self.kept.setup.mm_per_px is None else None,
            DEMO if self.gate.real and self.judging.judge.demo else None,
            f"the gate missed an animal: {why}" if recent else None,
        ]

    def _vitals(self) -> dict[str, object]:
        store = self.store()
        vitals: dict[str, object] = {
            "time": self._clock.at(time.monotonic()),
            "time_reliable": self._clock.reliable(),
            "uptime_s": int(time.monotonic() - self._began),
            "fps": round(self.pace.fps, 1),
            "dropped_frames": self.camera.dropped,
            "views": self.pace.views,
            "belt_px_s": round(float(self.watching.speed), 1),
            "backlog": store.backlog if store else None,
            "gate_late": self.recorder.firings["late"] if self.gate else None,
            "gate_missed": self.recorder.firings["missed"] if self.gate else None,
        }
        with contextlib.suppress(OSError, ValueError):
            vitals["disk_free_mb"] = shutil.disk_usage(self.settings.state).free // 10**6
            vitals["temperature_c"] = round(int(TEMPERATURE.read_text()) / 1000, 1)
        return vitals

    def _deliverable(self) -> bool:
        return bool(self.link and self.link.connected and self.outbox and not self.outbox.fault)

    def _released(self, batch: list[tuple[AnimalEvent, Shot | None]]) -> None:
        for event, shot in batch:
            if shot is not None:
                self.photo_sender.keep(event, shot)
            if event.gate == "missed" and event.reason not in (NO_SCALE, BELT_STOPPED, STOPPED):
                self._missed = event.reason, time.monotonic()
        if self.outbox is not None:
            self.outbox.wake()


def model_registry(settings: Settings) -> ModelRegistry:
    return ModelRegistry(
        settings.state,
        configured=settings.model,
        load=lambda paths: Judge.load(paths, threads=settings.threads, cache=settings.state / "engines"),
    )


def _whole(count: float | None) -> int | None:
    return None if count is None else int(count)
