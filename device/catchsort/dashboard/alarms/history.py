"""A lot's latest verdicts, and the earlier ones that they are compared with."""

import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice, takewhile

from catchsort.dashboard.alarms.rise import AIM, REMEMBERED, Count, total
from catchsort.dashboard.database import Database
from catchsort.dashboard.ingest.ledger import BLOCK
from catchsort.dashboard.queries.lot import Lot

BLOCKS = REMEMBERED // BLOCK


@dataclass(frozen=True)
class History:
    """Counts in blocks of animals, newest first, all by one model: another calls more or fewer sick."""

    model: str = ""
    own: list[Count] = field(default_factory=list)
    """The lot's, since it was last started. Outside a lot, since the last one ended."""
    earlier: list[Count] = field(default_factory=list)
    tank: str | None = None
    """Whose the earlier ones are. None if they are the station's."""


def read_history(database: Database, lot: Lot, stream: str | None) -> History:
    """The tank's earlier lots if they are enough, or else the station's. Lots that alarmed are no norm."""
    blocks = list(islice(_of_station(database, lot.station, stream), BLOCKS))
    own = list(takewhile(lambda block: block["lot"] == lot.id, blocks))
    model = next((block["model"] for block in own if block["judged"]), None)
    if model is None:
        return History()
    query = "SELECT lot FROM alarms JOIN lots ON lots.id = lot WHERE lots.station = ? AND name != ''"
    alarmed = {each for (each,) in database.rows(query, (lot.station,))} - {lot.id}

    def counts(rows: list[sqlite3.Row]) -> list[Count]:
        return [
            Count(n["judged"], n["sick"]) for n in rows if n["model"] == model and n["lot"] not in alarmed
        ]

    # The newest block is still filling. Looking again after every animal would give more false alarms.
    latest = counts(own[1:])
    in_tank = counts(list(islice(_of_tank(database, lot), BLOCKS - len(own))))
    if total(in_tank, AIM).judged >= AIM:
        return History(model, latest, in_tank, lot.tank)
    return History(model, latest, counts(blocks[len(own) :]))


def _of_station(database: Database, station: int, current: str | None) -> Iterator[sqlite3.Row]:
    streams = "SELECT id FROM streams WHERE station = ? ORDER BY name IS NOT ?, id DESC"
    query = f"SELECT * FROM blocks WHERE stream = ? ORDER BY block DESC, time DESC, lot DESC LIMIT {BLOCKS}"
    return chain.from_iterable(
        database.rows(query, row) for row in database.rows(streams, (station, current))
    )


def _of_tank(database: Database, lot: Lot) -> Iterator[sqlite3.Row]:
    lots = "SELECT id FROM lots WHERE tank = ? AND station = ? AND id != ? ORDER BY ended DESC"
    query = f"SELECT * FROM blocks WHERE lot = ? ORDER BY stream DESC, block DESC LIMIT {BLOCKS}"
    found = database.rows(lots, (lot.tank, lot.station, lot.id))
    return chain.from_iterable(database.rows(query, row) for row in found)
