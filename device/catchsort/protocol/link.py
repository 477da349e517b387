"""Keeps the station connected to its broker, and says truly what became of each message."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.reasoncodes import ReasonCode

from catchsort.core.worker import Worker
from catchsort.protocol.mqtt import BrokerError, make_client
from catchsort.settings import BrokerSettings

Answer = Future[str | None]
"""None once the broker has accepted a message, or its reason for refusing. BrokerError if it never said."""

LARGEST_WINDOW = 100
RETRY_S, SLOW_RETRY_S = 1.0, 10.0
QUICK_RETRIES = 120


class Link(Worker):
    """Each connection has a new client, so paho never sends stale messages from its own memory."""

    def __init__(self, broker: BrokerSettings) -> None:
        super().__init__("link")
        make_client(broker)  # a missing certificate or password file is an error at start
        self._broker = broker
        self._session: _Session | None = None
        self._failures = 0
        self.fault: str | None = None
        self.connections = 0
        self.subscriptions: Sequence[str] = ()
        self.on_message: Callable[[str, bytes, bool], None] = lambda topic, payload, retained: None
        self.on_connect: list[Callable[[], None]] = []
        self.identify: Callable[[], tuple[str, str, str]]
        """Gives the client id, and the topic and payload of the last will."""

    @property
    def connected(self) -> bool:
        session = self._session
        return session is not None and session.accepted and not session.over.is_set()

    @property
    def window(self) -> int:
        """How many events may await an answer. Some of the broker's allowance is left for other topics."""
        session = self._session
        return max(1, min(LARGEST_WINDOW, session.receive_maximum - 5)) if session else 1

    def publish(self, topic: str, payload: str, retain: bool = False) -> Answer:
        """Never waits, and the answer always comes: at worst when the keep-alive runs out."""
        session = self._session
        if session is not None and session.accepted:
            return session.publish(topic, payload, retain)
        answer: Answer = Future()
        answer.set_exception(BrokerError("not connected"))
        return answer

    def step(self) -> float:
        try:
            client_id, will_topic, will = self.identify()
            client = make_client(self._broker, client_id, reconnect=False)
            client.will_set(will_topic, will, qos=1, retain=True)
            client.on_message = self._message
            client.suppress_exceptions = True  # one in a callback would end paho's thread unseen
            session = self._session = _Session(client, self._connected)
            why = session.run(self._stopping)
        except Exception as error:  # paho's websocket and TLS layers have exceptions of their own
            why = getattr(error, "strerror", None) or str(error)
        if not self._stopping.is_set():
            self.fault = f"no connection to the broker at {self._broker.name}: {why}"
        self._failures += 1
        return RETRY_S if self._failures <= QUICK_RETRIES else SLOW_RETRY_S

    def stop(self, timeout: float = 1) -> None:
        self._stopping.set()
        if self._session is not None:
            self._session.end("stopped")
        super().stop(timeout)

    def _connected(self, client: Client) -> None:
        self.fault, self._failures = None, 0
        self.connections += 1
        for subscription in self.subscriptions:
            client.subscribe(subscription, qos=1)
        for callback in self.on_connect:
            callback()

    def _message(self, client: Client, userdata: object, message: MQTTMessage) -> None:
        self.on_message(message.topic, bytes(message.payload), bool(message.retain))


class _Session:
    def __init__(self, client: Client, connected: Callable[[Client], None]) -> None:
        self._client, self._connected = client, connected
        self._answers: dict[int, Answer] = {}
        # Never held while calling paho, which holds its own lock during callbacks.
        self._lock = threading.Lock()
        self._why = ""
        self.over = threading.Event()
        self.accepted = False
        self.receive_maximum = 25
        client.on_connect = self._on_connect
        client.on_disconnect = lambda _client, _data, _flags, reason, _properties: self.end(_ending(reason))
        client.on_publish = self._on_publish

    def run(self, stopping: threading.Event) -> str:
        """Returns why the connection ended."""
        client = self._client
        try:
            client.reconnect()
            client.loop_start()
            if not stopping.is_set():
                self.over.wait()
            client.disconnect()
            client.loop_stop()
        finally:  # without the cycle, its sockets close as soon as the next session begins
            client.on_connect = client.on_disconnect = client.on_publish = None
        return self._why

    def publish(self, topic: str, payload: str, retain: bool) -> Answer:
        return self._meet(0 if self.over.is_set() else self._client.publish(topic, payload, 1, retain).mid)

    def end(self, why: str) -> None:
        with self._lock:
            self._why = self._why or why
            self.over.set()
            for answer in self._answers.values():
                if not answer.done():
                    answer.set_exception(BrokerError(why))

    def _meet(self, mid: int) -> Answer:
        """The acknowledgement can arrive before `publish` returns: whichever is first makes the answer."""
        with self._lock:
            if (answer := self._answers.pop(mid, None)) is None:
                answer = Future()
                if self.over.is_set():
                    answer.set_exception(BrokerError(self._why))
                else:
                    self._answers[mid] = answer
            return answer

    def _on_publish(
        self, client: Client, data: object, mid: int, reason: ReasonCode, properties: Any
    ) -> None:
        answer = self._meet(mid)
        with self._lock:
            if not answer.done():
                answer.set_result(str(reason) if reason.is_failure else None)

    def _on_connect(
        self, client: Client, data: object, flags: Any, reason: ReasonCode, properties: Any
    ) -> None:
        if reason.is_failure:
            hint = ' (set broker.protocol = "3.1.1")' if "protocol" in str(reason) else ""
            self.end(f"it answered '{reason}'{hint}")
            return
        self.receive_maximum = getattr(properties, "ReceiveMaximum", 2 * LARGEST_WINDOW)
        self.accepted = True
        self._connected(client)


def _ending(reason: ReasonCode) -> str:
    return "the connection was closed" if str(reason) == "Unspecified error" else str(reason)
