"""Commits events in batches, behind a queue, and outlives a full disk or a damaged database."""

import itertools
import logging
import sqlite3
import time
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from catchsort.protocol.events import AnimalEvent
from catchsort.settings import StorageSettings
from catchsort.station.clock import WallClock
from catchsort.station.database import is_damage, set_aside
from catchsort.station.lanes import Choice
from catchsort.station.photos import Shot
from catchsort.station.rescue import undelivered
from catchsort.station.store import FILE, Store
from catchsort.station.transit import Passage, unserved
from catchsort.station.worker import Worker

log = logging.getLogger(__name__)

COMMIT_EVERY_S = 0.4
SAVE_DELIVERY_EVERY_S = 1.0
TIDY_EVERY_S = 60.0
STALLED_S = 3.0
DAMAGE_SHOWN_S = 24 * 3600
LARGEST_BATCH = 5000
MOST_WAITING = 80_000
"""Events held in memory while the disk takes none: an hour at the top rate, in about 100 MB."""
MOST_WAITING_SHOTS = 100


@dataclass(slots=True)
class Record:
    event: AnimalEvent
    passage: Passage | None = None
    """None on a station without a gate."""
    shot: Shot | None = None

    @property
    def final(self) -> bool:
        return self.passage is None or self.passage.outcome is not None

    def numbered(self, stream: str, seq: int) -> AnimalEvent:
        changes: dict[str, object] = {"stream": stream, "seq": seq}
        if self.passage is not None:
            choice = self.passage.choice or Choice(self.event.lane, self.event.reason)
            changes |= vars(self.passage.outcome or unserved(choice, "the station stopped"))
        return self.event.model_copy(update=changes)


class Recorder(Worker):
    """`released` is called with each batch of final events once it is on the disk."""

    def __init__(
        self,
        folder: Path,
        settings: StorageSettings,
        clock: WallClock,
        released: Callable[[list[tuple[AnimalEvent, Shot | None]]], None],
    ) -> None:
        super().__init__("recorder")
        self._folder, self._settings, self._clock, self._released = folder, settings, clock, released
        self._arrivals: deque[Record] = deque()
        self._unreleased: list[Record] = []
        self._stepped_at = self._written_at = self._tidy_at = time.monotonic()
        self._failure: str | None = None
        self._damage: tuple[str, float] | None = None
        self._over_cap = False
        self._lost = 0
        self.firings: Counter[str] = Counter()
        self.store: Store | None = None
        self._attempt(self._open)

    @property
    def waiting(self) -> int:
        """Events that are not yet released."""
        return len(self._arrivals) + len(self._unreleased)

    @property
    def unsaved(self) -> int:
        """After `stop`, the events that are lost."""
        return self._lost + self.waiting

    @property
    def faults(self) -> list[str]:
        now = time.monotonic()
        faults = {
            f"events cannot be stored, and wait in memory: {self._failure}": self._failure,
            "the disk has stalled, and events wait in memory": now - self._stepped_at > STALLED_S,
            "events were lost while the disk took none": self._lost,
            "undelivered events take more than storage.events_mb": self._over_cap,
        }
        damage = [self._damage[0]] if self._damage and now < self._damage[1] else []
        return [fault for fault, present in faults.items() if present] + damage

    def add(self, record: Record) -> None:
        """Never waits."""
        if self.waiting >= MOST_WAITING_SHOTS:
            record.shot = None
        if self.waiting < MOST_WAITING:
            self._arrivals.append(record)
        else:
            self._lost += 1

    def step(self) -> float:
        began = self._stepped_at = time.monotonic()
        self._attempt(self._commit)
        if began >= self._tidy_at and not self._failure:
            self._attempt(self._tidy)
        return max(0, began + COMMIT_EVERY_S - time.monotonic())

    def finish(self) -> None:
        self._written_at = float("-inf")
        for _ in range(2 + self.waiting // LARGEST_BATCH):
            self._attempt(self._commit)

    def _attempt(self, work: Callable[[], object]) -> None:
        try:
            work()
            self._failure = None
        except (sqlite3.Error, OSError) as error:
            self._failure = str(error)
            if self.store is not None and "full" in self._failure:
                self._make_room(self.store)

    @staticmethod
    def _make_room(store: Store) -> None:
        try:
            store.prune()
        except sqlite3.Error as error:
            log.debug("No room even to delete delivered events: %s", error)

    def _open(self) -> Store:
        if self.store is not None and (why := self.store.damage) is not None:
            damaged, self.store = self.store, None
            damaged.close()
            self.store = self._start_afresh(why)
        if self.store is None:
            try:
                self.store = Store(self._folder)
            except (sqlite3.Error, ValueError) as error:
                if not is_damage(error):
                    raise
                self.store = self._start_afresh(str(error).splitlines()[0])
        return self.store

    def _start_afresh(self, why: str) -> Store:
        kept = set_aside(self._folder / FILE)
        log.error("The database is damaged (%s). It is kept as %s", why, kept)
        message = f"the database was damaged: it is kept as {kept.name}, and a new stream began"
        self._damage = message, time.monotonic() + DAMAGE_SHOWN_S
        store = Store(self._folder)
        log.error("%d undelivered events could still be read from it", store.adopt(undelivered(kept)))
        return store

    def _commit(self) -> None:
        while self._arrivals:
            self._unreleased.append(self._arrivals[0])
            self._arrivals.popleft()
        store = self._open()
        progress = store.progress
        # A record's number follows from its place in line, so a failed commit or a new stream leaves no gap.
        records = self._unreleased[: 10 if self._failure else LARGEST_BATCH]
        final = len(list(itertools.takewhile(lambda record: record.final, records)))
        events = [
            record.numbered(progress.stream, seq)
            for seq, record in enumerate(records, progress.released + 1)
            if seq <= progress.released + final or seq > progress.stored
        ]
        delivery_due = time.monotonic() - self._written_at >= SAVE_DELIVERY_EVERY_S
        if events or (delivery_due and store.delivery != progress.delivery):
            store.write(events[:final], events[final:])
            self._written_at = time.monotonic()
        if final:
            self.firings.update(event.gate for event in events[:final])
            self._released(
                [(event, record.shot) for event, record in zip(events[:final], records, strict=False)]
            )
            del self._unreleased[:final]

    def _tidy(self) -> None:
        store = self._open()
        over_cap = store.used_bytes() > self._settings.events_mb * 1e6
        pruned = 0
        if over_cap:
            pruned = store.prune()
        elif self._clock.reliable():
            pruned = store.prune(time.time() - self._settings.keep_days * 86400)
        self._over_cap = over_cap and not pruned
        self._tidy_at = time.monotonic() + (0 if pruned else TIDY_EVERY_S)
