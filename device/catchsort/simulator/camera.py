"""A simulated belt as a camera."""

import time
from collections.abc import Iterable

from catchsort.cameras import Camera
from catchsort.core.types import Frame


class BeltCamera(Camera):
    """Plays frames at their own rate. After a long stall it goes on from where it was, without a rush."""

    name = "simulated belt"
    LONGEST_LAG_S = 2.0

    def __init__(self, belt: Iterable[Frame]) -> None:
        self._frames = iter(belt)
        self._next: Frame | None = None
        self.start: float | None = None
        """The monotonic time of the belt's time zero."""

    def read(self, timeout: float) -> Frame | None:
        frame = self._next = self._next or next(self._frames, None)
        if frame is None:
            self.ended = True
            return None
        now = time.monotonic()
        if self.start is None or now - self.start - frame.time > self.LONGEST_LAG_S:
            self.start = now - frame.time
        wait = self.start + frame.time - now
        time.sleep(min(max(wait, 0), timeout))
        if wait > timeout:
            return None
        self._next = None
        return Frame(frame.index, self.start + frame.time, frame.image)

    @property
    def fault(self) -> None:
        return None

    def close(self) -> None:
        self._frames = iter(())
