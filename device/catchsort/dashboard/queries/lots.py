"""Finds lots and reads their figures from the running tallies, whose cost does not grow with the events."""

import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil

from catchsort.dashboard.database import Database, fold
from catchsort.dashboard.ingest.ledger import Stream
from catchsort.dashboard.ingest.spans import size
from catchsort.dashboard.labelling.tasks import UNSURE
from catchsort.dashboard.queries.accuracy import Accuracy
from catchsort.dashboard.queries.lot import LabelCount, Lot, LotLabel
from catchsort.dashboard.queries.share import Bounds, Evidence

POINTS = 30
PAGE = 50

_SELECT = (
    "SELECT lots.*, stations.name AS station_name,"
    " (SELECT ifnull(sum(total), 0) FROM reported WHERE lot = lots.id) AS reported"
    " FROM lots JOIN stations ON stations.id = lots.station"
)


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

    def last(self, station_id: int) -> Lot | None:
        """The station's latest lot that has a name."""
        query = f"{_SELECT} WHERE station = ? AND lots.name != '' ORDER BY lots.id DESC LIMIT 1"
        return self._lot(row) if (row := self._database.row(query, (station_id,))) else None

    def recent(self, search: str = "", page: int = 0, tank: str | None = None) -> list[Lot]:
        """Up to PAGE lots and one more, which shows that there is another page."""
        words = "lots.name || ' ' || stations.name || ' ' || ifnull(tank, '') || ' ' || ifnull(notes, '')"
        rows = self._database.rows(
            f"{_SELECT} WHERE ended IS NOT NULL AND (?1 = '' OR instr(fold({words}), ?1))"
            " AND (?2 IS NULL OR tank = ?2) ORDER BY ended DESC LIMIT ?3 OFFSET ?4",
            (fold(search), tank, PAGE + 1, page * PAGE),
        )
        return [self._lot(row) for row in rows]

    def every(self, tank: str | None = None) -> Iterator[Lot]:
        """Oldest first."""
        query = f"{_SELECT} WHERE ended IS NOT NULL AND (?1 IS NULL OR tank = ?1) ORDER BY began"
        return map(self._lot, self._database.rows(query, (tank,)))

    def tanks(self) -> list[sqlite3.Row]:
        """Each tank's name, number of lots and latest lot, the most recently used first."""
        return self._database.rows(
            "SELECT tank AS name, count(*) AS lots, max(ended) AS ended, id AS latest FROM lots"
            " WHERE tank IS NOT NULL AND ended IS NOT NULL GROUP BY tank ORDER BY ended DESC"
        )

    def trend(self, lot: Lot, latest_blocks: int = -1) -> list[tuple[float, Bounds]]:
        """The sick share of the judged animals in up to about POINTS successive groups, with their times."""
        blocks = "SELECT * FROM blocks WHERE lot = ? ORDER BY stream DESC, block DESC LIMIT ?"
        count = self._database.value(f"SELECT count(*) FROM ({blocks})", (lot.id, latest_blocks))
        groups = self._database.rows(
            f"SELECT min(time), sum(judged), sum(sick) FROM ({blocks}) GROUP BY stream, block / ?"
            " ORDER BY stream, min(block)",
            (lot.id, latest_blocks, max(1, ceil(count / POINTS))),
        )
        if len(groups) > 1 and 2 * groups[-1][1] < groups[-2][1]:
            groups.pop()  # a group that has just begun would end the line on a spike
        shares = [(time, Evidence(judged, judged, sick, lot.judges).share()) for time, judged, sick in groups]
        return [(time, share) for time, share in shares if share is not None]

    def holes(self, lot: Lot) -> Holes:
        """From gaps in the events' numbers at or in the lot, and from the station's own count of it."""
        awaited = absent = unheld_of_reported = 0
        query = "SELECT stream, last_seq FROM reported WHERE lot = ?"
        reported_upto = {row["stream"]: row["last_seq"] for row in self._database.rows(query, (lot.id,))}
        # A stream whose last animal came in a later one was renamed, and that one answers for its numbers.
        query = (
            "SELECT * FROM streams WHERE station = ? AND id NOT IN (SELECT r.stream FROM reported r"
            " JOIN events e ON e.id = r.last_id AND e.seq = r.last_seq AND e.stream > r.stream"
            " WHERE r.lot = ?)"
        )
        for row in self._database.rows(query, (lot.station, lot.id)):
            stream = Stream.from_row(row)
            unheld_of_reported += size(stream.held.gaps(reported_upto.get(stream.id, 0)))
            part = "FROM events WHERE lot = ?1 AND stream = ?2"
            ends = f"SELECT (SELECT min(seq) {part}), (SELECT max(seq) {part})"
            first, last = self._database.rows(ends, (lot.id, stream.id))[0]
            if first is not None:
                unsettled, unheld = (
                    size(gap for gap in spans.gaps(stream.due) if gap[0] <= last + 1 and gap[1] >= first - 1)
                    for spans in (stream.settled, stream.held)
                )
                awaited, absent = awaited + unsettled, absent + unheld
        # A renamed or restored station also counts animals that are held under its former name or stream.
        short, lost = min(lot.reported - lot.total, unheld_of_reported), absent - awaited
        return Holes(max(awaited, short - lost), lost)

    def count_warnings(self, lot: Lot) -> list[str]:
        return [
            text
            for (text,) in self._database.rows("SELECT text FROM count_warnings WHERE lot = ?", (lot.id,))
        ]

    def _lot(self, row: sqlite3.Row) -> Lot:
        lot, rows = Lot(**row), self._database.rows
        for kind, value, count in rows("SELECT kind, value, n FROM tallies WHERE lot = ?", (lot.id,)):
            lot.tallies[kind][value] = count
        lot.judges = [
            (count, self.accuracy.error_rates(model)) for model, count in lot.tallies["model"].items()
        ]
        lot.labels = [
            LabelCount(*each)
            for each in rows(
                "SELECT task, label, verdict, doubt, queue, count(*) FROM labels WHERE lot = ? AND label != ?"
                " GROUP BY 1, 2, 3, 4, 5",
                (lot.id, UNSURE),
            )
        ]
        for task, *whole in rows("SELECT task, label, animals FROM lot_labels WHERE lot = ?", (lot.id,)):
            lot.lot_labels[task] = LotLabel(*whole)
        return lot
