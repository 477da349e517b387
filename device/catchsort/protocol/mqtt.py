"""The one MQTT client set-up, shared by the station, the dashboard and the doctor."""

import os
import socket
import ssl
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion

from catchsort.core.errors import CatchsortError, SettingsError
from catchsort.settings import BROKER_PORTS, BrokerSettings

PASSWORD_CREDENTIAL = "broker-password"
KEY_CREDENTIAL = "broker-key"
LARGEST_PAYLOAD = 2 * 2**20
"""No message of ours is larger. A client that is sent more keeps only a little over this of it."""
LARGEST_HEADER = 2**17


class BrokerError(CatchsortError):
    """The broker cannot be reached, or refuses a connection or a message."""


class _CappedClient(Client):
    """Cuts an oversized message short while it arrives. paho would hold three copies of it.

    MQTT 3.1.1 cannot tell a broker of a limit, and hanging up would not help against a retained message.
    """

    def _sock_recv(self, bufsize: int) -> bytes:
        del self._in_packet["packet"][LARGEST_HEADER + LARGEST_PAYLOAD :]
        return super()._sock_recv(min(bufsize, LARGEST_HEADER))


def make_client(broker: BrokerSettings, client_id: str = "", *, reconnect: bool = True) -> Client:
    """A paho client that knows where and how to connect, but has not yet.

    `loop_start()` connects in the background and keeps trying; `reconnect()` connects at once or raises
    OSError. Call `disconnect()` before `loop_stop()`, which otherwise waits for acknowledgements.
    """
    url = urlsplit(broker.url)
    websockets = url.scheme in ("ws", "wss")
    client = _CappedClient(
        CallbackAPIVersion.VERSION2,
        client_id,
        protocol=MQTTProtocolVersion.MQTTv5 if broker.protocol == "5" else MQTTProtocolVersion.MQTTv311,
        transport="websockets" if websockets else "tcp",
        reconnect_on_failure=reconnect,
    )
    if websockets and url.path:
        client.ws_set_options(url.path)
    username, password = broker.username or unquote(url.username or ""), _password(broker)
    if username:
        client.username_pw_set(username, password)
    elif password:
        raise SettingsError("the broker has a password but no user: set broker.username")
    if broker.tls:
        client.tls_set_context(_tls_context(broker))
    client.max_inflight_messages_set(0)  # callers pace themselves
    client.reconnect_delay_set(1, 5)
    client.on_socket_open = _send_at_once
    client.connect_async(url.hostname or "", url.port or BROKER_PORTS[url.scheme], broker.keepalive_s)
    return client


def credential(name: str) -> Path | None:
    """A secret that systemd handed to this service. An empty file stands for none."""
    folder = os.environ.get("CREDENTIALS_DIRECTORY")
    path = Path(folder or "") / name
    return path if folder and path.is_file() and path.read_bytes().strip() else None


def read_secret(path: Path) -> str:
    """A password as an editor or `echo` saves it."""
    try:
        return path.read_text(encoding="utf-8-sig").strip("\r\n")
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
        raise SettingsError(f"{path}: cannot read the password: {cause}") from None


def _password(broker: BrokerSettings) -> str | None:
    if broker.password:
        return broker.password.get_secret_value()
    if in_url := urlsplit(broker.url).password:
        return unquote(in_url)
    path = broker.password_file or credential(PASSWORD_CREDENTIAL)
    return read_secret(path) if path else None


def _tls_context(broker: BrokerSettings) -> ssl.SSLContext:
    loading = broker.ca_file
    try:
        context = ssl.create_default_context(cafile=broker.ca_file)
        if loading := broker.cert_file:
            # An empty passphrase makes an encrypted key fail, where OpenSSL would wait at a prompt.
            context.load_cert_chain(loading, broker.key_file or credential(KEY_CREDENTIAL), password="")
    except OSError as error:
        raise SettingsError(f"{loading}: cannot load this certificate or its key: {error}") from None
    return context


def _send_at_once(client: Client, userdata: object, connection: Any) -> None:
    if isinstance(connection, socket.socket):
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
