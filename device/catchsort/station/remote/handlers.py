"""Takes the commands addressed to a station, and answers them on a thread of its own."""

import logging
from collections import deque

from catchsort.core.system.worker import Worker
from catchsort.protocol.commands import CHUNK_BYTES
from catchsort.protocol.link import Link
from catchsort.protocol.signing import seal
from catchsort.protocol.topics import topic
from catchsort.station.remote.actions import Actions
from catchsort.station.remote.controls import Controls
from catchsort.station.remote.registry import ModelRegistry

log = logging.getLogger(__name__)

LARGEST_MESSAGE = 2 * CHUNK_BYTES
MOST_WAITING = 64
"""A sender that is dropped times out and asks again."""
IDLE_S = 0.25


class Remote(Worker):
    def __init__(
        self, station: str, controls: Controls, registry: ModelRegistry, link: Link, *, key: str
    ) -> None:
        super().__init__("commands")
        self._station, self._link, self._key = station, link, key
        self._controls, self._registry = controls, registry
        self._actions = Actions(station, controls, registry, key=key)
        self._waiting: deque[bytes] = deque()
        link.listen([topic(station, "command")], self._receive)

    def step(self) -> float:
        try:
            self._registry.recover(self._controls.switch_judge)
            if self._waiting and (reply := self._actions.answer(self._waiting.popleft())) is not None:
                name = "reply" if reply.snapshot is None else "snapshot"
                self._link.publish(topic(self._station, name), seal(self._key, reply))
        except Exception:
            log.exception("Could not answer a command")
        return 0 if self._waiting else IDLE_S

    def _receive(self, topic: str, payload: bytes, retained: bool) -> None:
        """A retained command was meant for some earlier time, so it is dropped."""
        if not retained and len(payload) <= LARGEST_MESSAGE and len(self._waiting) < MOST_WAITING:
            self._waiting.append(payload)
            self.wake()
