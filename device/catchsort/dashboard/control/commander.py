"""Sends signed commands to stations and waits for their signed replies."""

import base64
import contextlib
import hashlib
import queue
import time
import uuid
from collections.abc import Callable
from typing import IO

from paho.mqtt.client import MQTTMessage

from catchsort.core.errors import CatchsortError, ModelError
from catchsort.dashboard.link import Link
from catchsort.protocol import commands
from catchsort.protocol.commands import Action, Command, Reply
from catchsort.protocol.signing import Envelope, seal
from catchsort.protocol.topics import every_station, topic
from catchsort.settings import BrokerSettings

MODEL_CHECK_S = 900
"""A Jetson builds a TensorRT engine for a new model, which takes minutes."""
FORGERY_WAIT_S = 1.5
"""A reply that fails the signature could be a forgery, so the true one gets this long to follow."""
TRIES = 4


class CommandError(CatchsortError):
    """A station refused a command, or did not answer."""


class WrongCode(CommandError):
    """The station has another pairing code."""


class NoAnswer(CommandError):
    """The command may or may not have run."""


class NeedsConfirming(CommandError):
    """The station asks before it does this."""


def read_model(file: IO[bytes]) -> bytes:
    model = file.read(commands.MAX_MODEL_BYTES + 1)
    if not 0 < len(model) <= commands.MAX_MODEL_BYTES:
        raise ModelError(
            f"That file is empty, or above the {commands.MAX_MODEL_BYTES >> 20} MB that can be sent."
        )
    return model


class Commander:
    def __init__(self, broker: BrokerSettings) -> None:
        self.link = Link(broker, [every_station("reply"), every_station("snapshot")], self._receive)
        self._waiting: dict[str, queue.SimpleQueue[tuple[Envelope, Reply]]] = {}
        self._tickets: dict[str, str | None] = {}

    def send(self, station: str, key: str, action: Action) -> Reply:
        """The station's reply once it is done. Anything else raises a CommandError."""
        command_id = uuid.uuid4().hex
        self._waiting[command_id] = queue.SimpleQueue()
        try:
            for _ in range(TRIES):
                ticket = self._tickets.get(station)
                command = Command(station=station, id=command_id, ticket=ticket, action=action)
                slow = ticket is not None and isinstance(action, commands.InstallModel | commands.RollBack)
                reply = self._ask_patiently(command, key) if slow else self._ask(command, key)
                self._tickets[station] = reply.ticket
                if reply.outcome == "done":
                    return reply
                if reply.outcome != "stale":
                    raise (NeedsConfirming if reply.outcome == "confirm" else CommandError)(reply.message)
        finally:
            del self._waiting[command_id]
        raise CommandError(f"The link to {station} is too slow for this command.")

    def upload(self, station: str, key: str, model: bytes, progress: Callable[[int], object]) -> str:
        """Send a model file, from where an earlier try stopped. Returns its hash."""
        self.send(station, key, commands.Ping())
        sha256, held, stalls = hashlib.sha256(model).hexdigest(), 0, 0
        while held < len(model):
            data = base64.b64encode(model[held : held + commands.CHUNK_BYTES]).decode()
            chunk = commands.SendChunk(sha256=sha256, size=len(model), offset=held, data=data)
            before = held
            with contextlib.suppress(NoAnswer):
                held = self.send(station, key, chunk).received or 0
            stalls += held <= before
            if stalls >= TRIES:
                raise CommandError(f"The transfer to {station} keeps breaking off. Try again to resume it.")
            progress(held)
        return sha256

    def _ask_patiently(self, command: Command, key: str) -> Reply:
        """Repeats the same command, which runs once, to recover a lost reply or learn of a restart."""
        deadline, repeated = time.monotonic() + MODEL_CHECK_S, False
        while True:
            try:
                reply = self._ask(command, key)
                break
            except NoAnswer:
                repeated = True
                if time.monotonic() > deadline:
                    raise
        if repeated and reply.outcome == "stale":
            raise NoAnswer(f"{command.station} restarted or lost touch. Look at which model it now uses.")
        return reply

    def _ask(self, command: Command, key: str) -> Reply:
        if not self.link.publish(topic(command.station, "command"), seal(key, command)):
            raise CommandError(f"No link to the broker: {self.link.fault}.")
        deadline, wrong_code = time.monotonic() + commands.lifetime_s(command.action), False
        with contextlib.suppress(queue.Empty):
            while (left := deadline - time.monotonic()) > 0:
                envelope, reply = self._waiting[command.id].get(timeout=left)
                if envelope.is_signed(key, "reply"):
                    if reply.station == command.station and reply.outcome != "unauthenticated":
                        return reply
                elif reply.outcome == "unauthenticated" and not wrong_code:
                    deadline, wrong_code = min(deadline, time.monotonic() + FORGERY_WAIT_S), True
        if wrong_code:
            raise WrongCode(f"That is not the pairing code of {command.station}.")
        raise NoAnswer(f"No answer from {command.station}. Check that it is running and connected.")

    def _receive(self, message: MQTTMessage) -> None:
        with contextlib.suppress(ValueError, KeyError):
            envelope = Envelope.model_validate_json(message.payload)
            reply = Reply.model_validate_json(envelope.body)
            self._waiting[reply.id].put((envelope, reply))
