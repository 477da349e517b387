"""The dashboard's password, and the browsers that are logged in with it."""

import contextlib
import hmac
import logging
import secrets
import threading
import time
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from catchsort.core.disk.files import write_whole
from catchsort.core.errors import SettingsError
from catchsort.protocol.mqtt import read_secret

log = logging.getLogger(__name__)

SHORTEST_PASSWORD = 8
LIFETIME_S = 90 * 86400
MOST_LOGINS = 1000
_STORED = TypeAdapter(dict[str, float])


class Logins:
    """A login is a random ticket in the browser's cookie. The disk has only its hash with the password."""

    def __init__(self, state: Path, password_file: Path) -> None:
        self._password_file = password_file
        self._file = state / "logins.json"
        self._lock = threading.RLock()
        self._began: dict[str, float] = {}
        with contextlib.suppress(FileNotFoundError, ValidationError):
            self._began = _STORED.validate_json(self._file.read_bytes())
        self._last_password = self._read_password()

    def is_password(self, guess: str) -> bool:
        return hmac.compare_digest(guess.encode(), self._password().encode())

    def begin(self) -> str:
        ticket = secrets.token_urlsafe()
        with self._lock:
            key = self._key(ticket)
            self._save(dict([*self._began.items(), (key, time.time())][-MOST_LOGINS:]))
        return ticket

    def holds(self, ticket: str) -> bool:
        key = self._key(ticket)
        return key in self._began and time.time() - self._began[key] < LIFETIME_S

    def end(self, ticket: str) -> None:
        with self._lock:
            ended = self._key(ticket)
            self._save({key: began for key, began in self._began.items() if key != ended})

    def _key(self, ticket: str) -> str:
        return hmac.new(ticket.encode(), self._password().encode(), "sha256").hexdigest()

    def _password(self) -> str:
        """Read at every use, so that a new one logs everyone out at once."""
        with self._lock:
            password = self._read_password()
            if password != self._last_password:
                self._last_password = password
                self._save({})
            return password

    def _read_password(self) -> str:
        password = read_secret(self._password_file)
        if len(password) < SHORTEST_PASSWORD:
            raise SettingsError(f"the dashboard's password needs at least {SHORTEST_PASSWORD} characters")
        return password

    def _save(self, began: dict[str, float]) -> None:
        """A full disk must keep nobody in, nor out."""
        self._began = began
        try:
            write_whole(self._file, _STORED.dump_json(began).decode())
        except OSError as error:
            log.error("Cannot save the logins, so a restart ends them all: %s", error)
            with contextlib.suppress(OSError):
                self._file.unlink()
