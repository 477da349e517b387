"""The pairing codes that this dashboard holds, kept apart from the data so that a backup can omit them."""

import threading
from pathlib import Path

from pydantic import BaseModel, ValidationError

from catchsort.core.disk.files import write_whole
from catchsort.core.disk.versions import refuse_newer
from catchsort.core.errors import SettingsError
from catchsort.protocol.pairing import stored_key

FORMAT = 1


class Stored(BaseModel):
    v: int = FORMAT
    keys: dict[str, str] = {}


class Pairings:
    def __init__(self, state: Path) -> None:
        self._state = state
        self._file = state / "pairings.json"
        self._lock = threading.Lock()
        try:
            stored = Stored.model_validate_json(self._file.read_bytes())
            refuse_newer(self._file, stored.v, FORMAT)
            self._keys = stored.keys
        except FileNotFoundError:
            self._keys = {}
        except ValidationError:
            raise SettingsError(f"{self._file} is damaged: remove it to pair again") from None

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
