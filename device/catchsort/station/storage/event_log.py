"""The events of one stream, in SQLite.

An event is written as soon as the animal is judged, in the form that is true if the station dies then.
It is *released* once the gate has dealt with the animal: only then is it final, counted and published.
"""

import contextlib
import json
import re
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from pydantic import ValidationError

from catchsort.core.disk.database import is_damage, open_database
from catchsort.protocol.events import AnimalEvent, Totals, counted, new_stream
from catchsort.protocol.limits import MOST_WARNINGS
from catchsort.station.storage.progress import Delivery, Lineage, Progress

FILE = "events.db"
IN_MEMORY = Path(":memory:")
MIGRATIONS = [
    """
    CREATE TABLE events (seq INTEGER PRIMARY KEY, stored_at INTEGER, payload TEXT NOT NULL);
    CREATE TABLE totals (lot TEXT PRIMARY KEY, payload TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE progress (id INTEGER PRIMARY KEY CHECK (id = 1), payload TEXT NOT NULL)
    """
]
PRUNED_AT_ONCE = 2000
AGE_SAVED_EVERY_S = 600
FORMER_STREAMS = 20


class EventLog:
    """Its attributes never wait for the disk. Its methods raise sqlite3.Error.

    `progress` is what was last committed. `delivery`, `lineage` and `age` run ahead of it, and are saved
    with the next write. One thread writes, and any may read.
    """

    def __init__(self, path: Path) -> None:
        self._connection = open_database(path, MIGRATIONS)
        self._lock, self._totals_lock = threading.Lock(), threading.Lock()
        self._warned: set[str] = set()
        self.damage: str | None = None
        try:
            self._recover()
        except BaseException:
            self.close()
            raise

    def _recover(self) -> None:
        row = self._connection.execute("SELECT payload FROM progress").fetchone()
        if row is None and self._connection.execute("SELECT 1 FROM events").fetchone():
            raise ValueError("it has events, but no record of their stream")
        self.is_new = row is None
        self.progress = Progress.model_validate_json(row[0]) if row else Progress(stream=new_stream())
        self.delivery, self.age = self.progress.delivery, self.progress.age
        self.lineage = Lineage(**vars(self.progress))
        rows = self._connection.execute("SELECT lot, payload FROM totals")
        self._totals = {lot: Totals.model_validate_json(payload) for lot, payload in rows}
        in_transit = self._select(self.progress.released + 1, self.progress.stored)
        if in_transit or not row:
            self.write([AnimalEvent.model_validate_json(payload) for _, payload in in_transit], [])

    @property
    def stream(self) -> str:
        return self.lineage.stream

    @property
    def backlog(self) -> int:
        delivery = self.delivery
        return self.progress.released - delivery.answered + len(delivery.refused)

    @property
    def changed(self) -> bool:
        """Whether a write with no events would save anything of worth."""
        saved = self.progress
        return (
            bool(self._warned)
            or (self.delivery, self.stream, self.lineage.board) != (saved.delivery, saved.stream, saved.board)
            or self.age.running_s - saved.age.running_s >= AGE_SAVED_EVERY_S
        )

    def renew_stream(self) -> None:
        """Go on under a new stream id. The stored events take it too, when they are next sent."""
        former = (*self.lineage.former_streams, self.stream)[-FORMER_STREAMS:]
        self.lineage = Lineage(stream=new_stream(), former_streams=former, board=self.lineage.board)

    def totals(self, station: str, lot: str | None) -> Totals:
        with self._totals_lock:
            progress, totals = self.progress, self._totals.get(lot or "")
        now = {
            "station": station,
            "stream": self.stream,
            "last_seq": progress.released,
            "last_id": progress.last_id,
        }
        return (totals or self._no_totals(lot)).model_copy(update=now)

    def warn(self, lot: str | None, warnings: Sequence[str]) -> None:
        """Note in a lot's totals why its count may be wrong. Warnings that differ only in figures are one."""
        totals = self._totals.get(lot or "") or self._no_totals(lot)
        known = {_gist(each) for each in totals.count_warnings}
        if new := [each for each in warnings if _gist(each) not in known]:
            kept = [*totals.count_warnings, *new][-max(MOST_WARNINGS, len(warnings)) :]
            self._totals[lot or ""] = totals.model_copy(update={"count_warnings": kept})
            self._warned.add(lot or "")

    def write(self, released: Sequence[AnimalEvent], held: Sequence[AnimalEvent]) -> None:
        """One transaction. `released` follow the last released event, and `held` the last stored one."""
        totals = {lot: self._totals[lot] for lot in self._warned}
        for event in released:
            lot = event.lot or ""
            totals[lot] = counted(totals.get(lot) or self._totals.get(lot), event)
        events = [*released, *held]
        progress = Progress(
            **vars(self.lineage),
            stored=max(self.progress.stored, events[-1].seq if events else 0),
            released=self.progress.released + len(released),
            last_id=released[-1].id if released else self.progress.last_id,
            delivery=self.delivery,
            age=self.age,
        )
        now = int(time.time())  # read only by the first release, which a failed upgrade goes back to
        with self._using() as connection:
            connection.executemany(
                "REPLACE INTO events VALUES (?, ?, ?)",
                ((each.seq, now if each.time_reliable else None, each.model_dump_json()) for each in events),
            )
            connection.executemany(
                "REPLACE INTO totals VALUES (?, ?)", ((lot, t.model_dump_json()) for lot, t in totals.items())
            )
            connection.execute("REPLACE INTO progress VALUES (1, ?)", (progress.model_dump_json(),))
        with self._totals_lock:
            self._totals.update(totals)
            self.progress = progress
        self._warned.clear()

    def adopt(self, newest_first: Iterable[AnimalEvent]) -> int:
        """Put another stream's events, as they are, ahead of this new stream's. Returns how many."""
        with self._using() as connection:
            rows = ((-place, event.model_dump_json()) for place, event in enumerate(newest_first))
            count = connection.executemany("INSERT INTO events VALUES (?, NULL, ?)", rows).rowcount
            progress = self.progress.model_copy(update={"delivery": Delivery(answered=-count)})
            connection.execute("REPLACE INTO progress VALUES (1, ?)", (progress.model_dump_json(),))
        self.progress, self.delivery = progress, progress.delivery
        return count

    def read(self, first: int, last: int, station: str | None = None) -> list[tuple[int, str]]:
        """The `seq` and JSON of the released events in a range that are still stored.

        With a station's name they are as it sends them: under that name and the present stream id.
        """
        rows = self._select(first, min(last, self.progress.released))
        if station is None:
            return rows
        own = {"station": station, "stream": self.stream}
        name, stream = (_compact({field: value})[1:-1] for field, value in own.items())
        return [
            (seq, payload)
            if name in payload and stream in payload
            else (seq, _with(payload, own if seq > 0 else {"station": station}))  # 0 and below are adopted
            for seq, payload in rows
        ]

    def events(self, first: int, last: int, station: str | None = None) -> list[AnimalEvent]:
        """The same, parsed. A damaged row is left out, and holds back no others."""
        events = []
        for _, payload in self.read(first, last, station):
            with contextlib.suppress(ValidationError):
                events.append(AnimalEvent.model_validate_json(payload))
        return events

    def undelivered(self) -> list[AnimalEvent]:
        delivery = self.delivery
        refused = [event for seq in delivery.refused for event in self.events(seq, seq)]
        return refused + self.events(delivery.answered + 1, self.progress.released)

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

    def prune(self, up_to: int | None = None) -> int:
        """Delete some of the oldest delivered events, up to a `seq` if one is given. Returns how many."""
        delivery = self.progress.delivery
        last = delivery.answered if up_to is None else min(up_to, delivery.answered)
        refused = ",".join(map(str, delivery.refused))
        with self._using() as connection:
            return connection.execute(
                "DELETE FROM events WHERE seq IN (SELECT seq FROM events WHERE seq <= ? "
                f"AND seq NOT IN ({refused}) ORDER BY seq LIMIT ?)",
                (last, PRUNED_AT_ONCE),
            ).rowcount

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def _no_totals(self, lot: str | None) -> Totals:
        return Totals(station="", stream=self.stream, last_seq=0, lot=lot)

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


def _gist(warning: str) -> str:
    return re.sub(r"[\d.,]", "", warning)


def _compact(fields: object) -> str:
    return json.dumps(fields, ensure_ascii=False, separators=(",", ":"))


def _with(payload: str, changes: dict[str, str]) -> str:
    try:
        return _compact(json.loads(payload) | changes)
    except (ValueError, TypeError):  # a damaged row goes as it is
        return payload
