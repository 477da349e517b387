"""Takes the stations' messages into the database, in batches, and asks for what is missing."""

import contextlib
import logging
import queue
import sqlite3
import threading
import time
from collections import Counter
from collections.abc import Sequence

from paho.mqtt.client import MQTTMessage

from catchsort.dashboard import photos
from catchsort.dashboard.alarms import Alarms
from catchsort.dashboard.control.orders import Orders
from catchsort.dashboard.database import Database
from catchsort.dashboard.fleet import Fleet, Station
from catchsort.dashboard.ingest.gaps import Gaps
from catchsort.dashboard.ingest.ledger import Ledger
from catchsort.dashboard.ingest.messages import KINDS, Message, read_message
from catchsort.dashboard.link import Link
from catchsort.dashboard.queries.lots import Lots
from catchsort.protocol.events import AnimalEvent, Status, Totals
from catchsort.protocol.history import History
from catchsort.protocol.photos import Photo, PhotoRequest, chosen
from catchsort.protocol.topics import every_station, topic
from catchsort.settings import BrokerSettings

log = logging.getLogger(__name__)

BATCH_S = 0.05
WAITING = 5000
"""Past this the broker is made to wait, and whatever it then drops is asked for again."""
ROUND_S = 1
"""How often every station is checked for gaps and alarms."""
TIDY_S = 60


class Feed:
    def __init__(
        self, broker: BrokerSettings, database: Database, fleet: Fleet, lots: Lots, orders: Orders
    ) -> None:
        self._orders = orders
        self._database = database
        self._fleet = fleet
        self._inbox: queue.Queue[MQTTMessage] = queue.Queue(WAITING)
        self.link = Link(broker, [every_station(kind) for kind in KINDS], self._inbox.put)
        self.counts: Counter[str] = Counter(malformed=0, repeated=0, resent=0)
        self.fault: str | None = None
        """Why nothing can be stored."""
        self.batches = 0
        self._alarms = Alarms(fleet, lots, self.link)
        self._gaps = Gaps()
        self._ledger: Ledger | None = None
        self._connection = 0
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

    def ask_for_photos(self, station: Station, stream: str, seqs: Sequence[int]) -> None:
        request = PhotoRequest(station=station.name, stream=stream, seqs=list(seqs))
        self.link.publish(topic(station.name, "photo-request"), request.model_dump_json())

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
        is_round = now >= self._next_round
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
            if now >= self._next_tidy:
                self._next_tidy = now + TIDY_S
                photos.trim(db)
                self._fleet.save(db)
            elif self._stop.is_set():
                self._fleet.save(db)
        if is_round:
            self._next_round = now + ROUND_S
            self._fleet.measure_pace()
            self._alarms.check()
            for station in self._fleet.shown():
                self._orders.catch_up(station)

    def _watch_link(self, now: float) -> None:
        if not self.link.up.is_set():
            if self._fleet.connected_at is not None and not self._stop.is_set():
                log.warning("Dashboard: %s", self.link.fault)
            self._fleet.connected_at = None
        elif self._connection != self.link.connections:
            self._connection, self._fleet.connected_at = self.link.connections, now
            self._alarms.publish_again()

    def _read_batch(self) -> list[tuple[Station, Message, bool]]:
        batch = []
        for _ in range(self._inbox.qsize()):
            raw = self._inbox.get()
            if not raw.payload:
                continue  # clears a retained message
            station = None
            with contextlib.suppress(ValueError):
                message = read_message(raw.topic, bytes(raw.payload))
                station = self._fleet.admit(message.station)
            if station is None:
                self.counts["malformed"] += 1
            else:
                batch.append((station, message, bool(raw.retain)))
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
                _note_model(db, message)
                if message.stream is not None:
                    fleet.advance(station, message.stream, message.last_seq)
                    if message.state != "offline":  # a last will is as old as its connection
                        station.last_seq = message.last_seq
                    sent = message.last_seq - (message.backlog or 0)
                    self._gaps.announce(station, message.stream, sent, time.monotonic())
            case Totals():
                station.lot = message.lot
                fleet.advance(station, message.stream, message.last_seq)
            case History():
                new = [event for event in message.events if self._store(ledger, station, event)]
                self.counts["resent"] += len(new)
                self._gaps.settle(station, message, ledger)
                if wanted := [event.seq for event in new if chosen(event) != "routine"]:
                    self.ask_for_photos(station, message.stream, wanted)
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


def _note_model(db: sqlite3.Connection, status: Status) -> None:
    """Lots outlive the models that judged them, so each model's error rates are kept."""
    rates = (
        status.health_sensitivity,
        status.health_sick_n,
        status.health_specificity,
        status.health_healthy_n,
    )
    if status.health_model and None not in rates:
        db.execute("INSERT OR IGNORE INTO models VALUES (?,?,?,?,?)", (status.health_model, *rates))
