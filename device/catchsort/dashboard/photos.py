"""Keeps the stations' photos, within a cap that never takes a labelled one."""

import sqlite3

from catchsort.protocol.photos import Photo

MAX_BYTES = 2 * 10**9
MAX_UNLABELLED = 100_000
NEWEST_KEPT = 5000
"""The live page and a lot that has just ended need their routine photos."""

_UNLABELLED = (
    "FROM photos p LEFT JOIN lots ON lots.id = p.lot"
    " WHERE coalesce(p.health, p.sex, lots.health, lots.sex) IS NULL"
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
        "UPDATE photos SET (lot, chosen) = (SELECT lot, chosen FROM events WHERE id = photos.event)"
        " WHERE lot IS NULL AND EXISTS (SELECT 1 FROM events WHERE id = photos.event)"
    )


def trim(db: sqlite3.Connection, max_bytes: int = MAX_BYTES, newest_kept: int = NEWEST_KEPT) -> None:
    """Routine photos go first, then doubtful ones, then the random sample; the oldest of each first."""
    count, used = db.execute(f"SELECT count(*), total(bytes) {_UNLABELLED}").fetchone()
    if used <= max_bytes and count <= MAX_UNLABELLED:
        return
    dropped = []
    for photo, size in db.execute(
        f"SELECT p.id, bytes {_UNLABELLED} ORDER BY p.id > (SELECT max(id) FROM photos) - ?,"
        " chosen = 'random', chosen = 'doubtful', p.id",
        (newest_kept,),
    ).fetchall():
        if used <= max_bytes and count <= MAX_UNLABELLED:
            break
        dropped.append((photo,))
        count, used = count - 1, used - size
    db.executemany("DELETE FROM photos WHERE id = ?", dropped)
