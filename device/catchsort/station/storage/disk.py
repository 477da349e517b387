"""Keeps the database on the disk open, within its caps, and replaced if it is damaged."""

import contextlib
import logging
import shutil
import sqlite3
from collections.abc import Callable, Collection
from pathlib import Path

from catchsort.core.disk.database import is_damage, is_full, set_aside
from catchsort.core.errors import first_line
from catchsort.settings import StorageSettings
from catchsort.station.storage.event_log import FILE, EventLog
from catchsort.station.storage.photo_archive import FOLDER, INDEX
from catchsort.station.storage.rescue import undelivered

log = logging.getLogger(__name__)

TIDY_EVERY_S = 60.0
LOSS_SHOWN_S = 24 * 3600
ROOM_BYTES = 5_000_000
BOARD_SERIAL = Path("/proc/device-tree/serial-number")


class Disk:
    """For the recorder's thread. `unreleased` gives the ids of the events that it still holds itself."""

    def __init__(
        self,
        folder: Path,
        settings: StorageSettings,
        monotonic: Callable[[], float],
        unreleased: Callable[[], Collection[str]],
    ) -> None:
        self._path, self._settings = folder / FILE, settings
        self._monotonic, self._unreleased = monotonic, unreleased
        self._tidy_at = self._aged_at = monotonic()
        self._loss: tuple[str, float] | None = None
        self._over_cap = False
        self.store: EventLog | None = None
        self.failure: Exception | None = None
        self.failing_since = float("inf")
        self._if_new: str | None = None
        """What has become of an earlier database, should the one that is opened prove new."""
        with contextlib.suppress(OSError):
            self._look_for_earlier()
        self.attempt(lambda store: None)

    @property
    def faults(self) -> list[str | None]:
        failure = self.failure
        return [
            f"events cannot be stored: {failure}" if failure else None,
            "undelivered events take more than storage.events_mb" if self._over_cap else None,
            self._loss[0] if self._loss and self._monotonic() < self._loss[1] else None,
        ]

    def attempt(self, work: Callable[[EventLog], None]) -> bool:
        """Whether the disk let the work be done."""
        try:
            work(self._open())
        except (sqlite3.Error, OSError) as error:
            self.failure = error.with_traceback(None)
            self.failing_since = min(self.failing_since, self._monotonic())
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
        if self._monotonic() >= self._tidy_at and not self.failure:
            self.attempt(self._prune)

    def _prune(self, store: EventLog) -> None:
        now, keep_s = self._monotonic(), self._settings.keep_days * 86400
        store.age = store.age.after(now - self._aged_at, store.progress.released, keep_s)
        self._aged_at = now
        over_cap = store.used_bytes() > self._settings.events_mb * 1e6
        pruned = 0
        if over_cap:
            pruned = store.prune()
        elif (expired := store.age.expired(keep_s)) is not None:
            pruned = store.prune(expired)
        self._over_cap = over_cap and not pruned
        self._tidy_at = now + (0 if pruned else TIDY_EVERY_S)

    def _look_for_earlier(self) -> None:
        if self._path.exists():
            self._if_new = "empty"
            if self._path.stat().st_size == 0:  # SQLite would delete its log, which may hold events
                set_aside(self._path)
        elif (self._path.parent / FOLDER / INDEX).exists():  # which is made after the database
            self._if_new = "missing"

    def _report_loss(self, message: str) -> None:
        self._loss = message, self._monotonic() + LOSS_SHOWN_S

    def _open(self) -> EventLog:
        if self.store is not None and (why := self.store.damage) is not None:
            damaged, self.store = self.store, None
            damaged.close()
            self.store = _on_this_board(self._start_afresh(why))
        if self.store is None:
            try:
                store = EventLog(self._path)
                if store.is_new and self._if_new:
                    self._report_loss(f"the database was {self._if_new}, and a new stream began")
            except (sqlite3.Error, ValueError) as error:
                if isinstance(error, sqlite3.Error) and not is_damage(error):
                    raise
                store = self._start_afresh(first_line(error))
            self.store = _on_this_board(store)
        return self.store

    def _start_afresh(self, why: str) -> EventLog:
        kept = set_aside(self._path)
        log.error("The database is damaged (%s). It is kept as %s", why, kept)
        self._report_loss(f"the database was damaged: it is kept as {kept.name}, and a new stream began")
        store, held = EventLog(self._path), self._unreleased()
        rescued = store.adopt(event for event in undelivered(kept) if event.id not in held)
        log.error("%d undelivered events could still be read from it", rescued)
        return store


def _on_this_board(store: EventLog) -> EventLog:
    """A card in another board may be a clone, whose original goes on with the same numbers."""
    with contextlib.suppress(OSError):
        board = BOARD_SERIAL.read_bytes().strip(b"\0\n").decode(errors="replace")
        if store.lineage.board not in (None, board):
            log.warning(
                "This state folder was last used on another board, so its events go on in a new stream"
            )
            store.renew_stream()
        store.lineage = store.lineage.model_copy(update={"board": board})
    return store
