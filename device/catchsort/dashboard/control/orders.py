"""What operators ask of stations, and what the stations last said of their models."""

import contextlib
import math
import threading
import time
from collections.abc import Callable

from catchsort.dashboard.control.changes import ModelChange, ModelChanges
from catchsort.dashboard.control.channel import Channel, CommandError, WrongCode
from catchsort.dashboard.control.commander import Commander
from catchsort.dashboard.control.pairings import Pairings
from catchsort.dashboard.fleet import Fleet, Station
from catchsort.protocol.commands import Action, InstallModel, Models, Ping, Reply, RollBack, Setup

REFRESH_S = 3.0


class Orders:
    def __init__(self, commander: Commander, fleet: Fleet, pairings: Pairings) -> None:
        self._commander = commander
        self._fleet = fleet
        self._pairings = pairings
        self._asked: dict[str, object] = {}
        self._refreshed: dict[str, float] = {}
        self._changes = ModelChanges()
        self.models: dict[str, Models] = {}
        self.setups: dict[str, Setup] = {}
        """Both as of each station's latest reply."""

    def is_paired(self, station: Station) -> bool:
        return self._pairings.key(station.name) is not None

    def pair(self, station: Station, key: str) -> None:
        self._require_up(station)
        self._note(station, self._commander.channel(station.name, key).send(Ping()))
        self._pairings.save(station.name, key)

    def send(self, station: Station, action: Action, asked_at: float | None = None) -> Reply:
        """`asked_at` is the moment of the operator's tap, on the monotonic clock."""
        try:
            return self._note(station, self._channel(station).send(action, asked_at))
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
                    self.send(station, Ping()) if self.is_paired(station) else self.pair(station, key)
                except CommandError as error:
                    if self.is_paired(station) and not isinstance(error, WrongCode):
                        self._asked.pop(station.name, None)

            _in_background(ask)

    def refresh(self, station: Station) -> None:
        """For a page that shows the models, since others can change them too."""
        change, last = self._changes.get(station.name), self._refreshed.get(station.name, -math.inf)
        if time.monotonic() - last < REFRESH_S or (change and change.running):
            return
        self._refreshed[station.name] = math.inf

        def ask() -> None:
            try:
                self.send(station, Ping())
            finally:
                self._refreshed[station.name] = time.monotonic()

        _in_background(ask)

    def change(self, station: Station) -> ModelChange | None:
        """The change under way, or the last one's outcome for as long as that is true."""
        change, held = self._changes.get(station.name), self.models.get(station.name)
        if change and change.state == "done" and held and held.ids != change.result:
            self._changes.dismiss(station.name)
            return None
        return change

    def install(self, station: Station, name: str, model: bytes) -> None:
        def job(change: ModelChange) -> str:
            def progress(held: int) -> None:
                change.progress = held / len(model)

            sha256 = self._channel(station, change).upload(model, progress)
            return self._switch(station, change, InstallModel(sha256=sha256, name=name[:200]))

        self._channel(station)
        self._changes.start(station.name, f"Sending {name}", job)

    def roll_back(self, station: Station, to: tuple[str, ...] | None, asked_at: float) -> None:
        self._start_switch(station, RollBack(to=to), asked_at)

    def confirm(self, station: Station, asked_at: float) -> None:
        pending = self._changes.get(station.name)
        if pending is None or pending.state != "confirm" or pending.request is None:
            raise CommandError("There is nothing to confirm.")
        self._start_switch(station, pending.request.model_copy(update={"drop_tasks": True}), asked_at)

    def cancel(self, station: Station) -> None:
        self._changes.cancel(station.name)

    def dismiss(self, station: Station) -> None:
        self._changes.dismiss(station.name)

    def _start_switch(self, station: Station, request: InstallModel | RollBack, asked_at: float) -> None:
        self.send(station, Ping(), asked_at)  # refuses a tap that came late
        self._changes.start(station.name, "Checking", lambda change: self._switch(station, change, request))

    def _switch(self, station: Station, change: ModelChange, request: InstallModel | RollBack) -> str:
        name = request.name if isinstance(request, InstallModel) else "the earlier model"
        change.require_wanted()
        change.message, change.progress, change.request = f"The station is checking {name}", None, request
        reply = self._channel(station, change).change_model(
            request, lambda: self._changes.begin_switch(change)
        )
        self._note(station, reply)
        change.result = reply.models.ids if reply.models else None
        return (
            f"{name} passed its checks and is in use."
            if isinstance(request, InstallModel)
            else "Rolled back."
        )

    def _channel(self, station: Station, change: ModelChange | None = None) -> Channel:
        """It gives up when the station or the broker is lost, or when `change` is cancelled."""
        key = self._pairings.key(station.name)
        if key is None:
            raise CommandError(f"{station.name} is not paired yet. Enter its code under Set-up.")
        connection = self._commander.link.connections

        def watch() -> None:
            if change is not None:
                change.require_wanted()
            self._require_up(station)
            if self._commander.link.connections != connection or not self._commander.link.up.is_set():
                raise CommandError("The dashboard has no link to the broker. Nothing was changed.")

        watch()
        return self._commander.channel(station.name, key, watch)

    def _note(self, station: Station, reply: Reply) -> Reply:
        if reply.models is not None:
            self.models[station.name] = reply.models
        if reply.setup is not None:
            self.setups[station.name] = reply.setup
        return reply

    def _require_up(self, station: Station) -> None:
        condition = self._fleet.condition(station)
        if condition.state == "offline":
            raise CommandError(f"{station.name} is offline: {condition.reason}. Nothing was changed.")


def _in_background(ask: Callable[[], None]) -> None:
    """Nobody waits for the answer, and the station's state already shows why none came."""

    def run() -> None:
        with contextlib.suppress(CommandError, OSError):
            ask()

    threading.Thread(target=run, name="asking", daemon=True).start()
