"""A connection to the broker that subscribes again whenever it comes back."""

import threading
from collections.abc import Callable, Sequence
from typing import Any

from paho.mqtt.client import MQTTMessage
from paho.mqtt.reasoncodes import ReasonCode

from catchsort.protocol.mqtt import make_client
from catchsort.settings import BrokerSettings


class Link:
    def __init__(
        self, broker: BrokerSettings, topics: Sequence[str], receive: Callable[[MQTTMessage], None]
    ) -> None:
        self.name = broker.name
        self.up = threading.Event()
        self.fault = f"connecting to {self.name}"
        """Why the link is not up."""
        self.connections = 0
        self._topics = topics
        self._client = make_client(broker)
        self._client.on_connect = self._connected
        self._client.on_subscribe = self._subscribed
        self._client.on_connect_fail = lambda *_: self._down(f"cannot reach {self.name}")
        self._client.on_disconnect = self._disconnected
        self._client.on_message = lambda _client, _data, message: receive(message)

    def start(self) -> None:
        self._client.loop_start()

    def stop(self) -> None:
        self._client.disconnect()
        self._client.loop_stop()

    def publish(self, topic: str, payload: str, *, retain: bool = False) -> bool:
        """False while the link is down: nothing is kept for later."""
        if not self.up.is_set():
            return False
        self._client.publish(topic, payload, qos=1, retain=retain)
        return True

    def _connected(self, _client: Any, _data: Any, _flags: Any, reason: ReasonCode, _properties: Any) -> None:
        if reason.is_failure:
            self._down(f"{self.name} refuses the connection: {reason}")
        else:
            self._client.subscribe([(topic, 1) for topic in self._topics])

    def _subscribed(self, _client: Any, _data: Any, _id: int, reasons: list[ReasonCode], _more: Any) -> None:
        if all(reason.is_failure for reason in reasons):
            self._down(f"{self.name} refuses the subscriptions")
        else:
            self.connections += 1
            self.up.set()

    def _disconnected(self, *_: Any) -> None:
        if self.up.is_set():
            self._down(f"lost the connection to {self.name}")

    def _down(self, fault: str) -> None:
        self.fault = fault
        self.up.clear()
