"""The pairing codes that this dashboard holds, kept apart from the data so that a backup can omit them."""

import threading
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from catchsort.core.errors import SettingsError
from catchsort.core.files import write_whole
from catchsort.protocol.pairing import stored_key


class Stored(BaseModel):
    v: Literal[1] = 1
    keys: dict[str, str] = {}


class Pairings:
    def __init__(self, state: Path) -> None:
        self._state = state
        self._file = state / "pairings.json"
        self._lock = threading.Lock()
        try:
            self._keys = Stored.model_validate_json(self._file.read_bytes()).keys
        except FileNotFoundError:
            self._keys = {}
        except ValidationError:
            raise SettingsError(
                f"{self._file} is damaged or from a newer Catchsort: remove it to pair again"
            ) from None

    def key(self, station: str) -> str | None:
        return self._keys.get(station)

    def local_key(self) -> str | None:
        """The code of a station that shares this state folder, and so needs no typing."""
        try:
            return stored_key(self._state)
        except OSError:
            return None

    def save(self, station: str, key: str) -> None:
        with self._lock:
            keys = self._keys | {station: key}
            write_whole(self._file, Stored(keys=keys).model_dump_json(indent=2))
            self._keys = keys
