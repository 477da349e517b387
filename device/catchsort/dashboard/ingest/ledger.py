"""Stores each event once, and moves the tallies in the same transaction, so that they cannot drift."""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timezone

from catchsort.dashboard.ingest.spans import Spans
from catchsort.protocol.events import AnimalEvent
from catchsort.protocol.photos import chosen

BLOCK = 20
"""Animals in one step of the sick share over time."""
POOR_VIEWS = ("clump", "partly seen")
"""A model's error rates were measured on whole, single animals, so these count as not judged."""
LONGEST_MM = 5000
LATEST_TIME = 2**33


@dataclass
class Stream:
    """What has arrived of one station database's numbered events."""

    id: int
    name: str
    held: Spans
    settled: Spans
    """Held, or no longer stored by the station."""
    due: int
    """The highest number that should have arrived by now."""

    @classmethod
    def from_row(cls, row: sqlite3.Row) -> "Stream":
        held, settled = (Spans(json.loads(row[name])) for name in ("held", "settled"))
        return cls(row["id"], row["name"], held, settled, row["due"])


@dataclass
class LotChange:
    began: float
    ended: float
    demo: bool = False
    clock_unsure: bool = False


@dataclass
class Changes:
    tallies: Counter[tuple[int, str, str]] = field(default_factory=Counter)
    lengths: Counter[tuple[int, int]] = field(default_factory=Counter)
    blocks: dict[tuple[int, int, int], tuple[float, int, int]] = field(default_factory=dict)
    lots: dict[int, LotChange] = field(default_factory=dict)


class Ledger:
    """For the feed's thread alone. After a failed transaction, make a new one."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection
        self._lots: dict[tuple[int, str], int] = {}
        self._changes = Changes()
        self._touched: dict[int, Stream] = {}
        self.streams: dict[int, dict[str, Stream]] = {}
        """By station id and name."""
        for row in connection.execute("SELECT * FROM streams ORDER BY id"):
            self.streams.setdefault(row["station"], {})[row["name"]] = Stream.from_row(row)

    def stream(self, station: int, name: str) -> Stream:
        """The stream, to be saved at the next `flush`."""
        streams = self.streams.setdefault(station, {})
        if name not in streams:
            self._db.execute("INSERT INTO streams (station, name) VALUES (?, ?)", (station, name))
            row = self._db.execute("SELECT * FROM streams WHERE id = last_insert_rowid()").fetchone()
            streams[name] = Stream.from_row(row)
        self._touched[streams[name].id] = streams[name]
        return streams[name]

    def add(self, station: int, event: AnimalEvent, now: float) -> bool:
        """False for a repeat."""
        stream = self.stream(station, event.stream)
        stream.held.add(event.seq, event.seq)
        stream.settled.add(event.seq, event.seq)
        lot = self._lot(station, event.lot or "")
        e = event
        row = (e.id, lot, stream.id, e.seq, e.time, e.time_reliable, e.health, e.health_p, e.sex, e.sex_p)
        more = (e.length_mm, e.lane, e.reason, e.gate, e.health_model, e.sex_model, e.demo, chosen(e))
        insert = "INSERT OR IGNORE INTO events VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)"
        is_new = self._db.execute(insert, row + more).rowcount > 0
        if is_new:
            self._count(lot, stream.id, event, now)
        return is_new

    def flush(self) -> None:
        changes, self._changes = self._changes, Changes()
        touched, self._touched = self._touched, {}
        write = self._db.executemany
        write(
            "INSERT INTO tallies VALUES (?,?,?,?) ON CONFLICT DO UPDATE SET n = n + excluded.n",
            _flat(changes.tallies.items()),
        )
        write(
            "INSERT INTO lengths VALUES (?,?,?) ON CONFLICT DO UPDATE SET n = n + excluded.n",
            _flat(changes.lengths.items()),
        )
        write(
            "INSERT INTO blocks VALUES (?,?,?,?,?,?) ON CONFLICT DO UPDATE SET"
            " time = min(time, excluded.time), judged = judged + excluded.judged,"
            " sick = sick + excluded.sick",
            [key + value for key, value in changes.blocks.items()],
        )
        write(
            "UPDATE lots SET began = min(ifnull(began, :began), :began), demo = demo OR :demo,"
            " ended = max(ifnull(ended, :ended), :ended), clock_unsure = clock_unsure OR :clock_unsure"
            " WHERE id = :id",
            [{"id": lot, **vars(change)} for lot, change in changes.lots.items()],
        )
        write(
            "UPDATE streams SET held = ?, settled = ?, due = ? WHERE id = ?",
            [(json.dumps(s.held.runs), json.dumps(s.settled.runs), s.due, s.id) for s in touched.values()],
        )

    def _lot(self, station: int, name: str) -> int:
        key = station, name
        if key not in self._lots:
            self._db.execute("INSERT OR IGNORE INTO lots (station, name) VALUES (?, ?)", key)
            found = self._db.execute("SELECT id FROM lots WHERE station = ? AND name = ?", key)
            self._lots[key] = found.fetchone()[0]
        return self._lots[key]

    def _count(self, lot: int, stream: int, event: AnimalEvent, now: float) -> None:
        changes = self._changes
        judged = event.health != "unknown" and event.reason not in POOR_VIEWS
        sick = judged and event.health == "sick"
        keys = [(lot, "health", event.health), (lot, "sex", event.sex), (lot, "lane", event.lane)]
        if event.reason:
            keys.append((lot, "reason", event.reason))
        if event.gate in ("late", "missed"):
            keys.append((lot, "gate", event.gate))
        if judged:
            keys.append((lot, "model", event.health_model or ""))
        if sick:
            keys.append((lot, "judged", "sick"))
        for key in keys:
            changes.tallies[key] += 1
        if event.length_mm is not None and 0 <= event.length_mm <= LONGEST_MM:
            changes.lengths[lot, int(event.length_mm)] += 1

        stamped = read_time(event.time) if event.time_reliable else None
        time = now if stamped is None else stamped
        block = lot, stream, (event.seq - 1) // BLOCK
        earliest, judged_before, sick_before = changes.blocks.get(block, (time, 0, 0))
        changes.blocks[block] = min(earliest, time), judged_before + judged, sick_before + sick
        change = changes.lots.get(lot) or changes.lots.setdefault(lot, LotChange(time, time))
        change.began, change.ended = min(change.began, time), max(change.ended, time)
        change.demo |= event.demo
        change.clock_unsure |= stamped is None


def read_time(text: str) -> float | None:
    try:
        time = datetime.fromisoformat(text.replace("Z", "+00:00"))  # Python 3.10 does not take the Z
        seconds = (time if time.tzinfo else time.replace(tzinfo=timezone.utc)).timestamp()
    except ValueError:
        return None
    return seconds if 0 <= seconds < LATEST_TIME else None


def _flat(items: Iterable[tuple[tuple[object, ...], int]]) -> list[tuple[object, ...]]:
    return [(*key, count) for key, count in items]
