"""A capped folder with a photo of each animal, and the queue of those still to publish."""

import base64
import contextlib
import io
import shutil
import sqlite3
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from catchsort.core.disk.database import is_damage, open_database, set_aside
from catchsort.core.pictures import shrink
from catchsort.core.types import Image, View
from catchsort.model.explain import draw_evidence
from catchsort.model.spec import InputSpec
from catchsort.model.views.stored_view import encode_view
from catchsort.protocol.photos import FOR_REVIEW, REJECTED, Photo, chosen, worth
from catchsort.settings import StorageSettings
from catchsort.sorting.record import Record

FOLDER, INDEX = "photos", "index.db"
SCHEMA = """
CREATE TABLE photos (
    stream TEXT NOT NULL, seq INTEGER NOT NULL, id TEXT, bytes INTEGER NOT NULL,
    review INTEGER NOT NULL, urgency INTEGER NOT NULL, evidence BLOB, UNIQUE (stream, seq)
);
CREATE INDEX by_worth ON photos (review);
CREATE INDEX unsent ON photos (urgency) WHERE urgency > 0;
CREATE TABLE usage (bytes INTEGER NOT NULL);
INSERT INTO usage VALUES (0);
CREATE TRIGGER added AFTER INSERT ON photos BEGIN UPDATE usage SET bytes = bytes + new.bytes; END;
CREATE TRIGGER removed AFTER DELETE ON photos BEGIN UPDATE usage SET bytes = bytes - old.bytes; END
"""
URGENCY = {"routine": 1, "doubtful": 2, "random": 3, "rejected": 4, "asked for": 5}
"""The order of sending. Among those asked for, a photo's worth is added. The column `review` holds that."""
RECENT_SHARE, TYPICAL_BYTES = 0.1, 20_000
"""The newest photos, up to about this share of the cap, outlast older ones of any worth."""
MASK_SIDE = 96
BLOCK = 4096
EVICTED_AT_ONCE = 50


class PhotoArchive:
    """For one thread. The photos are plain files, `<stream>/<seq // 1000>/<seq>.jpg`, beside an index."""

    def __init__(self, folder: Path, settings: StorageSettings) -> None:
        self._folder, self._settings = folder, settings
        folder.mkdir(exist_ok=True)
        self._index = folder / INDEX
        try:
            self._connection = self._open()
        except sqlite3.Error as error:
            if not is_damage(error):
                raise
            self.rebuild()

    def _open(self) -> sqlite3.Connection:
        connection = open_database(self._index, [SCHEMA])
        connection.execute("PRAGMA synchronous = NORMAL")  # the photos themselves are not synced either
        return connection

    def rebuild(self) -> None:
        """Replace a damaged index, so that the photos it listed still count towards the cap."""
        set_aside(self._index)
        self._connection = self._open()
        with self._connection:
            self._connection.executemany(
                "INSERT OR IGNORE INTO photos VALUES (?, ?, NULL, ?, ?, 0, NULL)",
                (
                    (path.parts[-3], int(path.stem), _on_disk(path.stat().st_size), FOR_REVIEW)
                    for path in self._folder.glob("*/*/*.jpg")
                    if path.stem.isdecimal()
                ),
            )

    def add(self, records: Sequence[Record]) -> None:
        jpegs, rows = {}, []
        for record in records:
            if record.view is not None:
                event, jpeg, evidence = record.event, encode_view(record.view), _pack(record.view, record)
                jpegs[event.stream, event.seq] = jpeg
                urgency = URGENCY["rejected" if worth(event) == REJECTED else chosen(event)]
                size = _on_disk(len(jpeg)) + len(evidence or b"")
                rows.append((event.stream, event.seq, event.id, size, worth(event), urgency, evidence))
        with self._connection:  # first, so that a crash leaves no file that the cap does not know of
            # A restored event log uses numbers again, and their photos must not keep the old animals' ids.
            self._connection.executemany("DELETE FROM photos WHERE stream = ? AND seq = ?", jpegs.keys())
            self._connection.executemany("INSERT INTO photos VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
        for (stream, seq), jpeg in jpegs.items():
            path = self._path(stream, seq)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(jpeg)

    def trim(self) -> bool:
        """Delete photos, the oldest of those worth least first. Returns whether that made enough room."""
        while (excess := self._excess()) > 0:
            # Once old rejects fill the cap, a new photo must still last long enough to be sent.
            recent = int(RECENT_SHARE * self._settings.photos_mb * 1e6 / TYPICAL_BYTES)
            rows = self._least_worth(sparing=recent) or self._least_worth(sparing=0)
            if not rows:
                return False
            gone = []
            for rowid, stream, seq, size in rows:  # files first: that works on a full disk
                path = self._path(stream, seq)
                path.unlink(missing_ok=True)
                with contextlib.suppress(OSError):
                    path.parent.rmdir()
                gone.append((rowid,))
                if (excess := excess - size) <= 0:
                    break
            with self._connection:
                self._connection.executemany("DELETE FROM photos WHERE rowid = ?", gone)
        return True

    def ask_for(self, streams: Sequence[str], seqs: Sequence[int]) -> None:
        with self._connection:
            self._connection.executemany(
                "UPDATE photos SET urgency = ? + review WHERE stream = ? AND seq = ? AND id IS NOT NULL",
                ((URGENCY["asked for"], stream, seq) for stream in streams for seq in seqs),
            )

    def take_next(self, station: str, streams: Sequence[str], delivered: int) -> Photo | None:
        """The most urgent and newest unsent photo whose event has gone before it.

        `streams` are the ids that the event log has had, the present one last.
        """
        query = (
            "SELECT rowid, stream, seq, id, evidence FROM photos WHERE urgency > 0 "
            f"AND (stream NOT IN ({','.join('?' * len(streams))}) OR seq <= ?) "
            "ORDER BY urgency DESC, rowid DESC LIMIT 1"
        )
        while row := self._connection.execute(query, (*streams, delivered)).fetchone():
            rowid, its_stream, seq, event_id, evidence = row
            with self._connection:
                self._connection.execute("UPDATE photos SET urgency = 0 WHERE rowid = ?", (rowid,))
            with contextlib.suppress(OSError, ValueError, cv2.error):  # a power cut can leave a file empty
                jpeg = self._path(its_stream, seq).read_bytes()
                if (image := _decode(jpeg)) is not None:
                    drawn = base64.b64encode(_with_evidence(image, evidence)) if evidence else None
                    return Photo(
                        station=station,
                        id=event_id,
                        stream=streams[-1] if its_stream in streams else its_stream,
                        seq=seq,
                        jpeg=base64.b64encode(jpeg),
                        evidence_jpeg=drawn,
                    )
        return None

    def close(self) -> None:
        self._connection.close()

    def _least_worth(self, sparing: int) -> list[tuple[int, str, int, int]]:
        query = (
            "SELECT rowid, stream, seq, bytes FROM photos INDEXED BY by_worth "
            "WHERE rowid <= (SELECT max(rowid) FROM photos) - ? ORDER BY review, rowid LIMIT ?"
        )
        return self._connection.execute(query, (sparing, EVICTED_AT_ONCE)).fetchall()

    def _excess(self) -> float:
        (used,) = self._connection.execute("SELECT bytes FROM usage").fetchone()
        short = self._settings.min_free_mb * 1e6 - shutil.disk_usage(self._folder).free
        return float(max(used - self._settings.photos_mb * 1e6, short))

    def _path(self, stream: str, seq: int) -> Path:
        return self._folder / stream / f"{seq // 1000:06d}" / f"{seq}.jpg"


def _on_disk(size: int) -> int:
    return -(-size // BLOCK) * BLOCK


def _encode(suffix: str, image: Image) -> bytes:
    options = [cv2.IMWRITE_JPEG_QUALITY, 90] if suffix == ".jpg" else [cv2.IMWRITE_PNG_BILEVEL, 1]
    return cv2.imencode(suffix, image, options)[1].tobytes()


def _decode(data: bytes) -> Image | None:
    return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)


def _pack(view: View, record: Record) -> bytes | None:
    """Drawing the evidence is slow, so it waits until the photo is sent: most never are."""
    if record.evidence is None or record.framed_as is None:
        return None
    mask = view.mask
    mask_png = b"" if mask is None else _encode(".png", (shrink(mask, MASK_SIDE) > 127).astype(np.uint8))
    packed = io.BytesIO()
    packed.write(record.framed_as.model_dump_json().encode() + b"\n")
    np.save(packed, record.evidence.astype(np.float16))
    return packed.getvalue() + mask_png


def _with_evidence(image: Image, evidence: bytes) -> bytes:
    packed = io.BytesIO(evidence)
    framed_as = InputSpec.model_validate_json(packed.readline())
    strength = np.load(packed).astype(np.float32)
    mask_png = packed.read()
    view = View(image, _decode(mask_png) if mask_png else None)
    return _encode(".jpg", draw_evidence(view, strength, framed_as))
