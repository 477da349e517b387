"""Runs the dashboard: the feed from the broker and the web server, each on threads of its own."""

import contextlib
import logging
import socket
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from waitress import wasyncore
from waitress.server import create_server

from catchsort.core.errors import CatchsortError, SettingsError
from catchsort.dashboard.services import Services
from catchsort.dashboard.web.app import create_app
from catchsort.dashboard.web.guard import Access, is_loopback
from catchsort.protocol.commands import MAX_MODEL_BYTES
from catchsort.settings import BrokerSettings

THREADS = 12
"""A request that waits for a station holds one."""
SHORTEST_PASSWORD = 8


class Dashboard:
    """`with Dashboard(broker, state=folder) as page` serves `page.url` until the block ends."""

    def __init__(
        self,
        broker: BrokerSettings,
        *,
        state: Path,
        host: str = "127.0.0.1",
        port: int = 0,
        password: str | None = None,
        names: Sequence[str] = (),
    ) -> None:
        if password is None and not is_loopback(host):
            raise SettingsError(f"serving on {host} needs a password: give --password-file")
        if password is not None and len(password) < SHORTEST_PASSWORD:
            raise SettingsError(f"the dashboard's password needs at least {SHORTEST_PASSWORD} characters")
        self._broker, self._state, self._address = broker, state, (host, port)
        self._password, self._names = password, [*names, host]
        self._stop = threading.Event()

    def __enter__(self) -> "Dashboard":
        with contextlib.ExitStack() as stack:
            stack.enter_context(_sole_use(self._state))
            listener = stack.enter_context(_listen(*self._address))
            host, port = listener.getsockname()[:2]
            host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
            self.url = f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
            self.services = Services(self._broker, self._state)
            app = create_app(self.services, Access(self._state, self._password, self._names), port)
            for part in (self.services.commander.link, self.services.feed):
                part.start()
                stack.callback(part.stop)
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


@contextlib.contextmanager
def _sole_use(state: Path) -> Iterator[None]:
    """SQLite's lock works on every system that the dashboard runs on, and ends with the process."""
    state.mkdir(parents=True, exist_ok=True, mode=0o700)
    with contextlib.ExitStack() as stack:
        try:
            lock = sqlite3.connect(state / "dashboard.lock", timeout=0, check_same_thread=False)
            stack.callback(lock.close)
            lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.Error as error:
            cause = "another dashboard is using it" if "locked" in str(error) else error
            raise CatchsortError(f"{state}: cannot use this as the state folder: {cause}") from None
        yield
