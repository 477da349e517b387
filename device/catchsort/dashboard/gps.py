"""Follows the boat's position from gpsd."""

import contextlib
import socket
import time
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

from pydantic import BaseModel, Field, ValidationError

from catchsort.core.errors import SettingsError
from catchsort.core.system.worker import Worker

PORT = 2947
FRESH_S = 30
RETRY_S = 5
LONGEST_LINE = 2**16


class Position(NamedTuple):
    latitude: float
    longitude: float


class Fix(BaseModel):
    """gpsd's time-position-velocity report, when the receiver has a fix."""

    kind: Literal["TPV"] = Field(alias="class")
    mode: int = Field(ge=2)
    lat: float = Field(ge=-90, le=90)
    lon: float = Field(ge=-180, le=180)


class Gps(Worker):
    def __init__(self, address: str) -> None:
        super().__init__("gps")
        try:
            parts = urlsplit(f"//{address}")
            self._address = (parts.hostname or "").encode("idna").decode(), parts.port or PORT
        except ValueError:
            self._address = "", PORT
        if not self._address[0]:
            raise SettingsError(f"--gpsd takes HOST or HOST:PORT, such as localhost, not {address!r}")
        self._latest: tuple[float, Position] | None = None
        self._link: socket.socket | None = None

    @property
    def position(self) -> Position | None:
        """None without a recent fix: an old one would put a haul in the wrong place."""
        latest = self._latest
        return latest[1] if latest and time.monotonic() - latest[0] < FRESH_S else None

    def step(self) -> float:
        with (
            contextlib.suppress(OSError),
            socket.create_connection(self._address, FRESH_S) as self._link,
            self._link.makefile("rb") as lines,
        ):
            self._link.sendall(b'?WATCH={"enable":true,"json":true};\n')
            while not self._stopping.is_set() and (line := lines.readline(LONGEST_LINE)):
                with contextlib.suppress(ValidationError):
                    fix = Fix.model_validate_json(line)
                    self._latest = time.monotonic(), Position(round(fix.lat, 5), round(fix.lon, 5))
        return RETRY_S

    def stop(self, timeout: float = 1) -> None:
        self._stopping.set()
        if self._link is not None:
            with contextlib.suppress(OSError):
                self._link.shutdown(socket.SHUT_RDWR)
        super().stop(timeout)
