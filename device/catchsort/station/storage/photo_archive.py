"""A capped folder with a photo of each animal, and the queue of those still to publish."""

import base64
import contextlib
import io
import shutil
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from catchsort.core.database import is_damage, open_database, set_aside
from catchsort.core.pictures import shrink
from catchsort.core.types import Floats, Image, View
from catchsort.model.explain import draw_evidence
from catchsort.model.spec import InputSpec
from catchsort.model.stored_view import encode_view
from catchsort.protocol.events import AnimalEvent
from catchsort.protocol.photos import Photo, chosen
from catchsort.settings import StorageSettings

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
URGENCY = {"routine": 1, "doubtful": 2, "random": 3, "asked for": 4}
MASK_SIDE = 96
BLOCK = 4096
EVICTED_AT_ONCE = 50


@dataclass(frozen=True)
class Shot:
    """An animal's best view, and what is needed to draw the evidence on it later."""

    view: View
    evidence: Floats | None = None
    framed_as: InputSpec | None = None


class PhotoArchive:
    """For one thread. The photos are plain files, `<stream>/<seq // 1000>/<seq>.jpg`, beside an index."""

    def __init__(self, folder: Path, settings: StorageSettings) -> None:
        self._folder, self._settings = folder, settings
        folder.mkdir(exist_ok=True)
        self._index = folder / "index.db"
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
                "INSERT OR IGNORE INTO photos VALUES (?, ?, NULL, ?, 1, 0, NULL)",
                (
                    (path.parts[-3], int(path.stem), _on_disk(path.stat().st_size))
                    for path in self._folder.glob("*/*/*.jpg")
                    if path.stem.isdecimal()
                ),
            )

    def add(self, shots: Sequence[tuple[AnimalEvent, Shot]]) -> None:
        jpegs = [encode_view(shot.view) for _, shot in shots]
        rows = []
        for (event, shot), jpeg in zip(shots, jpegs, strict=True):
            why, evidence = chosen(event), _pack(shot)
            size = _on_disk(len(jpeg)) + len(evidence or b"")
            rows.append((event.stream, event.seq, event.id, size, why != "routine", URGENCY[why], evidence))
        with self._connection:  # first, so that a crash leaves no file that the cap does not know of
            self._connection.executemany("INSERT OR IGNORE INTO photos VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
        for (event, _), jpeg in zip(shots, jpegs, strict=True):
            path = self._path(event.stream, event.seq)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(jpeg)

    def trim(self) -> bool:
        """Delete photos, routine ones and the oldest first. Returns whether that made enough room."""
        while (excess := self._excess()) > 0:
            query = "SELECT rowid, stream, seq, bytes FROM photos ORDER BY review, rowid LIMIT ?"
            rows = self._connection.execute(query, (EVICTED_AT_ONCE,)).fetchall()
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

    def ask_for(self, stream: str, seqs: Sequence[int]) -> None:
        with self._connection:
            self._connection.executemany(
                "UPDATE photos SET urgency = ? WHERE stream = ? AND seq = ? AND id IS NOT NULL",
                ((URGENCY["asked for"], stream, seq) for seq in seqs if 0 < seq < 2**63),
            )

    def take_next(self, station: str, stream: str, delivered: int) -> Photo | None:
        """The most urgent and newest unsent photo whose event has gone before it."""
        query = (
            "SELECT rowid, stream, seq, id, evidence FROM photos WHERE urgency > 0 "
            "AND (stream != ? OR seq <= ?) ORDER BY urgency DESC, rowid DESC LIMIT 1"
        )
        while row := self._connection.execute(query, (stream, delivered)).fetchone():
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
                        stream=its_stream,
                        seq=seq,
                        jpeg=base64.b64encode(jpeg),
                        evidence_jpeg=drawn,
                    )
        return None

    def close(self) -> None:
        self._connection.close()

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


def _pack(shot: Shot) -> bytes | None:
    """Drawing the evidence is slow, so it waits until the photo is sent: most never are."""
    if shot.evidence is None or shot.framed_as is None:
        return None
    mask = shot.view.mask
    mask_png = b"" if mask is None else _encode(".png", (shrink(mask, MASK_SIDE) > 127).astype(np.uint8))
    packed = io.BytesIO()
    packed.write(shot.framed_as.model_dump_json().encode() + b"\n")
    np.save(packed, shot.evidence.astype(np.float16))
    return packed.getvalue() + mask_png


def _with_evidence(image: Image, evidence: bytes) -> bytes:
    packed = io.BytesIO(evidence)
    framed_as = InputSpec.model_validate_json(packed.readline())
    strength = np.load(packed).astype(np.float32)
    mask_png = packed.read()
    view = View(image, _decode(mask_png) if mask_png else None)
    return _encode(".jpg", draw_evidence(view, strength, framed_as))
