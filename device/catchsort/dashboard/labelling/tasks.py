"""What can be labelled: health, sex, and the tasks that users add or that stations' models declare."""

import json
import re
import sqlite3
from collections.abc import Iterable, Mapping, Sequence

from catchsort.core.errors import SettingsError
from catchsort.core.types import LABELS, Task
from catchsort.core.verdict import UNKNOWN
from catchsort.dashboard.database import Database, fold
from catchsort.dashboard.names import clean_name
from catchsort.model.spec import LONGEST_CLASS, MOST_CLASSES, TASK_NAME, is_taken

UNSURE = "unsure"
"""Looked at and left without a label. It leaves the queue and stays out of the data set."""
MOST_TASKS = 20


class Tasks:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> dict[Task, Sequence[str]]:
        return {**LABELS, **_stored(self._database.connection)}

    def add(self, name: str, classes: Iterable[str]) -> Task:
        """Add a task, or more classes to one. "Egg bearing" becomes `egg_bearing`, as it does in training."""
        task = "_".join(name.lower().split())
        if task in LABELS:
            raise SettingsError(f"The classes of {task} are fixed. Add a task such as disease beside it.")
        if not is_task_name(task):
            raise SettingsError(
                "Pick another name for the task: up to 32 letters from a to z, digits and spaces, "
                "and no word that Catchsort uses itself, such as lot or lane."
            )
        names = [clean_name(each, "A class", LONGEST_CLASS) for each in classes if each.strip()]
        if {UNKNOWN, UNSURE} & set(map(fold, names)):
            raise SettingsError("Leave out unknown and unsure: every task has a Cannot tell button.")
        with self._database.writing() as db:
            stored = _stored(db)
            merged = _merged(stored.get(task, ()), names)
            if not 2 <= len(merged) <= MOST_CLASSES:
                raise SettingsError(f"A task needs from 2 to {MOST_CLASSES} classes, one on each line.")
            if task not in stored and len(stored) >= MOST_TASKS:
                raise SettingsError(f"There are already {MOST_TASKS} tasks. Remove one first.")
            _save(db, task, merged)
        return task

    def remove(self, task: Task, name: str) -> None:
        """Remove a class that no label uses. The task goes with its last class."""
        with self._database.writing() as db:
            for table in ("labels", "lot_labels"):
                if db.execute(f"SELECT 1 FROM {table} WHERE task = ? AND label = ?", (task, name)).fetchone():
                    raise SettingsError(f"Some animals are labelled {name}. Change their labels first.")
            if left := [each for each in _stored(db).get(task, ()) if each != name]:
                _save(db, task, left)
            else:
                db.execute("DELETE FROM tasks WHERE name = ?", (task,))


def is_task_name(name: str) -> bool:
    return bool(re.fullmatch(TASK_NAME, name)) and not is_taken(name)


def note_declared(db: sqlite3.Connection, declared: Mapping[Task, Sequence[str]]) -> None:
    """Take in the further tasks of a station's models."""
    for task in filter(is_task_name, declared):
        stored = _stored(db)
        merged = _merged(stored.get(task, ()), declared[task])[:MOST_CLASSES]
        if merged != stored.get(task, []) and (task in stored or len(stored) < MOST_TASKS):
            _save(db, task, merged)


def _stored(db: sqlite3.Connection) -> dict[Task, list[str]]:
    return {name: json.loads(classes) for name, classes in db.execute("SELECT * FROM tasks ORDER BY name")}


def _save(db: sqlite3.Connection, task: Task, classes: Sequence[str]) -> None:
    db.execute("INSERT OR REPLACE INTO tasks VALUES (?, ?)", (task, json.dumps(classes)))


def _merged(known: Iterable[str], more: Iterable[str]) -> list[str]:
    spellings: dict[str, str] = {}
    for name in (*known, *more):
        spellings.setdefault(fold(name), name)
    return list(spellings.values())
