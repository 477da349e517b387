"""Reads a lot's figures from the running tallies, so that their cost does not grow with the events."""

import sqlite3
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from math import ceil

from catchsort.dashboard.database import Database
from catchsort.dashboard.ingest.ledger import Stream
from catchsort.dashboard.ingest.spans import size
from catchsort.dashboard.queries.accuracy import Accuracy
from catchsort.dashboard.queries.share import Bounds, Judges, is_credibly_above, sick_share, wilson

POINTS = 30
BARS = 20
BAR_WIDTHS_MM = (1, 2, 5, 10, 20, 50, 100, 250)
PAGE = 50

_SELECT = "SELECT lots.*, stations.name AS station_name FROM lots JOIN stations ON stations.id = lots.station"


@dataclass
class Lot:
    station: int
    station_name: str
    name: str
    """Empty for the animals outside any lot."""
    id: int | None = None
    """None until its first animal arrives."""
    began: float | None = None
    ended: float | None = None
    demo: bool = False
    clock_unsure: bool = False
    health: str | None = None
    sex: str | None = None
    tallies: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    """Counts by `health`, `sex`, `lane`, `reason`, `gate`; of the judged, by `model` and `judged` sick."""
    judges: Judges = ()

    @property
    def total(self) -> int:
        return self.tallies["health"].total()

    @property
    def judged(self) -> int:
        return self.tallies["model"].total()

    @property
    def sick(self) -> int:
        """Among the judged."""
        return self.tallies["judged"]["sick"]

    @property
    def unjudged(self) -> int:
        return self.total - self.judged

    @cached_property
    def share(self) -> Bounds | None:
        return sick_share(sick=self.sick, judged=self.judged, total=self.total, judges=self.judges)

    @property
    def female_share(self) -> Bounds | None:
        sexes = self.tallies["sex"]
        return wilson(sexes["female"], known) if (known := sexes["female"] + sexes["male"]) else None

    def is_above(self, level: float) -> bool:
        return is_credibly_above(
            level, sick=self.sick, judged=self.judged, total=self.total, judges=self.judges
        )


@dataclass(frozen=True)
class Sizes:
    """In millimetres."""

    measured: int
    mean: float
    median: int
    shortest: int
    longest: int
    bar_width: int
    bars: list[tuple[int, int]]
    """Where each bar starts, and its count."""


@dataclass(frozen=True)
class Holes:
    """Events that may belong to a lot and are not in its counts."""

    awaited: int
    lost: int


class Lots:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.accuracy = Accuracy(database)

    def by_id(self, lot_id: int) -> Lot | None:
        row = self._database.row(f"{_SELECT} WHERE lots.id = ?", (lot_id,))
        return None if row is None else self._lot(row)

    def named(self, station_id: int, station_name: str, name: str | None) -> Lot:
        row = self._database.row(f"{_SELECT} WHERE station = ? AND lots.name = ?", (station_id, name or ""))
        return Lot(station_id, station_name, name or "") if row is None else self._lot(row)

    def last_name(self, station_id: int) -> str | None:
        query = "SELECT name FROM lots WHERE station = ? AND name != '' ORDER BY id DESC LIMIT 1"
        return row["name"] if (row := self._database.row(query, (station_id,))) else None

    def recent(self, search: str = "", page: int = 0) -> list[Lot]:
        """Up to PAGE lots and one more, which shows that there is another page."""
        rows = self._database.rows(
            f"{_SELECT} WHERE ended IS NOT NULL AND instr(lower(lots.name || ' ' || stations.name), lower(?))"
            " ORDER BY ended DESC LIMIT ? OFFSET ?",
            (search, PAGE + 1, page * PAGE),
        )
        return [self._lot(row) for row in rows]

    def sizes(self, lot: Lot) -> Sizes | None:
        counts = self._database.rows("SELECT mm, n FROM lengths WHERE lot = ? ORDER BY mm", (lot.id,))
        if not counts:
            return None
        running = list(accumulate(count for _, count in counts))
        shortest, longest, measured = counts[0]["mm"], counts[-1]["mm"], running[-1]
        width = next(width for width in BAR_WIDTHS_MM if longest - shortest <= BARS * width)
        bars = dict.fromkeys(range(shortest - shortest % width, longest + 1, width), 0)
        for mm, count in counts:
            bars[mm - mm % width] += count
        return Sizes(
            measured=measured,
            mean=sum((mm + 0.5) * count for mm, count in counts) / measured,
            median=next(row["mm"] for row, upto in zip(counts, running, strict=True) if 2 * upto >= measured),
            shortest=shortest,
            longest=longest,
            bar_width=width,
            bars=list(bars.items()),
        )

    def trend(self, lot: Lot, latest_blocks: int = -1) -> list[tuple[float, Bounds]]:
        """The sick share of the judged animals in up to about POINTS successive groups, with their times."""
        blocks = "SELECT * FROM blocks WHERE lot = ? ORDER BY stream DESC, block DESC LIMIT ?"
        (count,) = self._database.rows(f"SELECT count(*) FROM ({blocks})", (lot.id, latest_blocks))[0]
        groups = self._database.rows(
            f"SELECT min(time), sum(judged), sum(sick) FROM ({blocks}) GROUP BY stream, block / ?"
            " ORDER BY stream, min(block)",
            (lot.id, latest_blocks, max(1, ceil(count / POINTS))),
        )
        if len(groups) > 1 and 2 * groups[-1][1] < groups[-2][1]:
            groups.pop()  # a group that has just begun would end the line on a spike
        shares = [
            (time, sick_share(sick=sick, judged=judged, total=judged, judges=lot.judges))
            for time, judged, sick in groups
        ]
        return [(time, share) for time, share in shares if share is not None]

    def holes(self, lot: Lot) -> Holes:
        awaited = absent = 0
        for row in self._database.rows("SELECT * FROM streams WHERE station = ?", (lot.station,)):
            stream = Stream.from_row(row)
            part = "FROM events WHERE lot = ?1 AND stream = ?2"
            ends = f"SELECT (SELECT min(seq) {part}), (SELECT max(seq) {part})"
            first, last = self._database.rows(ends, (lot.id, stream.id))[0]
            if first is not None:
                unsettled, unheld = (
                    size(gap for gap in spans.gaps(stream.due) if gap[0] <= last + 1 and gap[1] >= first - 1)
                    for spans in (stream.settled, stream.held)
                )
                awaited, absent = awaited + unsettled, absent + unheld
        return Holes(awaited, absent - awaited)

    def latest(self, lot: Lot, stream: str | None, count: int) -> list[sqlite3.Row]:
        """The newest animals: those with a photo if photos are arriving, since their rate is capped."""
        rows = self._database.rows(
            "SELECT e.*, p.id AS photo, p.has_evidence FROM events e LEFT JOIN photos p ON p.event = e.id"
            " WHERE e.lot = ? AND e.stream = (SELECT id FROM streams WHERE station = ? AND name = ?)"
            " ORDER BY e.seq DESC LIMIT 200",
            (lot.id, lot.station, stream),
        )
        return ([row for row in rows if row["photo"]] or rows)[:count]

    def _lot(self, row: sqlite3.Row) -> Lot:
        lot = Lot(**row)
        for kind, value, count in self._database.rows(
            "SELECT kind, value, n FROM tallies WHERE lot = ?", (lot.id,)
        ):
            lot.tallies[kind][value] = count
        lot.judges = [
            (count, self.accuracy.error_rates(model)) for model, count in lot.tallies["model"].items()
        ]
        return lot
