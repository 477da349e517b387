"""What operators set from the dashboard, kept across restarts."""

import json
import logging
import threading

from pydantic import BaseModel

from catchsort.core.errors import StateError
from catchsort.core.files import write_whole
from catchsort.protocol.commands import Setup
from catchsort.settings import Settings

log = logging.getLogger(__name__)

FORMAT = 1


class Choices(BaseModel):
    v: int = FORMAT
    lot: str | None = None
    setup: Setup = Setup()
    configured: Setup = Setup()
    """What the settings said when `setup` was chosen. A setting that has changed since then wins."""


class SavedChoices:
    def __init__(self, settings: Settings) -> None:
        self._path = settings.state / "station.json"
        self._lock = threading.Lock()
        self.fault: str | None = None
        stored = self._read()
        configured = Setup(**settings.belt.model_dump(exclude={"views"}))
        changed = {name: value for name, value in configured if value != getattr(stored.configured, name)}
        setup = stored.setup.model_copy(update=changed)
        self._choices = Choices(lot=stored.lot, setup=setup, configured=configured)

    @property
    def lot(self) -> str | None:
        return self._choices.lot

    @property
    def setup(self) -> Setup:
        return self._choices.setup

    def change(self, **choices: Setup | str | None) -> None:
        """Nothing changes unless it is on the disk."""
        with self._lock:
            new = self._choices.model_copy(update=choices)
            try:
                write_whole(self._path, new.model_dump_json())
            except OSError as error:
                raise StateError(f"The station cannot save this: {error.strerror}.") from error
            self._choices, self.fault = new, None

    def _read(self) -> Choices:
        try:
            values = json.loads(self._path.read_bytes())
            if values["v"] > FORMAT:
                raise StateError(f"{self._path} was written by a newer Catchsort: upgrade this station")
            return Choices.model_validate(values)
        except FileNotFoundError:
            return Choices()
        except (OSError, ValueError, KeyError, TypeError):
            self.fault = f"{self._path.name} is damaged: set the lot, region and scale again"
            return Choices()
