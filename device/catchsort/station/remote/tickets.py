"""Proof that a command is new, on a station whose wall clock may be anything."""

import secrets
import time
from collections.abc import Callable

from catchsort.protocol.commands import LONGEST_LIFETIME_S


class Tickets:
    """A ticket names this run of the station and a moment on its monotonic clock.

    Tickets are only read inside signed commands, so they need no secrecy and no storage.
    """

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._run = secrets.token_hex(12)

    def issue(self) -> str:
        return f"{self._run}:{int(self._clock() * 1000)}"

    def is_fresh(self, ticket: str | None, lifetime_s: float) -> bool:
        run, _, issued_ms = (ticket or "").partition(":")
        if run != self._run or not issued_ms.isdecimal():
            return False
        return 0 <= self._clock() * 1000 - float(issued_ms) < lifetime_s * 1000

    def may_live(self, used_at: float) -> bool:
        """Whether a ticket that was fresh at that moment could be fresh still."""
        return self._clock() - used_at <= LONGEST_LIFETIME_S
