"""The link and the outbox against a real mosquitto."""

import contextlib
import signal
import subprocess
import time

import pytest

from catchsort.core.errors import SettingsError
from catchsort.protocol.link import Link
from catchsort.protocol.mqtt import BrokerError
from catchsort.settings import BrokerSettings
from catchsort.station.storage.event_log import EventLog
from catchsort.station.storage.progress import Delivery
from catchsort.station.uplink.outbox import MOST_REFUSED, Outbox
from tests.support.mosquitto import Listener, Mosquitto, free_port, wait_for
from tests.support.station import fill

QUEUE_ALL = "max_queued_messages 100000"


@pytest.fixture
def store(tmp_path):
    return EventLog(tmp_path / "events.db")


@contextlib.contextmanager
def delivering(store, url, **settings):
    link = Link(BrokerSettings(url=url, **settings))
    outbox = Outbox(lambda: store, link, "deck-1", 4000, time.monotonic)
    link.start()
    outbox.start()
    try:
        yield link, outbox
    finally:
        link.stop()
        outbox.stop()


def numbers(heard):
    return [each["seq"] for each in heard.payloads("animal")]


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_a_backlog_drains_once_and_in_order(tmp_path, store, protocol):
    fill(store, 1500)
    with (
        Mosquitto(tmp_path, config=QUEUE_ALL) as broker,
        Listener(broker.url) as heard,
        delivering(store, broker.url, protocol=protocol),
    ):
        wait_for(lambda: store.backlog == 0 and len(heard.messages) >= 1500)
    assert numbers(heard) == list(range(1, 1501))
    assert {(message.qos, message.retain) for message in heard.messages} == {(1, False)}


def test_refused_events_are_not_delivered_until_the_broker_allows_them(tmp_path, store):
    fill(store, 900)
    with (
        Mosquitto(tmp_path, acl="topic read #\n", config=QUEUE_ALL) as broker,
        Listener(broker.url) as heard,
        delivering(store, broker.url) as (_, outbox),
    ):
        wait_for(lambda: len(store.delivery.refused) >= MOST_REFUSED)
        assert store.backlog == 900 and outbox.fault == "the broker refuses events: Not authorized"
        (broker.folder / "acl").write_text("topic readwrite #\n")
        broker.send_signal(signal.SIGHUP)
        wait_for(lambda: store.backlog == 0 and outbox.fault is None and len(heard.messages) >= 900)
    assert sorted(numbers(heard)) == list(range(1, 901))


@pytest.mark.parametrize(
    ("limit", "protocol"),
    [("message_size_limit", "5"), ("max_packet_size", "5"), ("max_packet_size", "3.1.1")],
)
def test_a_rejected_record_blocks_no_others(tmp_path, store, monkeypatch, limit, protocol):
    monkeypatch.setattr("catchsort.protocol.link.RETRY_S", 0.05)
    for count, lot in ((2, "a"), (1, "🦐" * 200), (2, "a")):
        fill(store, count, lot=lot)
    with (
        Mosquitto(tmp_path, config=f"{limit} 1000") as broker,
        Listener(broker.url) as heard,
        delivering(store, broker.url, protocol=protocol),
    ):
        wait_for(lambda: store.delivery == Delivery(answered=5, refused=(3,)))
        wait_for(lambda: set(numbers(heard)) == {1, 2, 4, 5})


class AbruptLink:
    """A broker that hangs up on a large message, and whose reset discards the answers not yet read."""

    connected, window = True, 15

    def __init__(self):
        self.connections, self.on_connect, self.unread = 1, [], []

    def publish(self, topic, payload):
        self.unread.append(payload)
        return self

    def result(self):
        if any(len(payload.encode()) > 1000 for payload in self.unread):
            self.connections, self.unread = self.connections + 1, []
            raise BrokerError("the connection was closed")
        self.unread.pop(0)


def test_a_hang_up_is_not_blamed_on_the_events_before_the_one_that_caused_it(store):
    for count, lot in ((2, "a"), (1, "🦐" * 200), (2, "a")):
        fill(store, count, lot=lot)
    outbox = Outbox(lambda: store, AbruptLink(), "deck-1", 4000, time.monotonic)
    for _ in range(10):
        outbox.step()
    assert store.delivery == Delivery(answered=5, refused=(3,))


def test_events_that_a_dying_broker_never_answered_are_sent_again(tmp_path, store):
    with Mosquitto(tmp_path) as broker, delivering(store, broker.url) as (link, outbox):
        wait_for(lambda: link.connected)
        broker.send_signal(signal.SIGSTOP)
        fill(store, 50)
        outbox.wake()
        wait_for(lambda: link._session._answers)
        broker.stop(kill=True)
        wait_for(lambda: link.fault)
        assert store.backlog == 50
        broker.start()
        wait_for(lambda: store.backlog == 0)


def test_stopping_does_not_wait_for_a_stalled_broker(tmp_path, store):
    with Mosquitto(tmp_path) as broker:
        with delivering(store, broker.url, keepalive_s=3600) as (link, outbox):
            wait_for(lambda: link.connected)
            broker.send_signal(signal.SIGSTOP)
            fill(store, 50)
            outbox.wake()
            wait_for(lambda: link._session._answers)
        wait_for(lambda: not link.alive and not outbox.alive)
    assert store.backlog == 50


@pytest.mark.parametrize("given_by", ["url", "setting", "file", "systemd"])
def test_passwords(tmp_path, store, monkeypatch, given_by):
    (tmp_path / "broker-password").write_bytes(b"\xef\xbb\xbfs@lt water\r\n")
    fill(store, 1)
    with Mosquitto(tmp_path, users={"crew": "s@lt water"}) as broker:
        url, settings = broker.url, {"username": "crew"}
        if given_by == "url":
            url, settings = url.replace("//", "//crew:s%40lt%20water@"), {}
        elif given_by == "setting":
            settings["password"] = "s@lt water"
        elif given_by == "file":
            settings["password_file"] = tmp_path / "broker-password"
        else:
            monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
        with delivering(store, url, **settings):
            wait_for(lambda: store.backlog == 0)


def test_a_wrong_password_is_named_but_not_shown(tmp_path, store):
    with (
        Mosquitto(tmp_path, users={"crew": "right"}) as broker,
        delivering(store, broker.url.replace("//", "//crew:wrong@")) as (link, _),
    ):
        fault = wait_for(lambda: link.fault)
    assert "Not authorized" in fault and "wrong" not in fault


def certificate(folder, name):
    """Self-signed, so each is its own authority."""
    cert, key = folder / f"{name}.pem", folder / f"{name}.key"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1"
    names = ["-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*request.split(), *names, "-out", cert, "-keyout", key], check=True, capture_output=True)
    return cert, key


def test_tls_checks_both_sides(tmp_path, store):
    (server, server_key), (client, client_key) = (
        certificate(tmp_path, "broker"),
        certificate(tmp_path, "station"),
    )
    config = f"cafile {client}\ncertfile {server}\nkeyfile {server_key}\nrequire_certificate true"
    mine = {"cert_file": client, "key_file": client_key}
    fill(store, 100)
    with Mosquitto(tmp_path, config=config) as broker:
        url = broker.url.replace("mqtt", "mqtts")
        with delivering(store, url, **mine) as (link, _):
            assert "certificate verify failed" in wait_for(lambda: link.fault)
        with delivering(store, url, ca_file=server) as (link, _):
            wait_for(lambda: link.fault)
        assert store.backlog == 100
        with delivering(store, url, ca_file=server, **mine):
            wait_for(lambda: store.backlog == 0)


def test_websockets(tmp_path, store):
    fill(store, 100)
    with Mosquitto(tmp_path) as broker:
        broker.stop()
        port = free_port()
        broker.config = f"listener {port} 127.0.0.1\nprotocol websockets\nsocket_domain ipv4"
        with broker, delivering(store, f"ws://127.0.0.1:{port}"):
            wait_for(lambda: store.backlog == 0)


@pytest.mark.parametrize("setting", ["ca_file", "cert_file", "password_file"])
def test_a_missing_secret_is_an_error_at_start(tmp_path, setting):
    with pytest.raises(SettingsError, match=r"gone\.pem"):
        Link(BrokerSettings(url="mqtts://127.0.0.1:1", username="crew", **{setting: tmp_path / "gone.pem"}))
