"""The envelope that proves a command or reply comes from a holder of the station's pairing code."""

import hmac
from typing import Literal

from pydantic import BaseModel

from catchsort.protocol.commands import Command, Reply

Purpose = Literal["command", "reply"]


class Envelope(BaseModel):
    v: Literal[1] = 1
    body: str
    """The command or reply as JSON text, so that the signed bytes are the bytes sent."""
    mac: str
    """Hex HMAC-SHA256, keyed with the pairing code, of the purpose, a newline and the body."""

    def is_signed(self, key: str, purpose: Purpose) -> bool:
        return hmac.compare_digest(self.mac.encode(), _mac(key, purpose, self.body).encode())


def seal(key: str, message: Command | Reply) -> str:
    body = message.model_dump_json()
    purpose: Purpose = "command" if isinstance(message, Command) else "reply"
    return Envelope(body=body, mac=_mac(key, purpose, body)).model_dump_json()


def _mac(key: str, purpose: Purpose, body: str) -> str:
    return hmac.new(key.encode(), f"{purpose}\n{body}".encode(), "sha256").hexdigest()
