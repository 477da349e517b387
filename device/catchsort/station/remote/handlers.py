"""Takes the messages addressed to a station and answers them on threads of its own."""

import contextlib
import logging
import queue
import random
import threading
from collections.abc import Callable

from pydantic import ValidationError

from catchsort.protocol.commands import CHUNK_BYTES
from catchsort.protocol.history import MAX_RESENT, History, SeqRange
from catchsort.protocol.photos import PhotoRequest
from catchsort.protocol.signing import seal
from catchsort.protocol.topics import topic
from catchsort.station.remote.actions import Actions
from catchsort.station.remote.control import StationControl
from catchsort.station.remote.registry import ModelRegistry
from catchsort.station.uplink import discovery as home_assistant

log = logging.getLogger(__name__)

Publish = Callable[[str, str, bool], None]
"""Topic, payload and whether to retain."""

LARGEST_MESSAGE = 2 * CHUNK_BYTES
WAITING = 64
IDLE_S = 0.25
RESEND_PAUSE_S = 0.02
"""Anyone on the broker may ask for events, so answering must leave the processor to the belt."""


class Remote:
    """Commands and requests have separate queues: a slow model check holds up no resend, nor the reverse."""

    def __init__(
        self,
        station: str,
        control: StationControl,
        registry: ModelRegistry,
        *,
        key: str,
        publish: Publish,
        discovery: bool = True,
    ) -> None:
        self._station = station
        self._control = control
        self._registry = registry
        self._key = key
        self._publish = publish
        self._discovery = discovery
        self._actions = Actions(station, control, registry, key=key)
        self._commands: queue.Queue[Callable[[], None]] = queue.Queue(WAITING)
        self._requests: queue.Queue[Callable[[], None]] = queue.Queue(WAITING)
        self._routes = {
            topic(station, "command"): (self._commands, self._command),
            topic(station, "resend"): (self._requests, self._resend),
            topic(station, "photo-request"): (self._requests, self._send_photos),
        }
        if discovery:
            self._routes[home_assistant.STATUS_TOPIC] = self._requests, self._rediscover
        self.subscriptions = list(self._routes)
        self._stop = threading.Event()
        self._threads = [
            threading.Thread(target=self._work, args=(self._commands,), name="commands", daemon=True),
            threading.Thread(target=self._work, args=(self._requests,), name="requests", daemon=True),
        ]

    def __enter__(self) -> "Remote":
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        for jobs in (self._commands, self._requests):
            _offer(jobs, lambda: None)
        for thread in self._threads:
            thread.join(timeout=2)

    def connected(self) -> None:
        if self._discovery:
            _offer(self._requests, self._announce)

    def receive(self, topic: str, payload: bytes, retained: bool) -> None:
        """Only enqueues. A retained message was meant for some earlier time, so it is dropped."""
        if topic in self._routes and not retained and len(payload) <= LARGEST_MESSAGE:
            jobs, handle = self._routes[topic]
            _offer(jobs, lambda: handle(payload))

    def _work(self, jobs: "queue.Queue[Callable[[], None]]") -> None:
        while not self._stop.is_set():
            try:
                if jobs is self._commands:
                    self._registry.recover(self._control.switch_judge)
                jobs.get(timeout=IDLE_S)()
            except (queue.Empty, ValidationError):
                pass
            except Exception:
                log.exception("Could not answer a message")

    def _command(self, payload: bytes) -> None:
        reply = self._actions.answer(payload)
        if reply is not None:
            name = "reply" if reply.snapshot is None else "snapshot"
            self._publish(topic(self._station, name), seal(self._key, reply), False)

    def _resend(self, payload: bytes) -> None:
        asked = SeqRange.model_validate_json(payload)
        last = min(asked.last, asked.first + MAX_RESENT - 1)
        events = self._control.stored_events(asked.stream, asked.first, last)
        history = History(
            station=self._station, stream=asked.stream, first=asked.first, last=last, events=list(events)
        )
        self._publish(topic(self._station, "history"), history.model_dump_json(), False)
        self._stop.wait(RESEND_PAUSE_S)

    def _send_photos(self, payload: bytes) -> None:
        asked = PhotoRequest.model_validate_json(payload)
        self._control.send_photos(asked.stream, asked.seqs)

    def _rediscover(self, payload: bytes) -> None:
        if payload == b"online":
            self._stop.wait(random.uniform(0, 2))  # spares Home Assistant a whole fleet at once
            self._announce()

    def _announce(self) -> None:
        self._publish(*home_assistant.announcement(self._station), True)


def _offer(jobs: "queue.Queue[Callable[[], None]]", job: Callable[[], None]) -> None:
    """A sender that is dropped times out and asks again."""
    with contextlib.suppress(queue.Full):
        jobs.put_nowait(job)
