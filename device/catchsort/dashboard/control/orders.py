"""What operators ask of stations. Slow model changes run in the background, and pages show their progress."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from catchsort.core.errors import CatchsortError
from catchsort.dashboard.control.commander import (
    Commander,
    CommandError,
    NeedsConfirming,
    NoAnswer,
    WrongCode,
)
from catchsort.dashboard.control.pairings import Pairings
from catchsort.dashboard.fleet import Fleet, Station
from catchsort.protocol.commands import Action, InstallModel, Models, Ping, Reply, RollBack

log = logging.getLogger(__name__)


@dataclass
class ModelChange:
    state: Literal["busy", "confirm", "done", "failed"]
    message: str
    progress: float | None = None
    request: InstallModel | None = None
    """What confirming would send."""


class Orders:
    def __init__(self, commander: Commander, fleet: Fleet, pairings: Pairings) -> None:
        self._commander = commander
        self._fleet = fleet
        self._pairings = pairings
        self._lock = threading.Lock()
        self._asked: dict[str, object] = {}
        self.models: dict[str, Models] = {}
        """As of each station's latest reply."""
        self.changes: dict[str, ModelChange] = {}

    def is_paired(self, station: Station) -> bool:
        return self._pairings.key(station.name) is not None

    def pair(self, station: Station, key: str) -> None:
        self._send(station, key, Ping())
        self._pairings.save(station.name, key)

    def send(self, station: Station, action: Action) -> Reply:
        try:
            return self._send(station, self._key(station), action)
        except WrongCode:
            raise WrongCode(f"{station.name} has a new pairing code. Enter it under Set-up.") from None

    def catch_up(self, station: Station) -> None:
        """Once for each model a station reports, ask what it holds; a station in this folder pairs so too."""
        status = station.status
        if status is None or not self._fleet.condition(station).up or not self._commander.link.up.is_set():
            return
        key = self._pairings.key(station.name) or self._pairings.local_key()
        gist = key, status.stream, status.health_model, status.sex_model
        if key is not None and self._asked.get(station.name) != gist:
            self._asked[station.name] = gist

            def ask() -> None:
                try:
                    self._send(station, key, Ping()) if self.is_paired(station) else self.pair(station, key)
                except (CommandError, OSError) as error:
                    if isinstance(error, NoAnswer) and self.is_paired(station):
                        self._asked.pop(station.name, None)

            threading.Thread(target=ask, daemon=True).start()

    def install(self, station: Station, name: str, model: bytes) -> None:
        def job(change: ModelChange) -> str:
            def progress(held: int) -> None:
                change.progress = held / len(model)

            sha256 = self._commander.upload(station.name, self._key(station), model, progress)
            return self._switch(station, change, InstallModel(sha256=sha256, name=name[:200]))

        self._start(station, f"Sending {name}", job)

    def confirm(self, station: Station) -> None:
        pending = self.changes.get(station.name)
        if pending is None or pending.state != "confirm" or pending.request is None:
            raise CommandError("There is nothing to confirm.")
        request = pending.request.model_copy(update={"drop_tasks": True})
        self._start(station, "Checking", lambda change: self._switch(station, change, request))

    def dismiss(self, station: Station) -> None:
        with self._lock:
            if station.name in self.changes and self.changes[station.name].state != "busy":
                del self.changes[station.name]

    def roll_back(self, station: Station) -> None:
        def job(_: ModelChange) -> str:
            self.send(station, Ping())  # fails in seconds if the station is gone
            self.send(station, RollBack())
            return "Rolled back."

        self._start(station, "Rolling back", job)

    def _switch(self, station: Station, change: ModelChange, request: InstallModel) -> str:
        change.message, change.progress = f"The station is checking {request.name}", None
        change.request = request
        self.send(station, request)
        return f"{request.name} passed its checks and is in use."

    def _start(self, station: Station, message: str, job: Callable[[ModelChange], str]) -> None:
        self._key(station)
        self._require_up(station)
        change = ModelChange("busy", message)
        with self._lock:
            if station.name in self.changes and self.changes[station.name].state == "busy":
                raise CommandError("Another model change is under way on this station.")
            self.changes[station.name] = change

        def run() -> None:
            try:
                change.message, change.state = job(change), "done"
            except NeedsConfirming as question:
                change.message, change.state = str(question), "confirm"
            except Exception as error:
                if not isinstance(error, CatchsortError):
                    log.exception("A model change failed")
                change.message, change.state = str(error), "failed"

        threading.Thread(target=run, name="model change", daemon=True).start()

    def _send(self, station: Station, key: str, action: Action) -> Reply:
        self._require_up(station)
        reply = self._commander.send(station.name, key, action)
        if reply.models is not None:
            self.models[station.name] = reply.models
        return reply

    def _key(self, station: Station) -> str:
        key = self._pairings.key(station.name)
        if key is None:
            raise CommandError(f"{station.name} is not paired yet. Enter its code under Set-up.")
        return key

    def _require_up(self, station: Station) -> None:
        condition = self._fleet.condition(station)
        if condition.state == "offline":
            raise CommandError(f"{station.name} is offline: {condition.reason}.")
