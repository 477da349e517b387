"""Finds single animals: the latest at a station, one by its id, and those of a lot that fit a filter."""

import json
import sqlite3
from dataclasses import dataclass
from typing import Any

from catchsort.core.types import LABELS, Task
from catchsort.core.verdict import REJECT
from catchsort.dashboard.database import Database
from catchsort.dashboard.fleet import Station

PAGE = 60
SEARCHED = 200_000
"""One page looks through at most this many animals, so that a rare kind in a huge lot is no wait."""
LATEST_SEARCHED = 200

Place = tuple[int, int]
"""An animal's stream and number."""
NEWEST: Place = 2**62, 0

_WITH_PHOTO = "e.*, p.id AS photo, p.has_evidence"
_PHOTO = "LEFT JOIN photos p ON p.event = e.id"
_NEWEST_FIRST = "ORDER BY e.stream DESC, e.seq DESC"


@dataclass(frozen=True)
class Filter:
    lane: str | None = None
    verdict: tuple[Task, str] | None = None
    label: tuple[Task, str] | None = None
    """An empty task is any label, and an empty class is none for that task."""
    seq: int | None = None

    def where(self) -> tuple[str, dict[str, Any]]:
        """Conditions on `events e`."""
        tests: list[str] = ["1"]
        values: dict[str, Any] = {"lane": self.lane, "seq": self.seq}
        if self.lane is not None:
            tests.append("e.lane = :lane")
        if self.seq is not None:
            tests.append("e.stream IN (SELECT id FROM streams) AND e.seq = :seq")
        if self.verdict is not None:
            task, name = self.verdict
            tests.append(f"e.{task} = :verdict" if task in LABELS else "instr(e.tasks, :verdict)")
            values["verdict"] = name if task in LABELS else json.dumps({task: name})[1:-1]
        if self.label is not None:
            task, name = values["task"], values["label"] = self.label
            labelled = "SELECT event FROM labels JOIN photos ON id = photo WHERE labels.lot = :lot"
            labelled += " AND task = :task" * bool(task) + " AND label = :label" * bool(name)
            tests.append(f"e.id {'NOT IN' if task and not name else 'IN'} ({labelled})")
        return " AND ".join(tests), values

    @property
    def is_indexed(self) -> bool:
        """Whether its animals are found without looking through the lot."""
        return self.seq is not None or (self.label is not None and bool(self.label[1] or not self.label[0]))


class Animals:
    def __init__(self, database: Database) -> None:
        self._database = database

    def by_id(self, event: str) -> sqlite3.Row | None:
        return self._describe("e.id = ?", event)

    def by_photo(self, photo: int | None) -> sqlite3.Row | None:
        return self._describe("e.id = (SELECT event FROM photos WHERE id = ?)", photo)

    def latest(self, station: Station, count: int) -> list[sqlite3.Row]:
        """The current lot's newest: those with a photo if photos are arriving, since their rate is capped."""
        rows = self._database.rows(
            f"SELECT {_WITH_PHOTO} FROM events e {_PHOTO}"
            " WHERE e.lot = (SELECT id FROM lots WHERE station = ?1 AND name = ?2)"
            " AND e.stream = (SELECT id FROM streams WHERE station = ?1 AND name = ?3)"
            " ORDER BY e.seq DESC LIMIT ?4",
            (station.id, station.lot or "", station.stream, LATEST_SEARCHED),
        )
        return ([row for row in rows if row["photo"]] or rows)[:count]

    def page(
        self, lot: int, wanted: Filter, before: Place = NEWEST
    ) -> tuple[list[sqlite3.Row], Place | None]:
        """Newest first, and where the next page begins if there may be one."""
        rows, floor = self._search(_WITH_PHOTO, lot, wanted, before, f"{_NEWEST_FIRST} LIMIT {PAGE + 1}")
        return rows[:PAGE], (rows[PAGE - 1]["stream"], rows[PAGE - 1]["seq"]) if rows[PAGE:] else floor

    def without_photo(self, lot: int, wanted: Filter, most: int) -> dict[str, list[int]]:
        """The numbers, by stream, of animals whose photo is not here: rejects first, then the newest."""
        order = f"ORDER BY e.lane != '{REJECT}', e.stream DESC, e.seq DESC LIMIT {most}"
        columns = "(SELECT name FROM streams WHERE id = e.stream), e.seq"
        found: dict[str, list[int]] = {}
        for stream, seq in self._search(columns, lot, wanted, NEWEST, f"AND p.id IS NULL {order}")[0]:
            found.setdefault(stream, []).append(seq)
        return found

    def _search(
        self, columns: str, lot: int, wanted: Filter, before: Place, ending: str
    ) -> tuple[list[sqlite3.Row], Place | None]:
        """Also returns the oldest place that was looked at, unless that was the lot's start."""
        tests, values = wanted.where()
        values |= {"lot": lot, "stream": before[0], "before": before[1]}
        earlier = "e.lot = :lot AND (e.stream, e.seq) < (:stream, :before)"
        floor = None
        if not wanted.is_indexed:
            query = (
                f"SELECT stream, seq FROM events e WHERE {earlier} {_NEWEST_FIRST} LIMIT 1 OFFSET {SEARCHED}"
            )
            floor = self._database.row(query, values)
        elif wanted.seq is not None:
            earlier = "e.lot = :lot"
        else:
            earlier = f"+{earlier}"  # keeps SQLite from walking the whole lot
        if floor is not None:
            earlier += f" AND (e.stream, e.seq) >= ({floor[0]}, {floor[1]})"
        query = f"SELECT {columns} FROM events e {_PHOTO} WHERE {earlier} AND {tests} {ending}"
        return self._database.rows(query, values), None if floor is None else (floor[0], floor[1])

    def _describe(self, test: str, value: object) -> sqlite3.Row | None:
        return self._database.row(
            f"SELECT {_WITH_PHOTO}, lots.name AS lot_name, lots.station, stations.name AS station_name,"
            f" streams.name AS stream_name FROM events e {_PHOTO} JOIN lots ON lots.id = e.lot"
            " JOIN streams ON streams.id = e.stream"
            f" JOIN stations ON stations.id = lots.station WHERE {test}",
            (value,),
        )
