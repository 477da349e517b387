"""Every alarm that was raised, stored so that it and its acknowledgement outlive a restart."""

import time
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from catchsort.dashboard.database import Database

Kind = Literal["sick", "rise", "misses", "blind", "not_sorting", "clash", "quiet"]
TITLES: dict[Kind, str] = {
    "sick": "sick",
    "rise": "more sick",
    "misses": "sick animals pass",
    "blind": "no picture",
    "not_sorting": "not sorting",
    "clash": "two of one name",
    "quiet": "offline",
}
"""The most serious first."""
ABOUT_A_LOT: tuple[Kind, ...] = ("sick", "rise")
"""The animals are still sick when their lot has ended, so these stay in view until someone has seen them."""


@dataclass(frozen=True)
class Entry:
    id: int
    station: int
    kind: Kind
    lot: int | None
    level: float | None
    message: str
    raised: float
    cleared: float | None
    acknowledged: float | None

    @property
    def title(self) -> str:
        return TITLES[self.kind]


class AlarmLog:
    def __init__(self, database: Database) -> None:
        self._database = database

    def holding(self) -> list[Entry]:
        return self._entries("cleared IS NULL")

    def unseen(self) -> list[Entry]:
        """Those that need someone's attention, the most serious and then the newest first."""
        entries = self._entries(
            f"acknowledged IS NULL AND (cleared IS NULL OR kind IN {ABOUT_A_LOT}) ORDER BY id DESC"
        )
        return sorted(entries, key=lambda entry: list(TITLES).index(entry.kind))

    def of_lot(self, lot: int | None) -> list[Entry]:
        return self._entries("lot = ? ORDER BY id DESC LIMIT 5", lot)

    def latest(self, count: int) -> list[Entry]:
        return self._entries("1 ORDER BY id DESC LIMIT ?", count)

    def add(self, station: int, kind: Kind, message: str, lot: int | None, level: float) -> None:
        self._database.write(
            "INSERT INTO alarms (station, kind, lot, level, message, raised) VALUES (?,?,?,?,?,?)",
            (station, kind, lot, level, message, time.time()),
        )

    def reword(self, entry: Entry, message: str) -> None:
        with self._database.writing(durable=False) as db:
            db.execute("UPDATE alarms SET message = ? WHERE id = ?", (message, entry.id))

    def clear(self, entry: Entry) -> None:
        self._database.write("UPDATE alarms SET cleared = ? WHERE id = ?", (time.time(), entry.id))

    def acknowledge(self, ids: Collection[int]) -> None:
        with self._database.writing() as db:
            query = "UPDATE alarms SET acknowledged = ? WHERE id = ? AND acknowledged IS NULL"
            db.executemany(query, [(time.time(), each) for each in ids])

    def _entries(self, where: str, *values: object) -> list[Entry]:
        return [Entry(**row) for row in self._database.rows(f"SELECT * FROM alarms WHERE {where}", values)]
