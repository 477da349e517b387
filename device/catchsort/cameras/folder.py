"""A folder into which a camera's own software saves its frames."""

import logging
import os
import re
import time
from collections import deque
from pathlib import Path

from catchsort.cameras.base import FAULT_AFTER, Camera, capture_time
from catchsort.cameras.picture import PictureCheck
from catchsort.core.errors import PhotoError
from catchsort.core.types import Frame
from catchsort.data.photos import PHOTO_SUFFIXES, BitDepth, read_photo

log = logging.getLogger(__name__)

SUFFIXES = tuple(PHOTO_SUFFIXES)
POLL = 0.01
MAX_WAITING = 300
"""Pictures that may wait their turn. Past that, the oldest are dropped."""


class FolderCamera(Camera):
    """Each picture that appears is the next frame, and so is the newest one saved again.

    Pictures that are there at the start are left out: their animals have passed, and may have been counted.
    Nothing in the folder is changed.
    """

    def __init__(self, folder: Path) -> None:
        self.name = str(folder)
        self._folder = folder
        self._known = self._list()
        self._waiting: deque[Path] = deque()
        self._newest = folder / max(self._known, key=_natural) if self._known else None
        self._newest_saved = _saved_at(self._newest) if self._newest else 0.0
        self._delivered = 0
        self._heard_at = self._next_look = time.monotonic()
        self._time = 0.0
        self._error: str | None = None
        self._picture = PictureCheck()
        self._depth = BitDepth()
        if self._known:
            log.info(
                "Watching %s for new pictures; the %d already there are left out", folder, len(self._known)
            )

    def read(self, timeout: float) -> Frame | None:
        deadline = time.monotonic() + timeout
        while True:
            if time.monotonic() >= self._next_look:
                self._look()
            frame = self._take() if self._waiting else None
            remaining = deadline - time.monotonic()
            if frame is not None or remaining <= 0:
                return frame
            time.sleep(min(POLL, remaining))

    @property
    def fault(self) -> str | None:
        if self._error is None and time.monotonic() - self._heard_at >= FAULT_AFTER:
            return f"no new picture in {self.name}"
        return self._error or self._picture.fault

    def close(self) -> None:
        self._waiting.clear()

    def _list(self) -> set[str]:
        names = os.listdir(self._folder)  # noqa: PTH208 (several times faster in a large folder)
        return {name for name in names if name[0] != "." and name.lower().endswith(SUFFIXES)}

    def _look(self) -> None:
        began = time.thread_time()
        try:
            names, self._error = self._list(), None
        except OSError as error:
            names, self._error = self._known, f"cannot read {self.name}: {error.strerror}"
        new = [self._folder / name for name in names - self._known]
        self._known = names
        # A large folder is listed less often, so that listing never takes more than a fifth of a core.
        self._next_look = time.monotonic() + 4 * (time.thread_time() - began)
        self._waiting.extend(sorted(new, key=lambda path: (_saved_at(path), _natural(path.name))))
        if not self._waiting and self._newest and _saved_at(self._newest) > self._newest_saved:
            self._waiting.append(self._newest)
        while len(self._waiting) > MAX_WAITING:
            self._waiting.popleft()
            self.dropped += 1

    def _take(self) -> Frame | None:
        path = self._waiting[0]
        saved = _saved_at(path)
        age = time.time() - saved
        try:
            image = read_photo(path, depth=self._depth)
        except (PhotoError, OSError):
            image = None
            if abs(age) < FAULT_AFTER / 2:  # it may be half written
                return None
        self._newest, self._newest_saved = self._waiting.popleft(), saved
        if image is None:
            self.dropped += 1
            return None
        self._heard_at = time.monotonic()
        self._time = max(capture_time(self._heard_at - (time.time() - saved)), self._time + 1e-3)
        self._picture.see(image, self._heard_at, whole=True)
        self._delivered += 1
        return Frame(self._delivered + self.dropped - 1, self._time, image)


def _saved_at(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except OSError:
        return 0.0


def _natural(name: str) -> str:
    """Sorts 9.jpg before 10.jpg."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)
