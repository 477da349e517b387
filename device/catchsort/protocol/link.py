"""Keeps a station or a dashboard connected to its broker, and says what became of each message."""

import functools
import logging
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from catchsort.core.system.worker import Worker
from catchsort.protocol.mqtt import LARGEST_PAYLOAD, BrokerError, make_client
from catchsort.settings import BrokerSettings

log = logging.getLogger(__name__)

Answer = Future[str | None]
"""None once the broker has accepted a message, or its reason for refusing. BrokerError if it never said."""
Receiver = Callable[[str, bytes, bool], None]
"""Takes a message's topic, its payload and whether it was retained. Nothing is read while it runs."""

TOO_LARGE = "Packet too large"
"""The refusal of a message over the broker's limit, in MQTT's own words."""
LARGEST_WINDOW = 100
RETRY_S, SLOW_RETRY_S = 1.0, 10.0
QUICK_RETRIES = 120
PUBLISH_OVERHEAD = 10
"""The most bytes that a packet of ours has besides its topic and payload."""


class Link(Worker):
    """Each connection has a new client, so paho never sends stale messages from its own memory."""

    def __init__(self, broker: BrokerSettings) -> None:
        super().__init__("link")
        make_client(broker)  # a missing certificate or password file is an error at start
        self._broker = broker
        self._session: _Session | None = None
        self._failures = 0
        self._receivers: dict[str, tuple[Receiver, bool]] = {}
        self.name = broker.name
        self.up = threading.Event()
        """Set while the link is connected and subscribed."""
        self.fault: str | None = None
        """Why the link is not up. None also during the first attempt."""
        self.connections = 0
        self.oversized = 0
        """Messages that were dropped for their size."""
        self.on_connect: list[Callable[[], None]] = []
        self.identify: Callable[[], tuple[str, str, str]] | None = None
        """Gives the client id, and the topic and payload of the last will."""

    def listen(self, topics: Sequence[str], receive: Receiver, *, echo: bool = True) -> None:
        """Subscribe at every connection from the next on. The topics may have wildcards.

        Without `echo`, an MQTT 5 broker does not send back what this link publishes.
        """
        self._receivers = self._receivers | dict.fromkeys(topics, (receive, echo))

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
        """Never waits, and keeps nothing for later. The answer comes by the time the keep-alive runs out."""
        session = self._session
        if session is not None and session.accepted:
            return session.publish(topic, payload, retain)
        answer: Answer = Future()
        answer.set_exception(BrokerError("not connected"))
        return answer

    def step(self) -> float:
        try:
            session = self._session = _Session(self._client(), self._connected, self.up.clear)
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

    def _client(self) -> Client:
        client_id, *will = self.identify() if self.identify else ("",)
        client = make_client(self._broker, client_id, reconnect=False)
        if will:
            client.will_set(will[0], will[1], qos=1, retain=True)
        for subscription, (receive, _) in self._receivers.items():
            client.message_callback_add(subscription, functools.partial(self._message, receive))
        client.on_subscribe = self._subscribed
        client.suppress_exceptions = True  # one in a callback would end paho's thread unseen
        return client

    def _connected(self, session: "_Session", client: Client) -> None:
        self.fault, self._failures = None, 0
        wanted = self._receivers.items()
        if wanted and self._broker.protocol == "5":
            client.subscribe(
                [(name, SubscribeOptions(qos=1, noLocal=not echo)) for name, (_, echo) in wanted]
            )
        elif wanted:
            client.subscribe([(name, 1) for name, _ in wanted])
        self.connections += 1
        session.accepted = True  # only now, so that nothing published overtakes the subscriptions
        if not wanted:
            self.up.set()
        for callback in self.on_connect:
            callback()

    def _subscribed(
        self, client: Client, data: object, mid: int, reasons: list[ReasonCode], properties: Any
    ) -> None:
        if all(reason.is_failure for reason in reasons):
            self.fault = f"the broker at {self.name} refuses the subscriptions"
        elif self.connected:
            self.up.set()

    def _message(self, receive: Receiver, client: Client, data: object, message: MQTTMessage) -> None:
        if len(message.payload) > LARGEST_PAYLOAD:
            self.oversized += 1
            return
        try:
            receive(message.topic, bytes(message.payload), bool(message.retain))
        except Exception:
            log.exception("Could not take a message")


class _Session:
    def __init__(
        self, client: Client, connected: Callable[["_Session", Client], None], ended: Callable[[], None]
    ) -> None:
        self._client, self._connected, self._ended = client, connected, ended
        self._answers: dict[int, Answer] = {}
        # Never held while calling paho, which holds its own lock during callbacks.
        self._lock = threading.Lock()
        self._why = ""
        self.over = threading.Event()
        self.accepted = False
        self.receive_maximum = 25
        self._largest_packet = float("inf")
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
        data = payload.encode()
        if PUBLISH_OVERHEAD + len(topic.encode()) + len(data) > self._largest_packet:
            refusal: Answer = Future()  # the broker would hang up, and leave others unanswered
            refusal.set_result(TOO_LARGE)
            return refusal
        return self._meet(0 if self.over.is_set() else self._client.publish(topic, data, 1, retain).mid)

    def end(self, why: str) -> None:
        with self._lock:
            self._why = self._why or why
            self.over.set()
            self._ended()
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
        self._largest_packet = getattr(properties, "MaximumPacketSize", self._largest_packet)
        self._connected(self, client)


def _ending(reason: ReasonCode) -> str:
    return "the connection was closed" if str(reason) == "Unspecified error" else str(reason)
