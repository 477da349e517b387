"""Runs the dashboard: the feed from the broker and the web server, each on threads of its own."""

import contextlib
import logging
import socket
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from waitress import wasyncore
from waitress.server import create_server

from catchsort.core.disk.lock import sole_use
from catchsort.core.errors import SettingsError
from catchsort.dashboard.services import Services
from catchsort.dashboard.web.app import create_app
from catchsort.dashboard.web.guard import Access, is_loopback
from catchsort.protocol.commands import MAX_MODEL_BYTES
from catchsort.settings import BrokerSettings

THREADS = 12
"""A request that waits for a station holds one."""


class Dashboard:
    """`with Dashboard(broker, state=folder) as page` serves `page.url` until the block ends."""

    def __init__(
        self,
        broker: BrokerSettings,
        *,
        state: Path,
        host: str = "127.0.0.1",
        port: int = 0,
        password_file: Path | None = None,
        names: Sequence[str] = (),
        gpsd: str | None = None,
    ) -> None:
        if password_file is None and not is_loopback(host):
            raise SettingsError(f"serving on {host} needs a password: give --password-file")
        self._broker, self._state, self._address = broker, state, (host, port)
        self._password_file, self._names, self._gpsd = password_file, [*names, host], gpsd
        self._stop = threading.Event()

    def __enter__(self) -> "Dashboard":
        with contextlib.ExitStack() as stack:
            stack.enter_context(sole_use(self._state, "dashboard", mode=0o700))
            listener = stack.enter_context(_listen(*self._address))
            host, port = listener.getsockname()[:2]
            host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
            self.url = f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
            access = Access(self._state, self._password_file, self._names)
            self.services = Services(self._broker, self._state, self._gpsd)
            app = create_app(self.services, access, port)
            stack.enter_context(self.services.running())
            self._thread = threading.Thread(target=self._serve, args=(app, listener), name="web", daemon=True)
            self._thread.start()
            stack.callback(self._thread.join)
            stack.callback(self._stop.set)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def pair(self, station: str, key: str) -> None:
        self.services.pairings.save(station, key)

    @property
    def progress(self) -> int | None:
        """Rises while the feed works; None once the web server has died."""
        return self.services.feed.batches if self._thread.is_alive() else None

    def _serve(self, app: Any, listener: socket.socket) -> None:
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        channels: dict[int, Any] = {}
        server = create_server(
            app,
            map=channels,
            sockets=[listener],
            threads=THREADS,
            connection_limit=400,
            channel_timeout=30,
            max_request_body_size=MAX_MODEL_BYTES + 2**20,
            ident="catchsort",
        )
        while not self._stop.is_set():
            wasyncore.loop(timeout=0.2, map=channels, count=1)
        server.task_dispatcher.shutdown(timeout=1)
        wasyncore.close_all(channels)


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (while")[0]
        raise SettingsError(f"cannot serve on {host}, port {port}: {cause}; try another --port") from None
