"""Reads the undelivered events that are still whole in a damaged database."""

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from catchsort.protocol.events import AnimalEvent
from catchsort.station.storage.progress import Progress

READ_AT_ONCE = 500


def undelivered(damaged: Path) -> Iterator[AnimalEvent]:
    """Newest first. The file is only read."""
    with (
        contextlib.suppress(sqlite3.Error, ValueError, TypeError),
        contextlib.closing(sqlite3.connect(f"{damaged.absolute().as_uri()}?mode=ro", uri=True)) as connection,
    ):
        connection.execute("PRAGMA writable_schema = ON")  # lets a file that is cut short be read
        progress = Progress.model_validate_json(
            connection.execute("SELECT payload FROM progress").fetchone()[0]
        )
        delivery = progress.delivery
        for last in range(progress.stored, delivery.answered, -READ_AT_ONCE):
            yield from _readable(connection, max(last - READ_AT_ONCE, delivery.answered) + 1, last)
        for seq in reversed(delivery.refused):
            yield from _readable(connection, seq, seq)


def _readable(connection: sqlite3.Connection, first: int, last: int) -> list[AnimalEvent]:
    """Halves a range that cannot be read, to get as close to the damage as it can."""
    try:
        query = "SELECT payload FROM events WHERE seq BETWEEN ? AND ? ORDER BY seq DESC"
        return [AnimalEvent.model_validate_json(row[0]) for row in connection.execute(query, (first, last))]
    except (sqlite3.Error, ValueError):
        if first == last:
            return []
        middle = (first + last) // 2
        return _readable(connection, middle + 1, last) + _readable(connection, first, middle)
