import contextlib
import sqlite3

import pytest

from catchsort.core.disk.database import is_damage, is_full, is_locked, open_database
from catchsort.core.errors import StateError

FIRST = """
CREATE TABLE fish (name TEXT DEFAULT 'a;b');  -- a comment; with a semicolon
CREATE TABLE counts (n INTEGER); INSERT INTO counts VALUES (0);
CREATE TRIGGER added AFTER INSERT ON fish BEGIN UPDATE counts SET n = n + 1; END  -- the end"""
SECOND = "ALTER TABLE fish ADD COLUMN mm INTEGER"


def third(connection):
    connection.execute("UPDATE fish SET mm = 7")


def rows(path, migrations, query):
    with contextlib.closing(open_database(path, migrations)) as connection, connection:
        return connection.execute(query).fetchall()


@pytest.fixture
def path(tmp_path):
    rows(tmp_path / "a.db", [FIRST], "INSERT INTO fish DEFAULT VALUES")
    return tmp_path / "a.db"


def test_missing_migrations_run_once_and_in_order(path):
    for _ in range(2):
        assert rows(path, [FIRST, SECOND, third], "SELECT * FROM fish, counts") == [("a;b", 7, 1)]


def test_a_failed_migration_changes_nothing_and_is_not_damage(path):
    with pytest.raises(sqlite3.Error) as failure:
        open_database(path, [FIRST, SECOND, "DELETE FROM fish; SELECT * FROM gone"])
    assert not is_damage(failure.value)
    assert rows(path, [FIRST], "SELECT * FROM fish") == [("a;b",)]


def test_a_newer_file_is_refused_untouched(path):
    rows(path, [FIRST, SECOND], "SELECT 1")
    before = path.read_bytes()
    with pytest.raises(StateError, match="newer Catchsort"):
        open_database(path, [FIRST])
    assert path.read_bytes() == before


def test_a_dumped_and_reloaded_file_is_migrated(path, tmp_path):
    with (
        contextlib.closing(sqlite3.connect(path)) as old,
        contextlib.closing(sqlite3.connect(tmp_path / "b.db")) as new,
    ):
        new.executescript("\n".join(old.iterdump()))
    assert rows(tmp_path / "b.db", [FIRST, SECOND, third], "SELECT * FROM fish") == [("a;b", 7)]


def test_errors_are_told_apart(path, tmp_path):
    def kinds(work):
        with pytest.raises(sqlite3.Error) as failure:
            work()
        return [kind for kind in (is_damage, is_full, is_locked) if kind(failure.value)]

    one, other = (open_database(path, [FIRST], timeout=0) for _ in range(2))
    one.execute("PRAGMA max_page_count = 1")
    assert kinds(lambda: one.execute("INSERT INTO fish VALUES (zeroblob(100000))")) == [is_full]
    one.execute("DELETE FROM fish")
    assert kinds(lambda: other.execute("DELETE FROM fish")) == [is_locked]
    assert kinds(lambda: one.execute("SELECT weight FROM fish")) == []
    (tmp_path / "b.db").write_bytes(b"no database" * 100)
    assert kinds(lambda: open_database(tmp_path / "b.db", [FIRST])) == [is_damage]
