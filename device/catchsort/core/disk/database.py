"""Opens every SQLite file of Catchsort, brings its schema up to date, and tells SQLite's errors apart."""

import contextlib
import itertools
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from catchsort.core.disk.versions import refuse_newer

Migration = str | Callable[[sqlite3.Connection], None]
"""An SQL script, or a function that neither commits nor calls `executescript`."""

CHECKED_BYTES = 20_000_000
"""A larger file would take too long to check at start. Damage in it shows when that part is read."""

_BUSY, _LOCKED, _CORRUPT, _FULL, _NOT_A_DATABASE = 5, 6, 11, 13, 26


def open_database(path: Path, migrations: Sequence[Migration], *, timeout: float = 1) -> sqlite3.Connection:
    """A connection on which a commit survives a power cut. `with connection:` is one transaction.

    The first migration makes the schema, and each later one changes it. A file's version is the number
    that it has had. Those that it lacks run in one transaction, so a failure leaves it as it was.
    Never change a released migration: add another.

    Raises StateError for a file from a later Catchsort, and otherwise sqlite3.Error.
    """
    connection = sqlite3.connect(path, timeout=timeout, check_same_thread=False)
    try:
        found = _version(connection)
        refuse_newer(path, found, len(migrations))
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA journal_size_limit = 8000000")
        if found and path.stat().st_size < CHECKED_BYTES:
            (report,) = connection.execute("PRAGMA quick_check(1)").fetchone()
            if report != "ok":
                raise sqlite3.DatabaseError(report.splitlines()[-1])
        if found < len(migrations):
            _migrate(connection, migrations)
        connection.execute("PRAGMA foreign_keys = ON")  # only now: dropping a table must not cascade
    except BaseException:
        connection.close()
        raise
    return connection


def is_damage(error: Exception) -> bool:
    """Whether the file's bytes are at fault. An unexpected schema, or a full or failing disk, is not."""
    if (code := _code(error)) in (_CORRUPT, _NOT_A_DATABASE):
        return True
    if isinstance(error, sqlite3.OperationalError):  # these two have no code of their own
        return str(error).startswith(("unsupported file format", "Could not decode"))
    return code is None and type(error) is sqlite3.DatabaseError


def is_full(error: Exception) -> bool:
    """Whether the disk has no room left."""
    return _is(error, (_FULL,), "is full")


def is_locked(error: Exception) -> bool:
    """Whether another connection holds the database."""
    return _is(error, (_BUSY, _LOCKED), "is locked")


def set_aside(path: Path) -> Path:
    """Rename a damaged database and its log, keeping any that were set aside before. Close it first."""
    names = (path.with_name(f"{path.stem}.damaged-{number}{path.suffix}") for number in itertools.count(1))
    kept = next(name for name in names if not name.exists())
    for suffix in ("-wal", "-shm", ""):
        if (part := Path(f"{path}{suffix}")).exists():
            part.rename(f"{kept}{suffix}")
    return kept


def _code(error: Exception) -> int | None:
    """SQLite's primary result code, which Python gives from 3.11 on."""
    code: int | None = getattr(error, "sqlite_errorcode", None)
    return None if code is None else code & 0xFF


def _is(error: Exception, codes: Sequence[int], words: str) -> bool:
    code = _code(error)
    return isinstance(error, sqlite3.Error) and (words in str(error) if code is None else code in codes)


def _version(connection: sqlite3.Connection) -> int:
    version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    return version


def _migrate(connection: sqlite3.Connection, migrations: Sequence[Migration]) -> None:
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        done = _version(connection) or _version_by_columns(connection, migrations)
        for migration in migrations[done:]:
            _apply(connection, migration)
        connection.execute(f"PRAGMA user_version = {len(migrations)}")


def _version_by_columns(connection: sqlite3.Connection, migrations: Sequence[Migration]) -> int:
    """A backup made with SQLite's `.dump` has its tables, but has lost its version."""
    if columns := _columns(connection):
        with contextlib.closing(sqlite3.connect(":memory:")) as blank:
            for version, migration in enumerate(migrations, 1):
                _apply(blank, migration)
                if _columns(blank) == columns:
                    return version
    return 0


def _columns(connection: sqlite3.Connection) -> set[tuple[str, str]]:
    query = (
        "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c "
        "WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%'"
    )
    return set(connection.execute(query))


def _apply(connection: sqlite3.Connection, migration: Migration) -> None:
    if isinstance(migration, str):
        for statement in _statements(migration):  # `executescript` would commit first
            connection.execute(statement)
    else:
        migration(connection)


def _statements(script: str) -> Iterator[str]:
    statement = ""
    for piece in script.split(";"):
        statement += f"{piece};"
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
    yield statement  # what ends in a comment, or nothing
