"""Keeps and publishes photos on a thread of its own: events never wait for them."""

import logging
import sqlite3
import time
from collections import deque
from collections.abc import Callable, Sequence

from catchsort.core.database import is_damage
from catchsort.core.errors import StateError
from catchsort.core.worker import Worker
from catchsort.protocol.events import AnimalEvent
from catchsort.protocol.link import Answer, Link
from catchsort.protocol.topics import topic
from catchsort.settings import Settings
from catchsort.station.storage.event_log import EventLog
from catchsort.station.storage.photo_archive import PhotoArchive, Shot

log = logging.getLogger(__name__)

MOST_WAITING = 250
IDLE_S = 0.25
TRIM_EVERY_S = 5.0
EVENTS_FIRST = 200
"""With more events than this undelivered, photos leave the line to them."""


class PhotoSender(Worker):
    def __init__(self, settings: Settings, store: Callable[[], EventLog | None], link: Link | None) -> None:
        super().__init__("photos")
        self._settings, self._store, self._link = settings, store, link
        self._per_second = settings.broker.photos_per_second if settings.broker else 0
        self._shots: deque[tuple[AnimalEvent, Shot]] = deque(maxlen=MOST_WAITING)
        self._requests: deque[tuple[str, Sequence[int]]] = deque(maxlen=MOST_WAITING)
        self._archive: PhotoArchive | None = None
        self._sending: Answer | None = None
        self._send_at = self._trim_at = 0.0
        self.idle_at = 0.0 if self._per_second else float("inf")
        """When it last found no photo left to send."""
        self.disk_low = False
        """The disk has less than `min_free_mb` free, even with every photo deleted."""
        self.fault: str | None = None

    def keep(self, event: AnimalEvent, shot: Shot) -> None:
        self._shots.append((event, shot))

    def ask_for(self, stream: str, seqs: Sequence[int]) -> None:
        self._requests.append((stream, seqs))

    def step(self) -> float:
        try:
            archive = self._archive = self._archive or PhotoArchive(
                self._settings.state / "photos", self._settings.storage
            )
            try:
                self._keep_waiting(archive)
                wait = self._send(archive)
            except sqlite3.Error as error:
                if not is_damage(error):
                    raise
                log.error("The index of photos is damaged (%s): building it again", error)
                self._archive = None
                archive.close()
                archive.rebuild()
                self._archive, wait = archive, 0
        except (OSError, sqlite3.Error, StateError) as error:
            self.fault = f"photos cannot be kept: {getattr(error, 'strerror', None) or error}"
            return TRIM_EVERY_S
        self.fault = None
        return wait

    def finish(self) -> None:
        self._per_second = 0
        self.step()
        if self._archive is not None:
            self._archive.close()

    def _keep_waiting(self, archive: PhotoArchive) -> None:
        shots = [self._shots.popleft() for _ in range(len(self._shots))]
        if shots or time.monotonic() >= self._trim_at:
            self.disk_low, self._trim_at = not archive.trim(), time.monotonic() + TRIM_EVERY_S
        if shots and not self.disk_low and self._settings.storage.photos_mb:
            archive.add(shots)
            archive.trim()
        while self._requests:
            archive.ask_for(*self._requests.popleft())

    def _send(self, archive: PhotoArchive) -> float:
        store, link, now = self._store(), self._link, time.monotonic()
        if not (self._per_second and store and link and link.connected and store.backlog < EVENTS_FIRST):
            return IDLE_S
        if now >= self._send_at and (self._sending is None or self._sending.done()):
            station = self._settings.station
            # A photo is sent once. One that is too large for a link would otherwise break it for ever.
            if photo := archive.take_next(station, store.progress.stream, store.delivery.answered):
                self._sending = link.publish(topic(station, "photo"), photo.model_dump_json())
                self._send_at = now + 1 / self._per_second
            elif not self._shots:
                self.idle_at = now
        return min(self._send_at - now, IDLE_S) if self._send_at > now else IDLE_S
