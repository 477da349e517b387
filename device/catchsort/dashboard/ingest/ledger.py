"""Stores each event once, and moves the tallies in the same transaction, so that they cannot drift."""

import json
import math
import sqlite3
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime, timezone

from catchsort.core.reasons import Reason
from catchsort.core.types import LABELS, Task
from catchsort.dashboard.ingest.spans import Spans
from catchsort.dashboard.labelling.tasks import is_task_name
from catchsort.dashboard.logbook import lot_id
from catchsort.protocol.events import AnimalEvent
from catchsort.protocol.photos import chosen

BLOCK = 20
"""Animals in one step of the sick share over time."""
LARGEST = {"length_mm": 5000, "width_mm": 5000, "area_mm2": 5000**2, "weight_g": 10**6}
"""Anything beyond these is taken as not measured."""
LATEST_TIME = 2**33

_COPIED = (
    *("id", "seq", "time", "time_reliable", "health", "health_p", "sex", "sex_p"),
    *("lane", "reason", "gate", "health_model", "sex_model", "demo"),
)
_COLUMNS = (*_COPIED, *LARGEST, "lot", "stream", "chosen", "doubt", "tasks")
_INSERT = f"INSERT OR IGNORE INTO events ({', '.join(_COLUMNS)}) VALUES ({', '.join('?' * len(_COLUMNS))})"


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

    def hold(self, first: int, last: int) -> None:
        self.held.add(first, last)
        self.settled.add(first, last)


@dataclass
class LotChange:
    began: float
    ended: float
    demo: bool = False
    clock_unsure: bool = False


@dataclass
class Changes:
    tallies: Counter[tuple[int, str, str]] = field(default_factory=Counter)
    sizes: dict[tuple[int, str, float], tuple[int, float, float]] = field(default_factory=dict)
    blocks: dict[tuple[int, int, int], tuple[float, int, int, str | None]] = field(default_factory=dict)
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
        stream.hold(event.seq, event.seq)
        lot = self.lot(station, event.lot)
        fields = vars(event)
        row = (
            *(fields[name] for name in _COPIED),
            *(_measured(event, name) for name in LARGEST),
            *(lot, stream.id, chosen(event), _doubt(event), _task_fields(event)),
        )
        is_new = self._db.execute(_INSERT, row).rowcount > 0
        if is_new:
            self._count(lot, stream.id, event, now)
        return is_new

    def adopt_past(self, station: int, event: AnimalEvent) -> None:
        """An event held under another stream shows a renamed or restored station, whose past is here too."""
        stream = self.stream(station, event.stream)
        query = "SELECT stream FROM events WHERE id = ? AND seq = ? AND stream != ?"
        if row := self._db.execute(query, (event.id, event.seq, stream.id)).fetchone():
            twin = next(n for streams in self.streams.values() for n in streams.values() if n.id == row[0])
            for first, last in twin.held.runs:
                if first <= event.seq:
                    stream.hold(first, min(last, event.seq))

    def flush(self) -> None:
        changes, self._changes = self._changes, Changes()
        touched, self._touched = self._touched, {}
        write = self._db.executemany
        write(
            "INSERT INTO tallies VALUES (?,?,?,?) ON CONFLICT DO UPDATE SET n = n + excluded.n",
            [(*key, count) for key, count in changes.tallies.items()],
        )
        write(
            "INSERT INTO sizes VALUES (?,?,?,?,?,?) ON CONFLICT DO UPDATE SET"
            " n = n + excluded.n, total = total + excluded.total, squares = squares + excluded.squares",
            [key + value for key, value in changes.sizes.items()],
        )
        write(
            "INSERT INTO blocks VALUES (?,?,?,?,?,?,?) ON CONFLICT DO UPDATE SET"
            " time = min(time, excluded.time), judged = judged + excluded.judged,"
            " sick = sick + excluded.sick, model = ifnull(excluded.model, model)",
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

    def lot(self, station: int, name: str | None) -> int:
        key = station, name or ""
        if key not in self._lots:
            self._lots[key] = lot_id(self._db, *key)
        return self._lots[key]

    def _count(self, lot: int, stream: int, event: AnimalEvent, now: float) -> None:
        changes = self._changes
        # A model's error rates were measured on whole, single animals.
        judged = event.health != "unknown" and _doubt(event) is None
        sick = judged and event.health == "sick"
        keys = [(lot, "health", event.health), (lot, "sex", event.sex), (lot, "lane", event.lane)]
        keys += [(lot, tally_kind(task), name) for task, name in _further_tasks(event).items()]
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
        for measure in ("length_mm", "width_mm", "weight_g"):
            if (size := _measured(event, measure)) is not None:
                place = lot, measure, size_bin(measure, size)
                count, total, squares = changes.sizes.get(place, (0, 0, 0))
                changes.sizes[place] = count + 1, total + size, squares + size * size

        stamped = read_time(event.time) if event.time_reliable else None
        time = now if stamped is None else stamped
        block = lot, stream, (event.seq - 1) // BLOCK
        earliest, judged_before, sick_before, model = changes.blocks.get(block, (time, 0, 0, None))
        model = (event.health_model or "") if judged else model
        changes.blocks[block] = min(earliest, time), judged_before + judged, sick_before + sick, model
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


def tally_kind(task: Task) -> str:
    """Keeps a further task's counts apart from those of lanes, models and the like."""
    return task if task in LABELS else f"task {task}"


def size_bin(measure: str, size: float) -> float:
    """Rounded down to a whole millimetre, or to three digits of a weight, be it of fry or of tuna."""
    if measure != "weight_g":
        return math.floor(size)
    decimals = 2 - math.floor(math.log10(max(size, 0.001)))
    return round(math.floor(round(size * 10.0**decimals, 6)) / 10.0**decimals, decimals)


def _measured(event: AnimalEvent, measure: str) -> float | None:
    size: float | None = getattr(event, measure)
    return size if size is not None and size <= LARGEST[measure] else None


def _doubt(event: AnimalEvent) -> str | None:
    """Stations of the first release give it only as the reason."""
    return event.doubt or (event.reason if event.reason in (Reason.CLUMP, Reason.PARTLY_SEEN) else None)


def _further_tasks(event: AnimalEvent) -> dict[Task, str]:
    return {task: name for task, name in event.further_tasks.items() if is_task_name(task)}


def _task_fields(event: AnimalEvent) -> str | None:
    fields: dict[str, object] = {}
    for task, name in _further_tasks(event).items():
        fields |= {task: name, f"{task}_p": getattr(event, f"{task}_p")}
    return json.dumps(fields) if fields else None
