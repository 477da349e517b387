"""Records what is known of a lot besides its animals: tank, notes, position and the station's own remarks."""

import re
import sqlite3
from collections.abc import Sequence

from catchsort.core.errors import SettingsError
from catchsort.dashboard.database import Database, fold
from catchsort.dashboard.gps import Position
from catchsort.dashboard.names import clean_name
from catchsort.protocol.events import Totals

LONGEST_TANK = 80
LONGEST_NOTES = 2000
MOST_WARNINGS = 10


class Logbook:
    def __init__(self, database: Database) -> None:
        self._database = database

    def read_details(self, tank: str, notes: str) -> tuple[str | None, str | None]:
        """A form's tank and notes as they are stored. A known tank keeps its spelling."""
        notes = "\n".join(notes.strip().splitlines())
        if len(notes) > LONGEST_NOTES:
            raise SettingsError(f"Notes can have up to {LONGEST_NOTES} characters.")
        if not tank.strip():
            return None, notes or None
        name = clean_name(tank, "A tank", LONGEST_TANK)
        query = "SELECT tank FROM lots WHERE fold(ifnull(tank, '')) = ? LIMIT 1"
        return self._database.value(query, (fold(name),)) or name, notes or None

    def describe(self, station: int, lot: str, tank: str | None, notes: str | None) -> None:
        with self._database.writing() as db:
            query = "UPDATE lots SET tank = ?, notes = ? WHERE id = ?"
            db.execute(query, (tank, notes, lot_id(db, station, lot)))


def lot_id(db: sqlite3.Connection, station: int, name: str) -> int:
    """The lot is made if it is new."""
    db.execute("INSERT OR IGNORE INTO lots (station, name) VALUES (?, ?)", (station, name))
    found = db.execute("SELECT id FROM lots WHERE station = ? AND name = ?", (station, name))
    return int(found.fetchone()[0])


def note_position(db: sqlite3.Connection, lot: int, position: Position, *, counting: bool) -> None:
    """A lot begins at its first fix. It ends where animals last came, even if left open on the way home."""
    db.execute(
        "UPDATE lots SET latitude = ?, longitude = ? WHERE id = ? AND latitude IS NULL", (*position, lot)
    )
    if counting:
        db.execute("UPDATE lots SET end_latitude = ?, end_longitude = ? WHERE id = ?", (*position, lot))


def note_warnings(db: sqlite3.Connection, lot: int, warnings: Sequence[str]) -> None:
    """Warnings that differ only in their figures are kept once."""
    db.executemany(
        "INSERT OR IGNORE INTO count_warnings SELECT ?1, ?2, ?3"
        f" WHERE (SELECT count(*) FROM count_warnings WHERE lot = ?1) < {MOST_WARNINGS}",
        [(lot, re.sub(r"[\d.]+", "", text), text) for text in warnings],
    )


def note_totals(db: sqlite3.Connection, lot: int, stream: int, totals: Totals) -> None:
    db.execute(
        "INSERT INTO reported VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET total = excluded.total,"
        " last_seq = excluded.last_seq, last_id = excluded.last_id WHERE excluded.total > total",
        (lot, stream, totals.total, totals.last_seq, totals.last_id),
    )
    note_warnings(db, lot, totals.count_warnings)
