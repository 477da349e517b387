"""Publishes stored events in order, and marks as delivered only what the broker accepted."""

import sqlite3
from collections import deque
from collections.abc import Callable, Iterator, Sequence

from catchsort.core.system.worker import Worker
from catchsort.protocol.link import Answer, Link
from catchsort.protocol.mqtt import BrokerError
from catchsort.protocol.topics import topic
from catchsort.station.storage.event_log import EventLog
from catchsort.station.storage.progress import Delivery

BATCH = 500
IDLE_S, NO_STORE_S = 1.0, 0.05
MOST_REFUSED = 200
"""A few refused events hold up no others. This many mean that the broker refuses all: the rest then wait."""
FIRST_RETRY_S, LAST_RETRY_S = 1.0, 60.0
STRIKES = 3
"""Some brokers refuse an event by hanging up. One that, sent alone, ends this many connections is refused."""
HANG_UP_RETRY_S = 600.0


class Outbox(Worker):
    def __init__(
        self,
        store: Callable[[], EventLog | None],
        link: Link,
        station: str,
        per_second: int,
        monotonic: Callable[[], float],
    ) -> None:
        super().__init__("outbox")
        self._store, self._link, self._per_second, self._monotonic = store, link, per_second, monotonic
        self._station, self._topic = station, topic(station, "animal")
        self._retry_at, self._retry_after = 0.0, FIRST_RETRY_S
        self._cut_off: tuple[int, int] | None = None
        """The event that was next to be answered when a connection last ended, and that connection."""
        self._suspects: set[int] = set()
        self._strikes = 0
        self.fault: str | None = None
        link.on_connect.append(self.wake)

    def step(self) -> float:
        if not self._link.connected:
            return IDLE_S
        began = self._monotonic()
        try:
            if (store := self._store()) is None:
                return NO_STORE_S
            if store.delivery.refused and began >= self._retry_at:
                self._send_refused(store)
            sent = self._send_new(store) if len(store.delivery.refused) < MOST_REFUSED else 0
        except (BrokerError, sqlite3.Error):  # the link and the recorder report these
            return IDLE_S
        if not store.delivery.refused:
            self.fault, self._retry_at, self._retry_after = None, 0.0, FIRST_RETRY_S
        # The pause spares consumers, whose queues in the broker overflow without a word.
        self._stopping.wait(began + sent / self._per_second - self._monotonic())
        return 0 if sent else IDLE_S

    def _send_new(self, store: EventLog) -> int:
        answered, refused = store.delivery.answered, list(store.delivery.refused)
        last = min(answered + min(BATCH, self._per_second), store.progress.released)
        if last <= answered:
            return 0
        rows = store.read(answered + 1, last, self._station)
        try:
            for answered, accepted in self._send(rows):
                if not accepted:
                    refused.append(answered)
            answered = last
        finally:
            store.delivery = Delivery(answered=answered, refused=tuple(refused))
        return len(rows)

    def _send_refused(self, store: EventLog) -> None:
        rows = [row for seq in store.delivery.refused for row in store.read(seq, seq, self._station)]
        refused = deque(seq for seq, _ in rows)
        try:
            for seq, accepted in self._send(rows):
                refused.popleft()
                if not accepted:
                    refused.append(seq)
        finally:
            store.delivery = Delivery(answered=store.delivery.answered, refused=tuple(refused))
        self._retry_at = self._monotonic() + self._retry_after
        self._retry_after = min(2 * self._retry_after, LAST_RETRY_S)

    def _send(self, rows: Sequence[tuple[int, str]]) -> Iterator[tuple[int, bool]]:
        """Each `seq` in order, and whether the broker accepted it."""
        unanswered: deque[tuple[int, Answer]] = deque()
        window, connection = self._link.window, self._link.connections
        for place, (seq, payload) in enumerate(rows, 1):
            unanswered.append((seq, self._link.publish(self._topic, payload)))
            while len(unanswered) >= (1 if place == len(rows) or seq in self._suspects else window):
                oldest, answer = unanswered[0]
                try:
                    refusal = answer.result()
                except BrokerError:
                    if self._to_blame([each for each, _ in unanswered], connection):
                        self.fault = "the broker hangs up on an event: check its size limits"
                        self._retry_at = self._monotonic() + HANG_UP_RETRY_S
                        yield oldest, False
                    raise
                unanswered.popleft()
                self._suspects.discard(oldest)
                if refusal is not None:
                    self.fault = f"the broker refuses events: {refusal}"
                yield oldest, refusal is None

    def _to_blame(self, unanswered: Sequence[int], connection: int) -> bool:
        """Whether the oldest of the events that a lost connection left unanswered is what ends it.

        A broker that hangs up can take with it its answers to earlier, harmless events. So after two
        connections that end at the same place, those in doubt are sent one at a time.
        """
        before, self._cut_off = self._cut_off, (unanswered[0], connection)
        if before == self._cut_off:
            return False
        if before is None or before[0] != unanswered[0]:
            self._strikes = 0
        else:
            self._suspects.update(unanswered)
        self._strikes += len(unanswered) == 1
        return len(unanswered) == 1 and self._strikes >= STRIKES
