"""The events of one stream, in SQLite.

An event is written as soon as the animal is judged, in the form that is true if the station dies then.
It is *released* once the gate has dealt with the animal: only then is it final, counted and published.
"""

import contextlib
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from catchsort.core.database import is_damage, open_database
from catchsort.protocol.events import AnimalEvent, Totals, counted, new_stream

FILE = "events.db"
IN_MEMORY = Path(":memory:")
SCHEMA = """
CREATE TABLE events (seq INTEGER PRIMARY KEY, stored_at INTEGER, payload TEXT NOT NULL);
CREATE TABLE totals (lot TEXT PRIMARY KEY, payload TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE progress (id INTEGER PRIMARY KEY CHECK (id = 1), payload TEXT NOT NULL)
"""
PRUNED_AT_ONCE = 2000


class Delivery(BaseModel):
    """The broker has accepted every event up to `answered`, except those in `refused`."""

    model_config = ConfigDict(frozen=True)

    answered: int = 0
    refused: tuple[int, ...] = ()


class Progress(BaseModel):
    model_config = ConfigDict(frozen=True)

    stream: str
    stored: int = 0
    released: int = 0
    delivery: Delivery = Delivery()


class EventLog:
    """Its attributes never wait for the disk. Its methods raise sqlite3.Error."""

    def __init__(self, path: Path) -> None:
        self._connection = open_database(path, [SCHEMA])
        self._lock = threading.Lock()
        self.damage: str | None = None
        try:
            self._recover()
        except BaseException:
            self.close()
            raise

    def _recover(self) -> None:
        row = self._connection.execute("SELECT payload FROM progress").fetchone()
        self.progress = Progress.model_validate_json(row[0]) if row else Progress(stream=new_stream())
        self.delivery = self.progress.delivery
        """Set by the outbox, and saved with the next write."""
        rows = self._connection.execute("SELECT lot, payload FROM totals")
        self._totals = {lot: Totals.model_validate_json(payload) for lot, payload in rows}
        in_transit = self._select(self.progress.released + 1, self.progress.stored)
        if in_transit or not row:
            self.write([AnimalEvent.model_validate_json(payload) for _, payload in in_transit], [])

    @property
    def backlog(self) -> int:
        delivery = self.delivery
        return self.progress.released - delivery.answered + len(delivery.refused)

    def totals(self, station: str, lot: str | None) -> Totals:
        progress, totals = self.progress, self._totals.get(lot or "")
        if totals is None:
            return Totals(station=station, stream=progress.stream, last_seq=progress.released, lot=lot)
        last_seq = max(progress.released, totals.last_seq)
        return totals.model_copy(update={"station": station, "last_seq": last_seq})

    def write(self, released: Sequence[AnimalEvent], held: Sequence[AnimalEvent]) -> None:
        """One transaction. `released` follow the last released event, and `held` the last stored one."""
        totals: dict[str, Totals] = {}
        for event in released:
            lot = event.lot or ""
            totals[lot] = counted(totals.get(lot) or self._totals.get(lot), event)
        events = [*released, *held]
        progress = Progress(
            stream=self.progress.stream,
            stored=max(self.progress.stored, events[-1].seq if events else 0),
            released=self.progress.released + len(released),
            delivery=self.delivery,
        )
        now = int(time.time())
        with self._using() as connection:
            connection.executemany(
                "REPLACE INTO events VALUES (?, ?, ?)",
                ((each.seq, now if each.time_reliable else None, each.model_dump_json()) for each in events),
            )
            connection.executemany(
                "REPLACE INTO totals VALUES (?, ?)", ((lot, t.model_dump_json()) for lot, t in totals.items())
            )
            connection.execute("REPLACE INTO progress VALUES (1, ?)", (progress.model_dump_json(),))
        self._totals.update(totals)
        self.progress = progress

    def adopt(self, newest_first: Iterable[AnimalEvent]) -> int:
        """Put another stream's events, as they are, ahead of this new stream's. Returns how many."""
        with self._using() as connection:
            rows = ((-place, event.model_dump_json()) for place, event in enumerate(newest_first))
            count = connection.executemany("INSERT INTO events VALUES (?, NULL, ?)", rows).rowcount
            progress = self.progress.model_copy(update={"delivery": Delivery(answered=-count)})
            connection.execute("REPLACE INTO progress VALUES (1, ?)", (progress.model_dump_json(),))
        self.progress, self.delivery = progress, progress.delivery
        return count

    def read(self, first: int, last: int) -> list[tuple[int, str]]:
        """The `seq` and JSON of the released events in a range that are still stored."""
        return self._select(first, min(last, self.progress.released))

    def undelivered(self) -> list[AnimalEvent]:
        delivery = self.delivery
        rows = [row for seq in delivery.refused for row in self.read(seq, seq)]
        rows += self.read(delivery.answered + 1, self.progress.released)
        return [AnimalEvent.model_validate_json(payload) for _, payload in rows]

    def make_room(self) -> None:
        """On a full disk: let the log be written over, and free some pages inside the file."""
        with self._using() as connection:
            connection.execute("PRAGMA wal_checkpoint(RESTART)")
        self.prune()

    def used_bytes(self) -> int:
        with self._using() as connection:
            pages, free, size = (
                connection.execute(f"PRAGMA {name}").fetchone()[0]
                for name in ("page_count", "freelist_count", "page_size")
            )
        return int((pages - free) * size)

    def prune(self, stored_before: float | None = None) -> int:
        """Delete some of the oldest delivered events, of any age or only those older than given."""
        delivery = self.progress.delivery
        refused = ",".join(map(str, delivery.refused))
        with self._using() as connection:
            last: int | None = delivery.answered
            if stored_before is not None:
                # An event with no reliable time is as old as the next one that has one.
                (last,) = connection.execute(
                    "SELECT max(seq) FROM (SELECT seq, stored_at FROM events WHERE stored_at IS NOT NULL "
                    "AND seq <= ? ORDER BY seq LIMIT ?) WHERE stored_at < ?",
                    (last, PRUNED_AT_ONCE, stored_before),
                ).fetchone()
            return connection.execute(
                "DELETE FROM events WHERE seq IN (SELECT seq FROM events WHERE seq <= ? "
                f"AND seq NOT IN ({refused}) ORDER BY seq LIMIT ?)",
                (last, PRUNED_AT_ONCE),
            ).rowcount

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def _select(self, first: int, last: int) -> list[tuple[int, str]]:
        with self._using() as connection:
            query = "SELECT seq, payload FROM events WHERE seq BETWEEN ? AND ? ORDER BY seq"
            return connection.execute(query, (first, last)).fetchall()

    @contextlib.contextmanager
    def _using(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, self._connection:
                yield self._connection
        except sqlite3.Error as error:
            if is_damage(error):
                self.damage = str(error)
            raise
