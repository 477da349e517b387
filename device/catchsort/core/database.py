"""Opens the station's SQLite files, and sets damaged ones aside."""

import itertools
import sqlite3
from pathlib import Path

from catchsort.core.errors import StateError

CHECKED_BYTES = 20_000_000
"""A larger file would take too long to check at start. Damage in it shows when that part is read."""


def open_database(path: Path, schema: str, version: int) -> sqlite3.Connection:
    """A connection on which a commit survives a power cut. `with connection:` is one transaction."""
    connection = sqlite3.connect(path, timeout=1, check_same_thread=False)
    try:
        found = connection.execute("PRAGMA user_version").fetchone()[0]
        if found > version:
            raise StateError(f"{path} was written by a newer Catchsort: upgrade this station")
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA journal_size_limit = 8000000")
        if found == 0:
            connection.executescript(f"BEGIN; {schema}; PRAGMA user_version = {version}; COMMIT")
        elif path.stat().st_size < CHECKED_BYTES:
            (report,) = connection.execute("PRAGMA quick_check(1)").fetchone()
            if report != "ok":
                raise sqlite3.DatabaseError(report.splitlines()[-1])
    except BaseException:
        connection.close()
        raise
    return connection


def is_damage(error: Exception) -> bool:
    """Whether the file is at fault. A full or failing disk is an OperationalError, and may pass."""
    if isinstance(error, sqlite3.OperationalError):
        return str(error).startswith(("no such", "table ", "unsupported file format", "Could not decode"))
    return isinstance(error, ValueError) or type(error) is sqlite3.DatabaseError


def set_aside(path: Path) -> Path:
    """Rename a damaged database and its log, keeping any that were set aside before."""
    names = (path.with_name(f"{path.stem}.damaged-{number}{path.suffix}") for number in itertools.count(1))
    kept = next(name for name in names if not name.exists())
    for suffix in ("-wal", "-shm", ""):
        if (part := Path(f"{path}{suffix}")).exists():
            part.rename(f"{kept}{suffix}")
    return kept
