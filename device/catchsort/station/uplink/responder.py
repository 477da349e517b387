"""Answers the requests that need no key: for stored events, for photos, and from Home Assistant."""

import contextlib
import random
import sqlite3
from collections import deque
from collections.abc import Callable

from pydantic import ValidationError

from catchsort.core.system.worker import Worker
from catchsort.protocol.history import MAX_RESENT, History, SeqRange
from catchsort.protocol.link import TOO_LARGE, Link
from catchsort.protocol.mqtt import BrokerError
from catchsort.protocol.photos import PhotoRequest
from catchsort.protocol.topics import topic
from catchsort.station.storage.event_log import EventLog
from catchsort.station.uplink.discovery import STATUS_TOPIC, Discovery
from catchsort.station.uplink.identity import Identity
from catchsort.station.uplink.photo_sender import PhotoSender

LARGEST_REQUEST = 2**14
MOST_WAITING = 64
"""A sender whose request is dropped asks again."""
RESEND_PAUSE_S = 0.02
"""Anyone on the broker may ask for events, so answering must leave the processor to the belt."""
REDISCOVER_WITHIN_S = 2.0


class Responder(Worker):
    def __init__(
        self,
        station: str,
        link: Link,
        store: Callable[[], EventLog | None],
        *,
        identity: Identity,
        photos: PhotoSender,
        discovery: Discovery | None,
    ) -> None:
        super().__init__("requests")
        self._station, self._link, self._store = station, link, store
        self._identity, self._photos, self._discovery = identity, photos, discovery
        self._requests: deque[tuple[str, bytes]] = deque(maxlen=MOST_WAITING)
        self._routes = {
            topic(station, "resend"): self._resend,
            topic(station, "photo-request"): self._send_photos,
            **({STATUS_TOPIC: self._rediscover} if discovery else {}),
        }
        link.listen(list(self._routes), self._receive)

    def step(self) -> float | None:
        if not self._requests:
            return None
        name, payload = self._requests.popleft()
        with contextlib.suppress(ValidationError, BrokerError, sqlite3.Error):  # the asker tries again
            self._routes[name](payload)
        return 0

    def _receive(self, name: str, payload: bytes, retained: bool) -> None:
        """A retained request was meant for some earlier time."""
        if not retained and len(payload) <= LARGEST_REQUEST:
            self._requests.append((name, payload))
            self.wake()

    def _resend(self, payload: bytes) -> None:
        asked, store = SeqRange.model_validate_json(payload), self._store()
        if store is not None and store.stream != asked.stream:
            store = None
        # An empty answer says that the events are gone, but a station of the same name may have them.
        if store is not None or self._identity.fault is None:
            self._answer(store, asked.stream, asked.first, min(asked.last, asked.first + MAX_RESENT - 1))

    def _answer(self, store: EventLog | None, stream: str, first: int, last: int) -> None:
        """In halves, if the broker takes no message of that size."""
        station, events, totals = self._station, [], []
        if store is not None:
            events = store.events(first, last, station)
            totals = [store.totals(station, lot) for lot in dict.fromkeys(event.lot for event in events)]
        history = History(
            station=station, stream=stream, first=first, last=last, events=events, totals=totals
        )
        refusal = self._link.publish(topic(station, "history"), history.model_dump_json()).result()
        self._stopping.wait(RESEND_PAUSE_S)
        if refusal == TOO_LARGE and len(events) > 1:
            middle = (first + last) // 2
            self._answer(store, stream, first, middle)
            self._answer(store, stream, middle + 1, last)

    def _send_photos(self, payload: bytes) -> None:
        asked = PhotoRequest.model_validate_json(payload)
        self._photos.ask_for(asked.stream, asked.seqs)

    def _rediscover(self, payload: bytes) -> None:
        if payload == b"online" and self._discovery is not None:
            self._stopping.wait(random.uniform(0, REDISCOVER_WITHIN_S))  # not a whole fleet at once
            self._discovery.repeat()
