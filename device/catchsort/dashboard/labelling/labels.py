"""The labels that people give, task by task, to one photo or to a whole lot."""

import json
import sqlite3
import time
from typing import Literal

from catchsort.core.errors import CatchsortError
from catchsort.core.reasons import Reason
from catchsort.core.types import LABELS, Task
from catchsort.dashboard.database import Database
from catchsort.dashboard.labelling.tasks import UNSURE, Tasks

Queue = Literal["doubtful", "random", "called-sick", "suspect", "picked"]
"""How a photo came before its reviewer. `picked` ones were opened by hand, and so are no fair sample."""
FAIR: tuple[Queue, ...] = ("random", "called-sick")
"""Queues in which chance decides what is seen."""

MODEL_UNSURE = tuple(
    reason.value
    for reason in (
        *(Reason.DOUBTFUL, Reason.FOREIGN, Reason.NO_MISS_RATE, Reason.MODEL_FAILED, Reason.OVERLOADED),
        *(Reason.NO_VIEW, Reason.TOO_SMALL, Reason.BLOWN_OUT, Reason.BLURRED, Reason.CAMERA_FAULT),
    )
)
"""A lane rule or the gate can also send an animal to `check`, which says nothing about the model."""

LOT_LABEL_COVERS = (
    "w.lot = p.lot AND (w.last_seq IS NULL OR (p.stream, p.seq) <= (w.last_stream, w.last_seq))"
)
"""Joins `lot_labels w` to `photos p`."""


class LabelledMeanwhile(CatchsortError):
    """Someone else has labelled the photo since it was shown."""


class Labels:
    def __init__(self, database: Database, tasks: Tasks) -> None:
        self._database = database
        self._tasks = tasks

    def label(
        self,
        photo: int,
        task: Task,
        label: str | None,
        *,
        queue: Queue = "picked",
        reviewer: str | None = None,
        seen: str | None = None,
    ) -> None:
        """Give, change or with None remove a label. `seen` is the label that the reviewer was shown.

        Repeating a call changes nothing, so one whose answer was lost can be sent again.
        """
        self._check(task, None if label == UNSURE else label)
        with self._database.writing() as db:
            held = db.execute("SELECT * FROM labels WHERE photo = ? AND task = ?", (photo, task)).fetchone()
            earlier = (held["label"], held["queue"]) if held else (None, None)
            if earlier[0] != seen and (held is None or held["reviewer"] != reviewer):
                if earlier[0] == label:
                    return
                now = "cannot tell" if earlier[0] == UNSURE else earlier[0] or "no label"
                raise LabelledMeanwhile(f"Someone else has just labelled that photo: {now}. Theirs is kept.")
            if label is None:
                db.execute("DELETE FROM labels WHERE photo = ? AND task = ?", (photo, task))
                return
            if earlier[0] != seen:  # the same reviewer's second try
                earlier = held["earlier_label"], held["earlier_queue"]
            event = db.execute(
                "SELECT e.* FROM photos p JOIN events e ON e.id = p.event WHERE p.id = ?", (photo,)
            ).fetchone()
            if event is None:
                raise CatchsortError("That photo is no longer kept.")
            if held and held["queue"] in FAIR and queue != "random":
                queue = held["queue"]  # a correction leaves the photo in its sample
            db.execute(
                "INSERT OR REPLACE INTO labels VALUES (?,?,?,?,?,?,?,?,?,?,?)",
                (
                    *(photo, task, label, next_time(db), queue, reviewer, *earlier),
                    *(event["lot"], verdict(event, task), event["doubt"]),
                ),
            )

    def last(self, task: Task, reviewer: str) -> int | None:
        """The photo that this reviewer can undo next."""
        query = "SELECT photo FROM labels WHERE task = ? AND reviewer = ? ORDER BY at DESC LIMIT 1"
        photo: int | None = self._database.value(query, (task, reviewer))
        return photo

    def undo(self, photo: int, task: Task, reviewer: str) -> None:
        """Put back what was there before, unless the label has since become someone else's."""
        own, values = "WHERE photo = ? AND task = ? AND reviewer = ?", (photo, task, reviewer)
        with self._database.writing() as db:
            db.execute(f"DELETE FROM labels {own} AND earlier_label IS NULL", values)
            db.execute(
                "UPDATE labels SET label = earlier_label, queue = earlier_queue, at = 0, reviewer = NULL,"
                f" earlier_label = NULL, earlier_queue = NULL {own}",
                values,
            )

    def of_photo(self, photo: int | None) -> dict[Task, str]:
        rows = self._database.rows("SELECT task, label FROM labels WHERE photo = ?", (photo,))
        return {row["task"]: row["label"] for row in rows}

    def from_lot(self, photo: int | None) -> dict[Task, str]:
        query = f"SELECT task, label FROM photos p JOIN lot_labels w ON {LOT_LABEL_COVERS} WHERE p.id = ?"
        return {row["task"]: row["label"] for row in self._database.rows(query, (photo,))}

    def label_lot(self, lot: int, task: Task, label: str | None) -> None:
        self._check(task, label)
        if label is None:
            self._database.write("DELETE FROM lot_labels WHERE lot = ? AND task = ?", (lot, task))
        else:
            self._database.write(
                "REPLACE INTO lot_labels (lot, task, label) VALUES (?,?,?)", (lot, task, label)
            )

    def close_lot_labels(self, lot: int, animals: int) -> None:
        """Keep a lot's labels to the animals that it has now, as it is about to get others."""
        self._database.write(
            "UPDATE lot_labels SET animals = ?2, (last_stream, last_seq) = ("
            " SELECT stream, seq FROM events WHERE lot = ?1 ORDER BY stream DESC, seq DESC LIMIT 1"
            ") WHERE lot = ?1 AND animals IS NULL",
            (lot, animals),
        )

    def _check(self, task: Task, label: str | None) -> None:
        classes = self._tasks.all().get(task)
        if classes is None or label not in (*classes, None):
            raise ValueError(f"{label!r} is not a {task} label")


def verdict(event: sqlite3.Row, task: Task) -> str | None:
    """The class that the station gave. None for a further task that its models did not have."""
    name: str | None = event[task] if task in LABELS else json.loads(event["tasks"] or "{}").get(task)
    return name


def next_time(db: sqlite3.Connection) -> float:
    """Later than every label even if the clock has stepped back, since undoing goes by this order."""
    latest = "SELECT max(at) FROM (SELECT max(at) AS at FROM labels UNION SELECT max(at) FROM suspects)"
    return max(time.time(), float(db.execute(latest).fetchone()[0] or 0) + 0.001)
