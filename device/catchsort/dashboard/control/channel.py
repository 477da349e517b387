"""Commands to one station: each runs once, in time or not at all, and its outcome is told truly."""

import base64
import contextlib
import hashlib
import math
import queue
import time
import uuid
from collections.abc import Callable
from typing import IO, NamedTuple

from catchsort.core.errors import CatchsortError, ModelError
from catchsort.protocol import commands
from catchsort.protocol.commands import Action, Command, InstallModel, Ping, Reply, RollBack
from catchsort.protocol.signing import Envelope, seal

MODEL_CHECK_S = 900
"""A Jetson builds a TensorRT engine for a new model, which takes minutes."""
FORGERY_WAIT_S = 1.5
"""A reply that fails the signature could be a forgery, so the true one gets this long to follow."""
REPLY_S = 2.0
"""For the answer to a command that began at its last moment."""
WATCH_EVERY_S = 0.2
TRIES = 4
HARMLESS = ("ping", "snapshot", "model_chunk")

Replies = queue.SimpleQueue[tuple[Envelope, Reply]]
Post = Callable[[str, str, str], contextlib.AbstractContextManager[Replies]]
"""Takes the station, the command's id and its envelope. Replies arrive while the block lasts."""


class CommandError(CatchsortError):
    """A station refused a command, or did not answer."""


class WrongCode(CommandError):
    """The station has another pairing code."""


class NoAnswer(CommandError):
    """The message says whether the command may have run."""


class NeedsConfirming(CommandError):
    """The station asks before it does this."""


class Ticket(NamedTuple):
    text: str | None = None
    received: float = -math.inf
    """On this machine's monotonic clock. The station issued it no later."""


def read_model(file: IO[bytes]) -> bytes:
    model = file.read(commands.MAX_MODEL_BYTES + 1)
    if not 0 < len(model) <= commands.MAX_MODEL_BYTES:
        raise ModelError(
            f"That file is empty, or above the {commands.MAX_MODEL_BYTES >> 20} MB that can be sent."
        )
    return model


class Channel:
    """`watch` is called while a harmless command waits for its answer, and may raise to give it up."""

    def __init__(
        self, station: str, key: str, post: Post, tickets: dict[str, Ticket], watch: Callable[[], None]
    ) -> None:
        self._station, self._key = station, key
        self._post, self._tickets, self._watch = post, tickets, watch

    def send(self, action: Action, asked_at: float | None = None) -> Reply:
        """The station's reply once it is done. Anything else raises a CommandError.

        The command's lifetime counts from `asked_at` on the monotonic clock, or from now.
        """
        lifetime, command_id = commands.lifetime_s(action), uuid.uuid4().hex
        deadline = (time.monotonic() if asked_at is None else asked_at) + lifetime
        for _ in range(TRIES):
            if time.monotonic() >= deadline:
                break
            ticket = self._tickets.get(self._station, Ticket())
            fresh = time.monotonic() - ticket.received < lifetime
            command = Command(
                station=self._station,
                id=command_id,
                ticket=ticket.text if fresh else None,
                within_s=deadline - ticket.received if fresh else None,
                action=action,
            )
            checking = fresh and _only_checks(action)
            reply = self._ask_patiently(command) if checking else self._ask(command, deadline + REPLY_S)
            self._tickets[self._station] = Ticket(reply.ticket, time.monotonic())
            if reply.outcome in ("done", "ready"):
                return reply
            if reply.outcome != "stale":
                raise (NeedsConfirming if reply.outcome == "confirm" else CommandError)(reply.message)
        raise CommandError(f"That took too long to reach {self._station}, so nothing was done. Try again.")

    def upload(self, model: bytes, progress: Callable[[int], object]) -> str:
        """Send a model file, from where an earlier try stopped. Returns its hash."""
        self.send(Ping())  # fails in seconds if the station is gone
        sha256, held, stalls = hashlib.sha256(model).hexdigest(), 0, 0
        while held < len(model):
            data = base64.b64encode(model[held : held + commands.CHUNK_BYTES]).decode()
            chunk = commands.SendChunk(sha256=sha256, size=len(model), offset=held, data=data)
            before, held = held, self.send(chunk).received or 0
            stalls += held <= before
            if stalls >= TRIES:
                raise CommandError(f"Someone else is sending a model to {self._station}. Try again later.")
            progress(held)
        return sha256

    def change_model(
        self, request: InstallModel | RollBack, last_call: Callable[[], None] = lambda: None
    ) -> Reply:
        """The slow check changes nothing, so one that is given up cannot end in a switch later.

        `last_call` comes just before the switch, and may raise to prevent it.
        """
        self.send(Ping())
        reply = self.send(request.model_copy(update={"check_only": True}))
        if reply.outcome == "ready":  # a station of version 0.1 has switched already
            last_call()
            reply = self.send(request)
        return reply

    def _ask_patiently(self, command: Command) -> Reply:
        """Repeats the same command, which runs once, to recover a lost reply or learn of a restart."""
        deadline = time.monotonic() + MODEL_CHECK_S
        while True:
            try:
                return self._ask(command, time.monotonic() + commands.lifetime_s(command.action))
            except NoAnswer:
                if time.monotonic() > deadline:
                    raise

    def _ask(self, command: Command, deadline: float) -> Reply:
        action, wrong_code = command.action, False
        harmless = command.ticket is None or action.do in HARMLESS or _only_checks(action)
        with self._post(self._station, command.id, seal(self._key, command)) as replies:
            while (left := deadline - time.monotonic()) > 0:
                if harmless:
                    self._watch()
                try:
                    envelope, reply = replies.get(timeout=min(left, WATCH_EVERY_S))
                except queue.Empty:
                    continue
                if envelope.is_signed(self._key, "reply"):
                    if reply.station == self._station and reply.outcome != "unauthenticated":
                        return reply
                elif reply.outcome == "unauthenticated" and not wrong_code:
                    deadline, wrong_code = min(deadline, time.monotonic() + FORGERY_WAIT_S), True
        if wrong_code:
            raise WrongCode(f"That is not the pairing code of {self._station}.")
        if harmless:
            raise NoAnswer(f"No answer from {self._station}. Check that it is running and connected.")
        raise NoAnswer(f"No answer from {self._station}. This may have happened: look before you try again.")


def _only_checks(action: Action) -> bool:
    return isinstance(action, commands.ChangeModel) and action.check_only
