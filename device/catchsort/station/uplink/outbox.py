"""Publishes stored events in order, and marks as delivered only what the broker accepted."""

import sqlite3
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence

from catchsort.core.worker import Worker
from catchsort.protocol.link import Answer, Link
from catchsort.protocol.mqtt import BrokerError
from catchsort.station.storage.event_log import Delivery, EventLog

BATCH = 500
IDLE_S = 1.0
MOST_REFUSED = 200
"""A few refused events hold up no others. This many mean that the broker refuses all: the rest then wait."""
FIRST_RETRY_S, LAST_RETRY_S = 1.0, 60.0
STRIKES = 3
"""Some brokers refuse an event by hanging up. One that ends this many connections counts as refused."""
HANG_UP_RETRY_S = 600.0


class Outbox(Worker):
    def __init__(self, store: Callable[[], EventLog | None], link: Link, topic: str, per_second: int) -> None:
        super().__init__("outbox")
        self._store, self._link, self._topic, self._per_second = store, link, topic, per_second
        self._retry_at, self._retry_after = 0.0, FIRST_RETRY_S
        self._cut_off: deque[tuple[int, int]] = deque(maxlen=STRIKES)
        self.fault: str | None = None
        link.on_connect.append(self.wake)

    def step(self) -> float:
        store = self._store()
        if store is None or not self._link.connected:
            return IDLE_S
        began = time.monotonic()
        try:
            if store.delivery.refused and began >= self._retry_at:
                self._send_refused(store)
            sent = self._send_new(store) if len(store.delivery.refused) < MOST_REFUSED else 0
        except (BrokerError, sqlite3.Error):  # the link and the recorder report these
            return IDLE_S
        if not store.delivery.refused:
            self.fault, self._retry_at, self._retry_after = None, 0.0, FIRST_RETRY_S
        # The pause spares consumers, whose queues in the broker overflow without a word.
        self._stopping.wait(began + sent / self._per_second - time.monotonic())
        return 0 if sent else IDLE_S

    def _send_new(self, store: EventLog) -> int:
        answered, refused = store.delivery.answered, list(store.delivery.refused)
        last = min(answered + min(BATCH, self._per_second), store.progress.released)
        if last <= answered:
            return 0
        rows = store.read(answered + 1, last)
        try:
            for answered, accepted in self._send(rows):
                if not accepted:
                    refused.append(answered)
            answered = last
        finally:
            store.delivery = Delivery(answered=answered, refused=tuple(refused))
        return len(rows)

    def _send_refused(self, store: EventLog) -> None:
        rows = [row for seq in store.delivery.refused for row in store.read(seq, seq)]
        refused = deque(seq for seq, _ in rows)
        try:
            for seq, accepted in self._send(rows):
                refused.popleft()
                if not accepted:
                    refused.append(seq)
        finally:
            store.delivery = Delivery(answered=store.delivery.answered, refused=tuple(refused))
        self._retry_at = time.monotonic() + self._retry_after
        self._retry_after = min(2 * self._retry_after, LAST_RETRY_S)

    def _send(self, rows: Sequence[tuple[int, str]]) -> Iterator[tuple[int, bool]]:
        """Each `seq` in order, and whether the broker accepted it."""
        unanswered: deque[tuple[int, Answer]] = deque()
        window, connection = self._link.window, self._link.connections
        for place, (seq, payload) in enumerate(rows, 1):
            unanswered.append((seq, self._link.publish(self._topic, payload)))
            while len(unanswered) >= (window if place < len(rows) else 1):
                yield from self._await(*unanswered.popleft(), connection)

    def _await(self, seq: int, answer: Answer, connection: int) -> Iterator[tuple[int, bool]]:
        try:
            refusal = answer.result()
        except BrokerError:
            if (seq, connection) not in self._cut_off:
                self._cut_off.append((seq, connection))
            if [each for each, _ in self._cut_off] == [seq] * STRIKES:
                self.fault = "the broker hangs up on an event: check its size limits"
                self._retry_at = time.monotonic() + HANG_UP_RETRY_S
                yield seq, False
            raise
        if refusal is not None:
            self.fault = f"the broker refuses events: {refusal}"
        yield seq, refusal is None
