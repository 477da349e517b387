"""A real mosquitto on a free loopback port, and a client that records what it hears."""

import getpass
import json
import os
import shutil
import socket
import subprocess
import threading
import time

from catchsort.protocol.mqtt import make_client
from catchsort.settings import BrokerSettings


def wait_for(condition, timeout=60.0, what=None):
    """The first true value of `condition()`. The deadline is generous, for loaded machines."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what or condition}"
        time.sleep(0.02)
    return value


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _program(name):
    found = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], "/usr/sbin", "/usr/local/sbin"]))
    assert found, f"{name} is not installed: `make test` installs it"
    return found


class Mosquitto:
    """`with Mosquitto(folder) as broker`; `stop()` and `start()` keep the port.

    `users` maps names to passwords and shuts out everyone else, `acl` is the text of an ACL file and
    `config` is further lines of mosquitto.conf. Changes to them take effect at the next `start()`.
    """

    def __init__(self, folder, *, users=None, acl=None, config="", persistent=False):
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.folder = folder / f"mosquitto-{self.port}"
        self.folder.mkdir(parents=True)
        self.users, self.acl, self.config, self.persistent = users, acl, config, persistent
        self._process = None

    def start(self):
        lines = [
            f"user {getpass.getuser()}",
            f"listener {self.port} 127.0.0.1",
            f"allow_anonymous {str(not self.users).lower()}",
            "set_tcp_nodelay true",
            self.config,
        ]
        if self.persistent:
            lines += ["persistence true", f"persistence_location {self.folder}/"]
        if self.users:
            passwords = self.folder / "passwords"
            passwords.write_text("".join(f"{user}:{password}\n" for user, password in self.users.items()))
            passwords.chmod(0o600)
            subprocess.run([_program("mosquitto_passwd"), "-U", passwords], check=True)
            lines.append(f"password_file {passwords}")
        if self.acl is not None:
            (self.folder / "acl").write_text(self.acl)
            lines.append(f"acl_file {self.folder / 'acl'}")
        (self.folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")
        with (self.folder / "log").open("a") as log:
            command = [_program("mosquitto"), "-c", self.folder / "mosquitto.conf"]
            self._process = subprocess.Popen(command, stdout=log, stderr=log)
        wait_for(self._listening, what="mosquitto to listen")
        return self

    def _listening(self):
        assert self._process.poll() is None, (self.folder / "log").read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def send_signal(self, number):
        """SIGSTOP stalls the broker with its connections open, and SIGCONT lets it go on."""
        self._process.send_signal(number)

    def stop(self, *, kill=False):
        if self._process:
            self._process.kill() if kill else self._process.terminate()
            self._process.wait()
            self._process = None

    def __enter__(self):
        return self.start()

    def __exit__(self, *exception):
        self.stop(kill=True)


class Listener:
    """`with Listener(broker.url) as heard` is subscribed on entry, and again after a broker restart.

    With a `session` name a persistent broker keeps messages for it while it is away.
    """

    def __init__(self, url, subscription="catchsort/#", *, session=None, **settings):
        self.messages = []
        self.subscribed = threading.Event()
        self.client = make_client(BrokerSettings(url=url, protocol="3.1.1", **settings), session or "")
        self.client._clean_session = session is None
        self.client.reconnect_delay_set(0.1, 0.2)
        self.client.on_connect = lambda client, *_: client.subscribe(subscription, qos=1)
        self.client.on_subscribe = lambda *_: self.subscribed.set()
        self.client.on_disconnect = lambda *_: self.subscribed.clear()
        self.client.on_message = lambda _client, _data, message: self.messages.append(message)

    def payloads(self, name):
        """The JSON payloads so far of topics whose last level is `name`."""
        messages = list(self.messages)
        return [json.loads(m.payload) for m in messages if m.topic.endswith(f"/{name}") and m.payload]

    def __enter__(self):
        self.client.loop_start()
        wait_for(self.subscribed.is_set, what="the subscription")
        return self

    def __exit__(self, *exception):
        self.client.disconnect()
        self.client.loop_stop()
