"""Keeps and publishes photos on a thread of its own: events never wait for them."""

import logging
import sqlite3
from collections import deque
from collections.abc import Callable, Sequence

from catchsort.core.disk.database import is_damage
from catchsort.core.errors import StateError
from catchsort.core.system.worker import Worker
from catchsort.protocol.link import Answer, Link
from catchsort.protocol.photos import Photo
from catchsort.protocol.topics import topic
from catchsort.settings import Settings
from catchsort.sorting.record import Record
from catchsort.station.storage.event_log import EventLog
from catchsort.station.storage.photo_archive import FOLDER, PhotoArchive
from catchsort.station.storage.recorder import has_room_for_view

log = logging.getLogger(__name__)

MOST_REQUESTS = 250
IDLE_S = 0.25
TRIM_EVERY_S = 5.0
EVENTS_FIRST = 200
"""With more events than this undelivered, photos leave the line to them."""


class PhotoSender(Worker):
    def __init__(
        self,
        settings: Settings,
        store: Callable[[], EventLog | None],
        link: Link | None,
        monotonic: Callable[[], float],
    ) -> None:
        super().__init__("photos")
        self._settings, self._store, self._link, self._monotonic = settings, store, link, monotonic
        self._per_second = settings.broker.photos_per_second if settings.broker else 0
        self._records: deque[Record] = deque()
        self._requests: deque[tuple[str, Sequence[int]]] = deque(maxlen=MOST_REQUESTS)
        self._archive: PhotoArchive | None = None
        self._sending: tuple[Photo, Answer] | None = None
        self._cut_off: str | None = None
        self._send_at = self._trim_at = 0.0
        self.idle_at = 0.0 if self._per_second else float("inf")
        """When it last found no photo left to send."""
        self.disk_low = False
        """The disk has less than `min_free_mb` free, even with every photo deleted."""
        self.fault: str | None = None

    def keep(self, record: Record) -> None:
        if record.view is not None and has_room_for_view(record, len(self._records)):
            self._records.append(record)

    def ask_for(self, stream: str, seqs: Sequence[int]) -> None:
        self._requests.append((stream, seqs))

    def step(self) -> float:
        try:
            archive = self._archive = self._archive or PhotoArchive(
                self._settings.state / FOLDER, self._settings.storage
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
        records = [self._records.popleft() for _ in range(len(self._records))]
        if records or self._monotonic() >= self._trim_at:
            self.disk_low, self._trim_at = not archive.trim(), self._monotonic() + TRIM_EVERY_S
        if records and not self.disk_low and self._settings.storage.photos_mb:
            archive.add(records)
            archive.trim()
        while self._requests:
            stream, seqs = self._requests.popleft()
            streams = _streams(self._store())
            archive.ask_for(streams if stream in streams else [stream], seqs)

    def _send(self, archive: PhotoArchive) -> float:
        store, link, now = self._store(), self._link, self._monotonic()
        if not (self._per_second and store and link and link.connected and store.backlog < EVENTS_FIRST):
            return IDLE_S
        if now >= self._send_at and (self._sending is None or self._sending[1].done()):
            station = self._settings.station
            photo = self._unanswered() or archive.take_next(station, _streams(store), store.delivery.answered)
            if photo is not None:
                self._sending = photo, link.publish(topic(station, "photo"), photo.model_dump_json())
                self._send_at = now + 1 / self._per_second
            elif not self._records:
                self.idle_at = now
        return min(self._send_at - now, IDLE_S) if self._send_at > now else IDLE_S

    def _unanswered(self) -> Photo | None:
        """A photo that was cut off gets one more try. One too large for the link would break it for ever."""
        sent, self._sending = self._sending, None
        if sent is None or sent[1].exception() is None or sent[0].id == self._cut_off:
            return None
        self._cut_off = sent[0].id
        return sent[0]


def _streams(store: EventLog | None) -> list[str]:
    """The ids under which the store's photos may be filed, the present one last."""
    return [*store.lineage.former_streams, store.stream] if store else []
