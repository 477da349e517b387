"""Stores a station's events and photos and publishes them, with its status: the one way in for the daemon."""

import contextlib
import logging
import shutil
import time
from collections.abc import Callable
from pathlib import Path

from catchsort import __version__
from catchsort.core.system.worker import Worker
from catchsort.protocol.events import Status, Totals
from catchsort.protocol.limits import LONGEST_REASON
from catchsort.protocol.link import Link
from catchsort.settings import Settings
from catchsort.sorting.record import Record
from catchsort.station.storage.event_log import EventLog
from catchsort.station.storage.recorder import Recorder
from catchsort.station.uplink.discovery import Discovery
from catchsort.station.uplink.identity import STOPPED, Identity
from catchsort.station.uplink.outbox import Outbox
from catchsort.station.uplink.photo_sender import PhotoSender
from catchsort.station.uplink.reporter import FAULT_SEPARATOR, HEARTBEAT_S, Reporter
from catchsort.station.uplink.responder import Responder

log = logging.getLogger(__name__)

TEMPERATURE = Path("/sys/class/thermal/thermal_zone0/temp")
PATIENCE_AT_END_S, PATIENCE_FOR_PHOTOS_S, PATIENCE_ON_STOP_S = 10.0, 3.0, 2.0
DRAIN_POLL_S = 0.02


class EventService:
    """`describe` gives what the rest of the station knows of the status, with its faults as `reason`.

    It is called several times a second, from any thread, once the service has started.
    """

    def __init__(
        self, settings: Settings, describe: Callable[[], Status], *, monotonic: Callable[[], float]
    ) -> None:
        self._settings, self._describe, self._monotonic = settings, describe, monotonic
        self._began = monotonic()
        station, broker = settings.station, settings.broker
        self.link = link = Link(broker) if broker else None
        self._identity = Identity(station, monotonic)
        self._recorder = Recorder(
            settings.state,
            settings.storage,
            monotonic,
            released=self._released,
            deliverable=self._deliverable,
        )
        self._photos = PhotoSender(settings, lambda: self.store, link, monotonic)
        discovery = Discovery(station, link) if link and broker and broker.home_assistant else None
        self._reporter = Reporter(
            self.status,
            self.totals,
            link,
            readings=self._readings,
            identity=self._identity,
            discovery=discovery,
            monotonic=monotonic,
        )
        self._outbox = responder = None
        if link and broker:
            link.listen(list(self._identity.topics), self._identity.hear, echo=False)
            self._outbox = Outbox(self._checked_store, link, station, broker.events_per_second, monotonic)
            responder = Responder(
                station,
                link,
                lambda: self.store,
                identity=self._identity,
                photos=self._photos,
                discovery=discovery,
            )
        workers = link, self._reporter, self._photos, self._recorder, self._outbox, responder
        self._workers: list[Worker] = [worker for worker in workers if worker is not None]

    @property
    def store(self) -> EventLog | None:
        """None while the database cannot be opened."""
        return self._recorder.store

    @property
    def alive(self) -> bool:
        return all(worker.alive for worker in self._workers)

    @property
    def waiting(self) -> int:
        """Records that are not yet final and committed."""
        return self._recorder.waiting

    @property
    def unsaved(self) -> int:
        """After `stop`, the events that are lost."""
        return self._recorder.unsaved

    def start(self) -> None:
        for worker in self._workers:
            worker.start()

    def stop(self, reason: str = STOPPED) -> None:
        """Commit what is pending, and tell the broker why the station is offline."""
        self._reporter.farewell = reason
        for worker in reversed(self._workers):
            worker.stop()

    def add(self, record: Record) -> None:
        """Never waits."""
        self._recorder.add(record)

    def changed(self) -> None:
        """Look at the status now, rather than within a fifth of a second."""
        self._reporter.wake()

    def totals(self) -> Totals | None:
        """Those of the current lot."""
        store, described = self.store, self._describe()
        if store is None:
            return None
        totals = store.totals(self._settings.station, described.lot)
        return totals.model_copy(update={"demo": totals.demo or described.demo})

    def status(self) -> Status:
        store, described, firings = self.store, self._describe(), self._recorder.firings
        self._recorder.count_warnings = described.lot, described.count_warnings
        reason = FAULT_SEPARATOR.join(filter(None, [described.reason, *self._faults()]))[:LONGEST_REASON]
        fields: dict[str, object] = {
            "state": "degraded" if reason else "online",
            "reason": reason or None,
            "instance": self._identity.instance,
            "version": __version__,
            "interval_s": HEARTBEAT_S,
            "uptime_s": int(self._monotonic() - self._began),
        }
        if store is not None:
            progress = store.progress
            fields |= {"stream": store.stream, "last_seq": progress.released, "last_id": progress.last_id}
            fields["backlog"] = store.backlog
        if self._settings.gate is not None:
            fields |= {"gate_late": firings["late"], "gate_missed": firings["missed"]}
        return described.model_copy(update=fields)

    def drain(self, patient: Callable[[], bool]) -> None:
        """Deliver what is pending: briefly, or while `patient`, until the broker takes none for a while."""
        link, least = self.link, float("inf")
        began = progressed = self._monotonic()
        while link is not None:
            now, waiting, store = self._monotonic(), self.waiting, self.store
            pending = waiting + (store.backlog if store else 0)
            if pending < least:
                least, progressed = pending, now
            unreachable = link.fault and not link.connected
            if not patient():
                over = now - began > PATIENCE_ON_STOP_S or unreachable or (pending == 0 and link.connected)
            elif pending:
                over = now - progressed > PATIENCE_AT_END_S
            else:
                photos_sent = link.connected and self._photos.idle_at > progressed
                over = now - progressed > PATIENCE_FOR_PHOTOS_S or unreachable or photos_sent
            if over:
                if store and store.backlog:
                    log.warning("Events are stored but not yet delivered. The next run sends them")
                return
            time.sleep(DRAIN_POLL_S)

    def _faults(self) -> list[str | None]:
        return [
            *self._recorder.faults,
            "the disk is nearly full" if self._photos.disk_low else self._photos.fault,
            self.link.fault if self.link and not self.link.connected else None,
            self._outbox.fault if self._outbox else None,
            self._identity.fault,
        ]

    def _readings(self) -> dict[str, float]:
        readings: dict[str, float] = {}
        with contextlib.suppress(OSError, ValueError):
            readings["disk_free_mb"] = shutil.disk_usage(self._settings.state).free // 10**6
            readings["temperature_c"] = round(int(TEMPERATURE.read_text()) / 1000, 1)
        return readings

    def _checked_store(self) -> EventLog | None:
        """No event goes out before the broker has said whether its number was used by a copy of the store."""
        store, connection = self.store, self._reporter.introduced
        if store is None or connection is None:
            return None
        self._identity.check(store)
        self._reporter.checked = connection
        return store

    def _deliverable(self) -> bool:
        return bool(self.link and self.link.connected and self._outbox and not self._outbox.fault)

    def _released(self, records: list[Record]) -> None:
        for record in records:
            self._photos.keep(record)
        if self._outbox is not None:
            self._outbox.wake()
