"""Keeps the stations' photos, within a cap that never takes a labelled one."""

import sqlite3

from catchsort.dashboard.database import Database
from catchsort.protocol.photos import Photo

MAX_BYTES = 2 * 10**9
MAX_UNLABELLED = 100_000
NEWEST_KEPT = 5000
"""The live page and a lot that has just ended need their routine photos."""

_UNLABELLED = (
    "FROM photos p WHERE NOT EXISTS (SELECT 1 FROM labels WHERE photo = p.id)"
    " AND NOT EXISTS (SELECT 1 FROM lot_labels WHERE lot = p.lot)"
)


class Photos:
    def __init__(self, database: Database) -> None:
        self._database = database

    def picture(self, photo: int, *, evidence: bool = False) -> bytes | None:
        """The JPEG file exactly as the station sent it, since it carries the animal's outline."""
        column = "evidence" if evidence else "jpeg"
        jpeg: bytes | None = self._database.value(f"SELECT {column} FROM pictures WHERE id = ?", (photo,))
        return jpeg

    def count(self, lot: int) -> int:
        return int(self._database.value("SELECT count(*) FROM photos WHERE lot = ?", (lot,)))

    def of_the_sick(self, lot: int, count: int) -> list[sqlite3.Row]:
        """Those labelled sick, then those that only the model calls sick; the first of each."""
        return self._database.rows(
            "SELECT p.id AS photo, p.event, p.seq, p.has_evidence, l.label FROM photos p"
            " LEFT JOIN labels l ON l.photo = p.id AND l.task = 'health'"
            " WHERE p.lot = ? AND (l.label = 'sick' OR p.called_sick AND l.label IS NOT 'healthy')"
            " ORDER BY l.label IS NOT 'sick', p.id LIMIT ?",
            (lot, count),
        )


def store(db: sqlite3.Connection, photo: Photo) -> None:
    evidence = photo.evidence_jpeg or None
    added = db.execute(
        "INSERT OR IGNORE INTO photos (event, bytes, has_evidence) VALUES (?, ?, ?)",
        (photo.id, len(photo.jpeg) + len(evidence or b""), evidence is not None),
    )
    if added.rowcount:
        db.execute("INSERT INTO pictures VALUES (?, ?, ?)", (added.lastrowid, photo.jpeg, evidence))


def match_events(db: sqlite3.Connection) -> None:
    """A photo can arrive before its event, when that has to be resent."""
    db.execute(
        "UPDATE photos SET (lot, stream, seq, chosen, called_sick, demo) = ("
        " SELECT lot, stream, seq, chosen, health = 'sick' AND doubt IS NULL, demo"
        " FROM events WHERE id = photos.event"
        ") WHERE lot IS NULL AND EXISTS (SELECT 1 FROM events WHERE id = photos.event)"
    )


def trim(db: sqlite3.Connection, max_bytes: int = MAX_BYTES, newest_kept: int = NEWEST_KEPT) -> None:
    """Routine photos go first, then doubtful ones, the sick and the random sample; the oldest first."""
    count, used = db.execute(f"SELECT count(*), total(bytes) {_UNLABELLED}").fetchone()
    if used <= max_bytes and count <= MAX_UNLABELLED:
        return
    dropped = []
    for photo, size in db.execute(
        f"SELECT p.id, bytes {_UNLABELLED} ORDER BY p.id > (SELECT max(id) FROM photos) - ?,"
        " chosen = 'random', called_sick, chosen = 'doubtful', p.id",
        (newest_kept,),
    ).fetchall():
        if used <= max_bytes and count <= MAX_UNLABELLED:
            break
        dropped.append((photo,))
        count, used = count - 1, used - size
    db.executemany("DELETE FROM photos WHERE id = ?", dropped)
