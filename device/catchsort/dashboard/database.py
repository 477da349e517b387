"""The dashboard's SQLite file: every event, running tallies that keep pages fast, photos and labels."""

import sqlite3
import threading
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from catchsort.core.disk.database import is_damage, open_database
from catchsort.core.errors import StateError
from catchsort.dashboard.schema import MIGRATIONS

Values = Sequence[Any] | Mapping[str, Any]

PATIENCE_S = 30


def fold(text: str) -> str:
    """For comparing names in any language without regard to case. Queries can call it too."""
    return unicodedata.normalize("NFKC", text).casefold()


class Database:
    """Each thread gets a connection of its own, so pages read while the feed writes."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._local = threading.local()
        self._writer = threading.Lock()
        try:
            open_database(path, MIGRATIONS, timeout=PATIENCE_S).close()
        except sqlite3.Error as error:
            advice = ". It is damaged: move it away, and the stations resend their events"
            raise StateError(f"{path}: {error}{advice if is_damage(error) else ''}") from error

    @property
    def connection(self) -> sqlite3.Connection:
        if not hasattr(self._local, "connection"):
            self._local.connection = sqlite3.connect(self.path, timeout=PATIENCE_S, isolation_level=None)
            self._local.connection.row_factory = sqlite3.Row
            self._local.connection.execute("PRAGMA foreign_keys = ON")
            self._local.connection.create_function("fold", 1, fold, deterministic=True)
        connection: sqlite3.Connection = self._local.connection
        return connection

    def rows(self, query: str, values: Values = ()) -> list[sqlite3.Row]:
        return self.connection.execute(query, values).fetchall()

    def row(self, query: str, values: Values = ()) -> sqlite3.Row | None:
        return next(iter(self.rows(query, values)), None)

    def value(self, query: str, values: Values = ()) -> Any:
        """The first column of the first row, or None without a row."""
        row = self.row(query, values)
        return None if row is None else row[0]

    def write(self, statement: str, values: Values = ()) -> None:
        with self.writing() as db:
            db.execute(statement, values)

    @contextmanager
    def writing(self, *, durable: bool = True) -> Iterator[sqlite3.Connection]:
        """One transaction. Events need not be durable, since a station resends what a power cut takes."""
        connection = self.connection
        with self._writer:
            connection.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            with connection:
                connection.execute("BEGIN IMMEDIATE")
                yield connection

    def close(self) -> None:
        """This thread's connection: Windows cannot move an open file. Others end with their threads."""
        self.connection.close()
        del self._local.connection
