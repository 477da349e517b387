"""The review queues, and the labels that operators give to one photo or to a whole lot."""

import sqlite3
import time
from collections import Counter
from typing import Literal

from catchsort.core.types import LABELS, Task
from catchsort.dashboard.database import Database

Queue = Literal["doubtful", "random"]
QUEUES: tuple[Queue, ...] = ("doubtful", "random")
UNSURE = "unsure"
"""Looked at and left without a label. It leaves the queue and stays out of the data set."""

_OWN = f"nullif(p.health, '{UNSURE}') IS NOT NULL OR nullif(p.sex, '{UNSURE}') IS NOT NULL"
LABELLED = f"""
SELECT * FROM (
    SELECT p.id, p.event, lots.name AS lot, lots.demo,
        iif({_OWN}, nullif(p.health, '{UNSURE}'), iif(p.health IS NULL, lots.health, NULL)) AS health,
        iif({_OWN}, nullif(p.sex, '{UNSURE}'), iif(p.sex IS NULL, lots.sex, NULL)) AS sex,
        iif({_OWN}, iif(p.chosen = 'random', 'random', 'doubtful'), 'lot') AS chosen
    FROM photos p JOIN lots ON lots.id = p.lot
) WHERE health IS NOT NULL OR sex IS NOT NULL
"""
"""Every labelled photo. One with its own label takes none from its lot, which would tie it to the tank."""


class Labels:
    def __init__(self, database: Database) -> None:
        self._database = database

    def waiting(self, task: Task) -> Counter[str]:
        rows = self._database.rows(f"SELECT p.chosen, count(*) {_unreviewed(task)} GROUP BY 1")
        return Counter({row[0]: row[1] for row in rows})

    def next_photos(self, task: Task, queue: Queue, count: int) -> list[int]:
        """Newest first, which is blind to the verdict; those that have their lot's label come last."""
        order = f"ORDER BY lots.{task} IS NOT NULL, p.id DESC"
        query = f"SELECT p.id {_unreviewed(task)} AND p.chosen = ? {order} LIMIT ?"
        return [photo for (photo,) in self._database.rows(query, (queue, count))]

    def describe(self, photo: int) -> sqlite3.Row | None:
        return self._database.row(
            "SELECT p.id AS photo, p.chosen, p.has_evidence, p.health AS health_label, p.sex AS sex_label,"
            " e.seq, e.health, e.health_p, e.sex, e.lane, e.reason, e.length_mm,"
            " lots.name AS lot, stations.name AS station"
            " FROM photos p JOIN events e ON e.id = p.event JOIN lots ON lots.id = p.lot"
            " JOIN stations ON stations.id = lots.station WHERE p.id = ?",
            (photo,),
        )

    def last_labelled(self, task: Task) -> sqlite3.Row | None:
        row = self._database.row(
            f"SELECT id FROM photos WHERE {task}_at IS NOT NULL ORDER BY {task}_at DESC LIMIT 1"
        )
        return None if row is None else self.describe(row["id"])

    def label(self, photo: int, task: Task, label: str | None) -> None:
        """None takes a label back."""
        if label not in (*LABELS[task], UNSURE, None):
            raise ValueError(f"{label!r} is not a {task} label")
        with self._database.writing() as db:
            # Later than every other label even if the clock has stepped back, since undo goes by this order.
            (latest,) = db.execute(
                f"SELECT max({task}_at) FROM photos WHERE {task}_at IS NOT NULL"
            ).fetchone()
            at = label and max(time.time(), (latest or 0) + 0.001)
            db.execute(f"UPDATE photos SET {task} = ?, {task}_at = ? WHERE id = ?", (label, at, photo))

    def label_lot(self, lot: int, task: Task, label: str | None) -> None:
        if label not in (*LABELS[task], None):
            raise ValueError(f"{label!r} is not a {task} label")
        with self._database.writing() as db:
            db.execute(f"UPDATE lots SET {task} = ? WHERE id = ?", (label, lot))

    def counts(self) -> Counter[tuple[str, str]]:
        """The data set's photos by label and how they were chosen; ("", "") counts them all."""
        counts: Counter[tuple[str, str]] = Counter()
        query = f"SELECT health, sex, chosen, count(*) FROM ({LABELLED}) GROUP BY 1, 2, 3"
        for health, sex, chosen, count in self._database.rows(query):
            counts.update({("", ""): count} | {(label, chosen): count for label in (health, sex) if label})
        return counts

    def photo_count(self, lot: int) -> int:
        return int(self._database.rows("SELECT count(*) FROM photos WHERE lot = ?", (lot,))[0][0])

    def without_photo(self, lot: int, limit: int) -> dict[str, list[int]]:
        """The lot's newest animals whose photo has not arrived: their numbers, by stream."""
        found: dict[str, list[int]] = {}
        for stream, seq in self._database.rows(
            "SELECT streams.name, seq FROM events e JOIN streams ON streams.id = e.stream WHERE lot = ?"
            " AND NOT EXISTS (SELECT 1 FROM photos WHERE event = e.id)"
            " ORDER BY e.stream DESC, seq DESC LIMIT ?",
            (lot, limit),
        ):
            found.setdefault(stream, []).append(seq)
        return found

    def picture(self, photo: int, *, evidence: bool = False) -> bytes | None:
        row = self._database.row(
            f"SELECT {'evidence' if evidence else 'jpeg'} FROM pictures WHERE id = ?", (photo,)
        )
        return None if row is None else row[0]


def _unreviewed(task: Task) -> str:
    """A lot's label settles its doubtful photos. Its random ones stay, since thresholds need their own."""
    return (
        f"FROM photos p CROSS JOIN lots ON lots.id = p.lot WHERE p.{task} IS NULL"
        f" AND (p.chosen = 'random' OR p.chosen = 'doubtful' AND lots.{task} IS NULL)"
    )
