"""Wall time for events, and whether to believe it. Order and gate timing never depend on it."""

import ctypes
import platform
import sys
import time
from collections.abc import Callable
from datetime import datetime, timezone
from pathlib import Path

EARLIEST = datetime(2026, 1, 1, tzinfo=timezone.utc).timestamp()
LATEST = datetime(2100, 1, 1, tzinfo=timezone.utc).timestamp()
JUMP_S = 2.0
DISTRUST_S = 60.0
"""How long after a jump the time stays unreliable, whoever vouches for it."""
ASK_EVERY_S = 10.0
_TIME_ERROR = 5


def system_vouches() -> bool:
    """Whether the clock has been set from a network, or agrees with one that has a battery."""
    # PCs, laptops and virtual machines keep their time while off. ARM boards mostly do not.
    board = sys.platform == "linux" and platform.machine().startswith(("arm", "aarch64"))
    if not board or Path("/run/systemd/timesync/synchronized").exists():
        return True
    try:
        if abs(int(Path("/sys/class/rtc/rtc0/since_epoch").read_text()) - time.time()) < 120:
            return True
    except (OSError, ValueError):
        pass
    state: int = ctypes.CDLL(None).adjtimex(ctypes.create_string_buffer(512))  # all zeros only reads
    return 0 <= state < _TIME_ERROR


class WallClock:
    def __init__(
        self,
        wall: Callable[[], float] = time.time,
        monotonic: Callable[[], float] = time.monotonic,
        vouches: Callable[[], bool] = system_vouches,
    ) -> None:
        self._wall, self._monotonic, self._vouches = wall, monotonic, vouches
        self._offset = wall() - monotonic()
        self._ask_at = monotonic()
        self._vouched = False

    def at(self, monotonic: float) -> str:
        """The wall time of a moment on the monotonic clock."""
        return iso_time(self._wall() - self._monotonic() + monotonic)

    def reliable(self) -> bool:
        before, wall, now = self._monotonic(), self._wall(), self._monotonic()
        if now - before < JUMP_S / 2:  # a thread that was held up between the readings has seen no jump
            if abs(wall - now - self._offset) > JUMP_S:
                self._vouched, self._ask_at = False, now + DISTRUST_S
            self._offset = wall - now
        if not self._vouched and now >= self._ask_at:
            self._vouched, self._ask_at = self._vouches(), now + ASK_EVERY_S
        return self._vouched and EARLIEST < wall < LATEST


def iso_time(seconds: float) -> str:
    moment = datetime.fromtimestamp(max(seconds, 0), timezone.utc)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
