"""Checks that a command is authentic and new, and carries it out."""

import logging
import time
from collections import OrderedDict
from collections.abc import Callable
from typing import Any

from pydantic import ValidationError

from catchsort.core.errors import CatchsortError
from catchsort.protocol import commands
from catchsort.protocol.commands import Action, Command, Outcome, Reply, Snapshot
from catchsort.protocol.signing import Envelope
from catchsort.station.remote.controls import Controls
from catchsort.station.remote.registry import DropsTask, ModelRegistry
from catchsort.station.remote.tickets import Tickets
from catchsort.station.remote.upload import receive_chunk

log = logging.getLogger(__name__)

REMEMBERED = 256
SNAPSHOT_INTERVAL_S = 0.5


class Actions:
    def __init__(
        self,
        station: str,
        controls: Controls,
        registry: ModelRegistry,
        *,
        key: str,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._station = station
        self._controls = controls
        self._registry = registry
        self._key = key
        self._clock = clock
        self._tickets = Tickets(clock)
        self._done: OrderedDict[str, tuple[float, Reply]] = OrderedDict()
        self._last_snapshot = -SNAPSHOT_INTERVAL_S

    def answer(self, payload: bytes) -> Reply | None:
        """The reply to a message on the `command` topic; None if it is no command for this station."""
        try:
            envelope = Envelope.model_validate_json(payload)
            command = Command.model_validate_json(envelope.body)
        except ValidationError:
            return None
        if command.station != self._station:
            return None
        if not envelope.is_signed(self._key, "command"):
            return Reply(station=self._station, id=command.id, outcome="unauthenticated")
        if command.id in self._done:
            return self._done[command.id][1]
        lifetime = commands.lifetime_s(command.action)
        if command.within_s is not None:
            lifetime = min(lifetime, command.within_s)
        if not self._tickets.is_fresh(command.ticket, lifetime):
            return self._reply(command, "stale")
        reply = self._run(command)
        self._remember(reply)
        return reply

    def _remember(self, reply: Reply) -> None:
        """A command is forgotten only once its ticket has expired, so a copy of it never runs."""
        now = self._clock()
        self._done[reply.id] = now, reply.model_copy(update={"snapshot": None})
        while len(self._done) > REMEMBERED:
            if self._tickets.may_live(next(iter(self._done.values()))[0]):
                break
            self._done.popitem(last=False)

    def _run(self, command: Command) -> Reply:
        try:
            fields = self._carry_out(command.action)
            checked = isinstance(command.action, commands.ChangeModel) and command.action.check_only
            return self._reply(command, "ready" if checked else "done", **fields)
        except DropsTask as question:
            return self._reply(command, "confirm", message=str(question))
        except (CatchsortError, OSError) as error:
            return self._reply(command, "refused", message=str(error))
        except Exception as error:
            log.exception("The command %s failed", command.action.do)
            return self._reply(command, "refused", message=f"The station could not do that: {error}")

    def _reply(self, command: Command, outcome: Outcome, **fields: Any) -> Reply:
        return Reply(
            station=self._station, id=command.id, outcome=outcome, ticket=self._tickets.issue(), **fields
        )

    def _carry_out(self, action: Action) -> dict[str, Any]:
        """The reply's further fields."""
        controls, registry = self._controls, self._registry
        match action:
            case commands.SetLot():
                controls.set_lot(action.lot)
            case commands.ApplySetup():
                controls.apply_setup(action.setup, action.only, action.picture)
            case commands.FireGate():
                controls.test_gate(action.lane, action.section)
            case commands.TakeSnapshot():
                return {"snapshot": self._snapshot(), "setup": controls.setup()}
            case commands.SendChunk():
                return {"received": receive_chunk(registry.folder, action)}
            case commands.InstallModel() | commands.RollBack():
                registry.change(action, controls.switch_judge)
            case commands.KeepModel():
                registry.keep()
                controls.changed()
        return {"models": registry.models(), "setup": controls.setup(), "gate": controls.sections()}

    def _snapshot(self) -> Snapshot:
        time.sleep(max(0, self._last_snapshot + SNAPSHOT_INTERVAL_S - self._clock()))
        self._last_snapshot = self._clock()
        return self._controls.view()
