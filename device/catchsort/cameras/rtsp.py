"""Network cameras, through OpenCV's FFmpeg."""

import math
import os
import time

import cv2

from catchsort.cameras.base import FAULT_AFTER, Capture
from catchsort.cameras.naming import without_secrets
from catchsort.cameras.opencv import open_capture
from catchsort.core.errors import CameraError

OPEN_WITHIN = 8.0
PREDICTED_FRAMES = (ord("P"), ord("B"))
CLOCK_DRIFT = 0.001
"""How much slower than ours the camera's clock may run."""
MAX_DELAY = 2.0
MAX_BACKLOG, WAITED = 300, 0.008


class RtspDriver:
    def __init__(self, url: str) -> None:
        self._name = without_secrets(url)
        # Over UDP, a lost packet smears the picture until the next key frame.
        os.environ.setdefault("OPENCV_FFMPEG_CAPTURE_OPTIONS", "rtsp_transport;tcp")
        parameters = {
            cv2.CAP_PROP_OPEN_TIMEOUT_MSEC: OPEN_WITHIN * 1000,
            cv2.CAP_PROP_READ_TIMEOUT_MSEC: FAULT_AFTER * 1000,
            cv2.CAP_PROP_N_THREADS: 1,  # each further decoding thread holds a frame back
        }
        self._capture = open_capture(
            url, cv2.CAP_FFMPEG, [int(n) for pair in parameters.items() for n in pair]
        )
        if not self._capture.isOpened():
            raise CameraError(f"cannot open {self._name}: check its cable, address, user and password")
        self._clock = StreamClock()
        self._skip_backlog()

    def _skip_backlog(self) -> None:
        """FFmpeg hoards frames while it probes a stream. They end where one has to be waited for."""
        for _ in range(MAX_BACKLOG):
            idle_before = time.monotonic() - time.thread_time()
            if not self._capture.grab() or time.monotonic() - time.thread_time() - idle_before > WAITED:
                return

    def capture(self) -> Capture:
        began = time.monotonic()
        read, image = self._capture.read()
        # When the wait runs out, FFmpeg hands over the old frame that it was holding back.
        if not read or time.monotonic() - began >= FAULT_AFTER:
            raise CameraError(f"{self._name} has stopped sending pictures")
        taken = self._clock.taken(self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000, time.monotonic())
        return Capture(image, taken, whole=self._capture.get(cv2.CAP_PROP_FRAME_TYPE) not in PREDICTED_FRAMES)

    def close(self) -> None:
        self._capture.release()


class StreamClock:
    """Puts a stream's own times on the monotonic clock, so that a network's jitter does not reach the gate.

    The frame that arrived soonest after its stamp sets the offset between the two clocks.
    """

    def __init__(self) -> None:
        self._offset = math.inf
        self._stamp = self._taken = -math.inf

    def taken(self, stamp: float, arrived: float) -> float:
        offset = min(self._offset + CLOCK_DRIFT * (stamp - self._stamp), arrived - stamp)
        if stamp <= self._stamp or arrived - stamp - offset > MAX_DELAY:  # the camera's clock was set
            offset = arrived - stamp
        self._offset, self._stamp = offset, stamp
        self._taken = max(stamp + offset, self._taken + 1e-4)
        return self._taken
