"""The link's limits, against a real mosquitto."""

import contextlib
import subprocess
import tracemalloc

import pytest

from catchsort.protocol.link import Link
from catchsort.settings import BrokerSettings
from tests.support.mosquitto import Mosquitto, wait_for


@contextlib.contextmanager
def listening(url, **settings):
    link, heard = Link(BrokerSettings(url=url, **settings)), []
    link.listen(["catchsort/+/status"], lambda *message: heard.append(message))
    link.start()
    try:
        wait_for(link.up.is_set)
        yield link, heard
    finally:
        link.stop()


def test_it_subscribes_again_when_the_broker_comes_back(tmp_path):
    with Mosquitto(tmp_path) as broker, listening(broker.url) as (link, heard):
        broker.stop(kill=True)
        assert broker.url in wait_for(lambda: link.fault) and not link.up.is_set()
        broker.start()
        wait_for(link.up.is_set)
        assert link.publish("catchsort/a/status", "é").result() is None
        assert wait_for(lambda: heard) == [("catchsort/a/status", "é".encode(), False)]
        assert (link.connections, link.fault) == (2, None)


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_a_huge_message_costs_little_memory_and_holds_up_no_others(tmp_path, protocol):
    huge = tmp_path / "huge"
    huge.write_bytes(bytes(100_000_000))
    with Mosquitto(tmp_path) as broker, listening(broker.url, protocol=protocol) as (link, heard):
        tracemalloc.start()
        try:
            address = ["-h", "127.0.0.1", "-p", str(broker.port), "-q", "1"]
            subprocess.run(["mosquitto_pub", *address, "-t", "catchsort/a/status", "-f", huge], check=True)
            link.publish("catchsort/a/status", "small")
            assert wait_for(lambda: heard) == [("catchsort/a/status", b"small", False)]
            _, peak = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
    assert peak < 12_000_000 and (link.oversized, link.connections) == (1, 1)


def test_what_the_broker_says_is_too_large_is_refused_without_losing_the_connection(tmp_path):
    with Mosquitto(tmp_path, config="max_packet_size 1000") as broker, listening(broker.url) as (link, _):
        answers = [link.publish("t", "x" * size).result() for size in range(980, 1010)]
        assert answers[0] is None and answers[-1] == "Packet too large" and link.connections == 1
