"""Keeps the database on the disk open, within its cap, and replaced if it is damaged."""

import contextlib
import logging
import shutil
import sqlite3
import time
from collections.abc import Callable, Collection
from pathlib import Path

from catchsort.core.clock import WallClock
from catchsort.core.database import is_damage, is_full, set_aside
from catchsort.core.errors import first_line
from catchsort.settings import StorageSettings
from catchsort.station.storage.event_log import FILE, EventLog
from catchsort.station.storage.rescue import undelivered

log = logging.getLogger(__name__)

TIDY_EVERY_S = 60.0
DAMAGE_SHOWN_S = 24 * 3600
ROOM_BYTES = 5_000_000


class Disk:
    """For the recorder's thread. `unreleased` gives the ids of the events that it still holds itself."""

    def __init__(
        self,
        folder: Path,
        settings: StorageSettings,
        clock: WallClock,
        unreleased: Callable[[], Collection[str]],
    ) -> None:
        self._path, self._settings, self._clock, self._unreleased = folder / FILE, settings, clock, unreleased
        self._tidy_at = 0.0
        self._damage: tuple[str, float] | None = None
        self._over_cap = False
        self.store: EventLog | None = None
        self.failure: str | None = None
        self.failing_since = float("inf")
        self.attempt(lambda store: None)

    @property
    def faults(self) -> list[str | None]:
        return [
            self.failure and f"events cannot be stored: {self.failure}",
            "undelivered events take more than storage.events_mb" if self._over_cap else None,
            self._damage[0] if self._damage and time.monotonic() < self._damage[1] else None,
        ]

    def attempt(self, work: Callable[[EventLog], None]) -> bool:
        """Whether the disk let the work be done."""
        try:
            work(self._open())
        except (sqlite3.Error, OSError) as error:
            self.failure, self.failing_since = str(error), min(self.failing_since, time.monotonic())
            if self.store is not None and is_full(error):
                with contextlib.suppress(sqlite3.Error):
                    self.store.make_room()
            return False
        return True

    def works_again(self) -> bool:
        """One small write can succeed on a disk that is as good as full, so this asks for some room too."""
        with contextlib.suppress(OSError):
            roomy = shutil.disk_usage(self._path.parent).free > ROOM_BYTES
            if roomy and self.attempt(lambda store: store.write([], [])):
                self.failure, self.failing_since = None, float("inf")
        return self.failure is None

    def tidy(self) -> None:
        if time.monotonic() >= self._tidy_at and not self.failure:
            self.attempt(self._prune)

    def _prune(self, store: EventLog) -> None:
        over_cap = store.used_bytes() > self._settings.events_mb * 1e6
        pruned = 0
        if over_cap:
            pruned = store.prune()
        elif self._clock.reliable():
            pruned = store.prune(time.time() - self._settings.keep_days * 86400)
        self._over_cap = over_cap and not pruned
        self._tidy_at = time.monotonic() + (0 if pruned else TIDY_EVERY_S)

    def _open(self) -> EventLog:
        if self.store is not None and (why := self.store.damage) is not None:
            damaged, self.store = self.store, None
            damaged.close()
            self.store = self._start_afresh(why)
        if self.store is None:
            try:
                self.store = EventLog(self._path)
            except (sqlite3.Error, ValueError) as error:
                if isinstance(error, sqlite3.Error) and not is_damage(error):
                    raise
                self.store = self._start_afresh(first_line(error))
        return self.store

    def _start_afresh(self, why: str) -> EventLog:
        kept = set_aside(self._path)
        log.error("The database is damaged (%s). It is kept as %s", why, kept)
        message = f"the database was damaged: it is kept as {kept.name}, and a new stream began"
        self._damage = message, time.monotonic() + DAMAGE_SHOWN_S
        store, held = EventLog(self._path), self._unreleased()
        rescued = store.adopt(event for event in undelivered(kept) if event.id not in held)
        log.error("%d undelivered events could still be read from it", rescued)
        return store
