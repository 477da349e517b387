"""Model changes under way or just ended, one for each station. They run in the background."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from catchsort.core.errors import CatchsortError
from catchsort.dashboard.control.channel import CommandError, NeedsConfirming
from catchsort.protocol.commands import InstallModel, RollBack

log = logging.getLogger(__name__)


@dataclass
class ModelChange:
    message: str
    state: Literal["busy", "switching", "confirm", "done", "failed", "cancelled"] = "busy"
    progress: float | None = None
    request: InstallModel | RollBack | None = None
    """What confirming would send."""
    result: tuple[str, ...] | None = None
    """The ids of the models in use once it was done."""

    @property
    def running(self) -> bool:
        return self.state in ("busy", "switching")

    def require_wanted(self) -> None:
        if self.state == "cancelled":
            raise CommandError("Cancelled.")


class ModelChanges:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._changes: dict[str, ModelChange] = {}

    def get(self, station: str) -> ModelChange | None:
        return self._changes.get(station)

    def start(self, station: str, message: str, job: Callable[[ModelChange], str]) -> None:
        """`job` returns what to tell the operator."""
        change = ModelChange(message)
        with self._lock:
            if (other := self.get(station)) and other.running:
                raise CommandError("Another model change is under way on this station.")
            self._changes[station] = change
        threading.Thread(target=self._run, args=(change, job), name="model change", daemon=True).start()

    def begin_switch(self, change: ModelChange) -> None:
        """From here on the change cannot be cancelled."""
        with self._lock:
            change.require_wanted()
            change.state = "switching"

    def cancel(self, station: str) -> None:
        with self._lock:
            change = self.get(station)
            if change is None or change.state in ("failed", "cancelled"):
                return
            if change.state in ("switching", "done"):
                raise CommandError("It is too late to cancel. Roll back, if you want the earlier model.")
            change.state, change.message = "cancelled", "Cancelled. The station keeps the model that it had."

    def dismiss(self, station: str) -> None:
        with self._lock:
            if (change := self.get(station)) and not change.running:
                del self._changes[station]

    def _run(self, change: ModelChange, job: Callable[[ModelChange], str]) -> None:
        state: Literal["done", "confirm", "failed"]
        try:
            message, state = job(change), "done"
        except NeedsConfirming as question:
            message, state = str(question), "confirm"
        except Exception as error:
            if not isinstance(error, CatchsortError):
                log.exception("A model change failed")
            message, state = str(error), "failed"
        with self._lock:
            if change.running or state == "done":
                change.message, change.state = message, state
