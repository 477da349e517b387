"""Takes the stations' messages into the database, in batches, and asks for what is missing."""

import contextlib
import logging
import queue
import sqlite3
import threading
import time
from collections import Counter
from collections.abc import Callable

from catchsort.dashboard import logbook, photos
from catchsort.dashboard.database import Database
from catchsort.dashboard.fleet import Fleet, Station
from catchsort.dashboard.gps import Gps
from catchsort.dashboard.ingest.follow_up import FollowUp
from catchsort.dashboard.ingest.gaps import Gaps
from catchsort.dashboard.ingest.ledger import Ledger
from catchsort.dashboard.ingest.messages import KINDS, Message, read_message
from catchsort.dashboard.labelling.tasks import note_declared
from catchsort.protocol.events import AnimalEvent, Status, Totals
from catchsort.protocol.history import History
from catchsort.protocol.link import Link
from catchsort.protocol.photos import ROUTINE, Photo, worth
from catchsort.protocol.topics import every_station, topic

log = logging.getLogger(__name__)

BATCH_S = 0.05
WAITING = 5000
"""Past this the broker is made to wait, and whatever it then drops is asked for again."""
ROUND_S = 1
"""How often every station is checked for gaps and alarms."""
TIDY_S = 60


class Feed:
    def __init__(
        self, link: Link, database: Database, fleet: Fleet, gps: Gps | None, each_round: Callable[[], None]
    ) -> None:
        self._gps, self._each_round = gps, each_round
        self._database = database
        self._fleet = fleet
        self._inbox: queue.Queue[tuple[str, bytes, bool]] = queue.Queue(WAITING)
        self.link = link
        link.listen([every_station(kind) for kind in KINDS], lambda *message: self._inbox.put(message))
        self.follow_up = FollowUp(link, database)
        self.counts: Counter[str] = Counter(malformed=0, repeated=0, resent=0)
        self.fault: str | None = None
        """Why nothing can be stored."""
        self.batches = 0
        self._gaps = Gaps()
        self._ledger: Ledger | None = None
        self._connection = self._oversized = 0
        self._next_round = self._next_tidy = 0.0
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name="feed", daemon=True)

    def start(self) -> None:
        self._thread.start()
        self.link.start()

    def stop(self) -> None:
        self.link.stop()
        self._stop.set()
        self._thread.join()

    def _run(self) -> None:
        stopping = False
        while not stopping:
            stopping = self._stop.wait(BATCH_S if self._inbox.qsize() < WAITING // 2 else 0)
            try:
                self._step()
                self.fault = None
            except Exception as error:
                if self.fault is None:
                    log.error("Cannot store events: %s", error, exc_info=not isinstance(error, sqlite3.Error))
                self.fault, self._ledger = str(error), None
                self._stop.wait(1)
            self.batches += 1

    def _step(self) -> None:
        now = time.monotonic()
        self._watch_link(now)
        batch = self._read_batch()
        ledger = self._ledger = self._ledger or Ledger(self._database.connection)
        is_round, is_tidy = now >= self._next_round, now >= self._next_tidy
        if not batch and not is_round:
            return
        with self._database.writing(durable=False) as db:
            for station, message, retained in batch:
                self._take(db, ledger, station, message, retained)
            answered = {station.name for station, message, _ in batch if isinstance(message, History)}
            for name in list(self._fleet.stations) if is_round else answered:
                self._chase(self._fleet.stations[name], ledger, now)
            ledger.flush()
            photos.match_events(db)
            if is_round:
                self._note_position(db, ledger)
            if is_tidy:
                photos.trim(db)
            if is_tidy or self._stop.is_set():
                self._fleet.save(db)
        if is_tidy:
            self._next_tidy = now + TIDY_S
            for station in self._fleet.shown():
                self.follow_up.send_receipt(station)
                self.follow_up.ask_for_rejects(station, up=self._fleet.condition(station).up)
        if is_round:
            self._next_round = now + ROUND_S
            self._fleet.measure_pace()
            self._each_round()

    def _note_position(self, db: sqlite3.Connection, ledger: Ledger) -> None:
        if self._gps is not None and (position := self._gps.position):
            for station in self._fleet.shown():
                if station.lot and self._fleet.condition(station).up:
                    lot = ledger.lot(station.id, station.lot)
                    logbook.note_position(db, lot, position, counting=bool(station.per_minute))

    def _watch_link(self, now: float) -> None:
        if not self.link.up.is_set():
            if self._fleet.connected_at is not None and self.link.fault:
                log.warning("Dashboard: %s", self.link.fault)
            self._fleet.connected_at = None
        elif self._connection != self.link.connections:
            self._connection, self._fleet.connected_at = self.link.connections, now
            for (
                station
            ) in self._fleet.shown():  # before any new message, which could be from a restored station
                self.follow_up.send_receipt(station)

    def _read_batch(self) -> list[tuple[Station, Message, bool]]:
        batch, oversized = [], self.link.oversized
        self.counts["malformed"] += oversized - self._oversized
        self._oversized = oversized
        for _ in range(self._inbox.qsize()):
            name, payload, retained = self._inbox.get()
            if not payload:
                continue  # clears a retained message
            station = None
            with contextlib.suppress(ValueError):
                message = read_message(name, payload)
                station = self._fleet.admit(message.station)
            if station is None:
                self.counts["malformed"] += 1
            else:
                batch.append((station, message, retained))
        return batch

    def _take(
        self, db: sqlite3.Connection, ledger: Ledger, station: Station, message: Message, retained: bool
    ) -> None:
        fleet = self._fleet
        match message:
            case AnimalEvent():
                fleet.hear(station)
                self._store(ledger, station, message)
                self._gaps.announce(station, message.stream, message.seq, time.monotonic())
                if station.status is None:
                    station.lot = message.lot
                if station.status is None or message.stream == station.stream:
                    fleet.advance(station, message.stream, message.seq)
            case Status():
                fleet.report(station, message, retained=retained)
                if station.status is not message:
                    return
                _note_models(db, message)
                if message.count_warnings and message.state != "offline":
                    logbook.note_warnings(db, ledger.lot(station.id, message.lot), message.count_warnings)
                if message.stream is not None:
                    fleet.advance(station, message.stream, message.last_seq)
                    if message.state != "offline":  # a last will is as old as its connection
                        station.last_seq = message.last_seq
                    sent = message.last_seq - (message.backlog or 0)
                    self._gaps.announce(station, message.stream, sent, time.monotonic())
            case Totals():
                station.lot = message.lot
                fleet.advance(station, message.stream, message.last_seq)
                _note_totals(db, ledger, station, message)
            case History():
                if message.events:
                    ledger.adopt_past(station.id, message.events[0])
                for totals in message.totals:
                    _note_totals(db, ledger, station, totals)
                new = [event for event in message.events if self._store(ledger, station, event)]
                self.counts["resent"] += len(new)
                self._gaps.settle(station, message, ledger)
                wanted = [event.seq for event in new if worth(event) > ROUTINE]
                self.follow_up.ask_for_photos(station, {message.stream: wanted})
            case Photo():
                photos.store(db, message)

    def _store(self, ledger: Ledger, station: Station, event: AnimalEvent) -> bool:
        is_new = ledger.add(station.id, event, time.time())
        self.counts["repeated"] += not is_new
        return is_new

    def _chase(self, station: Station, ledger: Ledger, now: float) -> None:
        request = self._gaps.next_request(station, ledger, now, up=self._fleet.condition(station).up)
        if request is not None:
            self.link.publish(topic(station.name, "resend"), request.model_dump_json())


def _note_totals(db: sqlite3.Connection, ledger: Ledger, station: Station, totals: Totals) -> None:
    if totals.total or totals.count_warnings:
        stream = ledger.stream(station.id, totals.stream)
        logbook.note_totals(db, ledger.lot(station.id, totals.lot), stream.id, totals)


def _note_models(db: sqlite3.Connection, status: Status) -> None:
    """Lots and labels outlive the models that judged them, so what each model declares is kept."""
    note_declared(db, status.tasks)
    rates = (
        status.health_sensitivity,
        status.health_sick_n,
        status.health_specificity,
        status.health_healthy_n,
    )
    if status.health_model and (None not in rates or status.health_miss_rate is not None):
        db.execute(
            "INSERT INTO models VALUES (?,?,?,?,?,?)"
            " ON CONFLICT DO UPDATE SET miss_rate = excluded.miss_rate WHERE miss_rate IS NULL",
            (status.health_model, *([None] * 4 if None in rates else rates), status.health_miss_rate),
        )
