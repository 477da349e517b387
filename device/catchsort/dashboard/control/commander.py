"""Carries signed commands to stations over MQTT, and hands each reply to whoever waits for it."""

import contextlib
import queue
from collections.abc import Callable, Iterator

from catchsort.dashboard.control.channel import Channel, CommandError, Replies, Ticket
from catchsort.protocol.commands import Reply
from catchsort.protocol.link import Link
from catchsort.protocol.signing import Envelope
from catchsort.protocol.topics import every_station, topic
from catchsort.settings import BrokerSettings


class Commander:
    def __init__(self, broker: BrokerSettings) -> None:
        self.link = Link(broker)
        self.link.listen([every_station("reply"), every_station("snapshot")], self._receive)
        self._waiting: dict[str, Replies] = {}
        self._tickets: dict[str, Ticket] = {}

    def channel(self, station: str, key: str, watch: Callable[[], None] = lambda: None) -> Channel:
        return Channel(station, key, self._post, self._tickets, watch)

    @contextlib.contextmanager
    def _post(self, station: str, command_id: str, envelope: str) -> Iterator[Replies]:
        if not self.link.up.is_set():
            raise CommandError(f"No link to the broker: {self.link.fault or 'still connecting'}.")
        replies = self._waiting[command_id] = queue.SimpleQueue()
        try:
            self.link.publish(topic(station, "command"), envelope)
            yield replies
        finally:
            del self._waiting[command_id]

    def _receive(self, _topic: str, payload: bytes, _retained: bool) -> None:
        with contextlib.suppress(ValueError, KeyError):
            envelope = Envelope.model_validate_json(payload)
            reply = Reply.model_validate_json(envelope.body)
            self._waiting[reply.id].put((envelope, reply))
