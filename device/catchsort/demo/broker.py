"""A broker inside the process, so that the demo needs nothing installed."""

import asyncio
import contextlib
import logging
import socket
import threading
from collections.abc import Iterator

from amqtt.broker import Broker

from catchsort.settings import BrokerSettings

HOST = "127.0.0.1"
STOP_S = 2


@contextlib.contextmanager
def embedded_broker() -> Iterator[BrokerSettings]:
    """amqtt on a free loopback port. It speaks only MQTT 3.1.1."""
    for noisy in ("amqtt", "transitions"):
        logging.getLogger(noisy).setLevel(logging.CRITICAL)
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        address = f"{HOST}:{probe.getsockname()[1]}"
    loop = asyncio.new_event_loop()
    # amqtt can raise when a client hangs up at the end. A client that is cut off sooner reports that itself.
    loop.set_exception_handler(lambda _, context: logging.getLogger("amqtt").debug("%s", context))
    threading.Thread(target=loop.run_forever, name="broker", daemon=True).start()
    broker = asyncio.run_coroutine_threadsafe(_start(address), loop).result()
    try:
        yield BrokerSettings(url=f"mqtt://{address}", protocol="3.1.1", photos_per_second=20)
    finally:
        with contextlib.suppress(Exception):  # it holds nothing worth waiting for
            asyncio.run_coroutine_threadsafe(broker.shutdown(), loop).result(STOP_S)


async def _start(address: str) -> Broker:
    broker = Broker(
        {
            "listeners": {"default": {"type": "tcp", "bind": address}},
            "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
        }
    )
    await broker.start()
    return broker
