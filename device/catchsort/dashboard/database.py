"""The dashboard's SQLite file: every event, running tallies that keep pages fast, photos and labels."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from catchsort.core.errors import CatchsortError

FORMAT = 1

SCHEMA = """
CREATE TABLE stations (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, lot TEXT, heard REAL,
    alarm_level REAL NOT NULL DEFAULT 0.05, hidden INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE streams (
    id INTEGER PRIMARY KEY, station INTEGER NOT NULL, name TEXT NOT NULL,
    held TEXT NOT NULL DEFAULT '[]', settled TEXT NOT NULL DEFAULT '[]', due INTEGER NOT NULL DEFAULT 0,
    UNIQUE (station, name)
);
CREATE TABLE lots (
    id INTEGER PRIMARY KEY, station INTEGER NOT NULL, name TEXT NOT NULL,  -- '' is outside any lot
    began REAL, ended REAL, demo INTEGER NOT NULL DEFAULT 0, clock_unsure INTEGER NOT NULL DEFAULT 0,
    health TEXT, sex TEXT,  -- labels given to the whole lot
    UNIQUE (station, name)
);
CREATE INDEX lots_by_time ON lots (ended);
CREATE TABLE events (
    id TEXT NOT NULL UNIQUE, lot INTEGER NOT NULL, stream INTEGER NOT NULL, seq INTEGER NOT NULL,
    time TEXT, time_reliable INTEGER, health TEXT, health_p REAL, sex TEXT, sex_p REAL, length_mm REAL,
    lane TEXT, reason TEXT, gate TEXT, health_model TEXT, sex_model TEXT, demo INTEGER, chosen TEXT
);
CREATE INDEX events_by_lot ON events (lot, stream, seq);
CREATE TABLE tallies (
    lot INTEGER, kind TEXT, value TEXT, n INTEGER NOT NULL, PRIMARY KEY (lot, kind, value)
) WITHOUT ROWID;
CREATE TABLE lengths (lot INTEGER, mm INTEGER, n INTEGER NOT NULL, PRIMARY KEY (lot, mm)) WITHOUT ROWID;
CREATE TABLE blocks (  -- runs of consecutive animals, whose order no clock can upset
    lot INTEGER, stream INTEGER, block INTEGER, time REAL, judged INTEGER, sick INTEGER,
    PRIMARY KEY (lot, stream, block)
) WITHOUT ROWID;
CREATE TABLE models (
    id TEXT PRIMARY KEY, sensitivity REAL, sick_n INTEGER, specificity REAL, healthy_n INTEGER
);
CREATE TABLE photos (
    id INTEGER PRIMARY KEY AUTOINCREMENT, event TEXT NOT NULL UNIQUE, bytes INTEGER NOT NULL,
    has_evidence INTEGER NOT NULL,
    lot INTEGER, chosen TEXT,  -- NULL until the event has arrived
    health TEXT, health_at REAL, sex TEXT, sex_at REAL  -- labels given one at a time
);
CREATE INDEX photos_by_lot ON photos (lot);
CREATE INDEX photos_by_health ON photos (health_at) WHERE health_at IS NOT NULL;
CREATE INDEX photos_by_sex ON photos (sex_at) WHERE sex_at IS NOT NULL;
CREATE TABLE pictures (id INTEGER PRIMARY KEY REFERENCES photos ON DELETE CASCADE, jpeg BLOB, evidence BLOB);
"""


class Database:
    """Each thread gets a connection of its own, so pages read while the feed writes."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._local = threading.local()
        self._writer = threading.Lock()
        try:
            (found,) = self.rows("PRAGMA user_version")[0]
            if found > FORMAT:
                raise CatchsortError(f"{path} was written by a newer Catchsort: upgrade this one")
            if found == 0:
                self.connection.executescript(
                    f"PRAGMA journal_mode = WAL; BEGIN; {SCHEMA} PRAGMA user_version = {FORMAT}; COMMIT;"
                )
        except sqlite3.Error as error:
            raise CatchsortError(
                f"{path}: {error}. If it is damaged, move it away: the stations resend their events"
            ) from error

    @property
    def connection(self) -> sqlite3.Connection:
        if not hasattr(self._local, "connection"):
            self._local.connection = sqlite3.connect(self.path, timeout=30, isolation_level=None)
            self._local.connection.row_factory = sqlite3.Row
            self._local.connection.execute("PRAGMA foreign_keys = ON")
        connection: sqlite3.Connection = self._local.connection
        return connection

    def rows(self, query: str, values: Sequence[Any] = ()) -> list[sqlite3.Row]:
        return self.connection.execute(query, values).fetchall()

    def row(self, query: str, values: Sequence[Any] = ()) -> sqlite3.Row | None:
        return next(iter(self.rows(query, values)), None)

    @contextmanager
    def writing(self, *, durable: bool = True) -> Iterator[sqlite3.Connection]:
        """One transaction. Events need not be durable, since a station resends what a power cut takes."""
        connection = self.connection
        with self._writer:
            connection.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            with connection:
                connection.execute("BEGIN IMMEDIATE")
                yield connection
