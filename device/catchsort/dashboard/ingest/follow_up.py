"""What the dashboard tells stations about what it holds: its newest event, and the photos that it lacks."""

import sqlite3
from collections.abc import Mapping, Sequence

from catchsort.core.verdict import REJECT
from catchsort.dashboard.database import Database
from catchsort.dashboard.fleet import Station
from catchsort.dashboard.ingest.ledger import BLOCK
from catchsort.protocol.history import Received
from catchsort.protocol.link import Link
from catchsort.protocol.photos import MAX_PHOTOS_ASKED, PhotoRequest
from catchsort.protocol.topics import topic

LOOKED_BACK = 5000
"""How many of a station's latest animals are checked for missing photos."""

_SINCE = (
    "FROM events e WHERE stream = :stream AND seq > :after"
    f" AND lot IN (SELECT lot FROM blocks WHERE stream = :stream AND block >= :after / {BLOCK})"
)
"""Events are indexed by lot, and the blocks say which lots to look in."""


class FollowUp:
    def __init__(self, link: Link, database: Database) -> None:
        self._link, self._database = link, database
        self._receipts: dict[int, tuple[int, Received]] = {}
        self._asked: dict[int, tuple[str | None, int, int]] = {}
        """By station: its stream, the last number asked about, and its last number at that time."""

    def send_receipt(self, station: Station) -> None:
        """From this a station that was restored from a backup learns that its next numbers are taken."""
        if not self._link.up.is_set() or (stream := self._stream(station)) is None:
            return
        last_seq, last_id = self._database.rows(
            f"SELECT seq, id {_SINCE} ORDER BY seq DESC LIMIT 1",
            {"stream": stream["id"], "after": stream["block"] * BLOCK},
        )[0]
        receipt = Received(station=station.name, stream=stream["name"], last_seq=last_seq, last_id=last_id)
        if self._receipts.get(station.id) != (self._link.connections, receipt):
            self._receipts[station.id] = self._link.connections, receipt
            self._link.publish(topic(station.name, "received"), receipt.model_dump_json(), retain=True)

    def ask_for_photos(self, station: Station, wanted: Mapping[str, Sequence[int]]) -> None:
        """`wanted` holds the animals' numbers by stream."""
        for stream, seqs in wanted.items():
            for start in range(0, len(seqs), MAX_PHOTOS_ASKED):
                part = list(seqs[start : start + MAX_PHOTOS_ASKED])
                request = PhotoRequest(station=station.name, stream=stream, seqs=part)
                self._link.publish(topic(station.name, "photo-request"), request.model_dump_json())

    def ask_for_rejects(self, station: Station, *, up: bool) -> None:
        """Ask for rejects' photos that were due at the last call: once, and again after an outage."""
        name, after, upto = self._asked.pop(station.id, (None, 0, 0))
        if not up or station.stream is None or (stream := self._stream(station)) is None:
            return
        if name != station.stream:
            after, upto = 0, station.last_seq
        rows = self._database.rows(
            f"SELECT seq {_SINCE} AND seq <= :upto AND (lane = '{REJECT}' OR health = 'sick')"
            " AND NOT EXISTS (SELECT 1 FROM photos WHERE event = e.id)",
            {"stream": stream["id"], "after": max(after, upto - LOOKED_BACK), "upto": upto},
        )
        self.ask_for_photos(station, {station.stream: [seq for (seq,) in rows]})
        self._asked[station.id] = station.stream, upto, station.last_seq

    def _stream(self, station: Station) -> sqlite3.Row | None:
        """The station's current stream and its last block. Until it reports, that of its newest event."""
        return self._database.row(
            "SELECT s.id, s.name, block FROM streams s JOIN blocks ON stream = s.id"
            " AND block = (SELECT max(block) FROM blocks WHERE stream = s.id)"
            " WHERE station = ? AND s.name = ifnull(?, s.name) ORDER BY time DESC, s.id DESC LIMIT 1",
            (station.id, station.stream),
        )
