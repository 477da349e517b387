"""Jetson CSI cameras and other GStreamer pipelines, through the system's gst-launch-1.0.

OpenCV's wheels have no GStreamer. A process of its own needs none, and can be killed when Argus hangs.
"""

import shlex
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, suppress

import cv2
import numpy as np

from catchsort.cameras.base import FAULT_AFTER, CameraSettings, Capture
from catchsort.core.errors import CameraError
from catchsort.core.types import Deferred

START_WITHIN = 8.0
STOP_WITHIN = 4.0
"""Seconds that a pipeline gets to hand the sensor back. Argus takes two or so."""


def csi_pipeline(sensor: int, settings: CameraSettings) -> str:
    source = f"nvarguscamerasrc sensor-id={sensor}"
    if settings.exposure_ms is not None:
        nanoseconds = round(settings.exposure_ms * 1e6)
        source += f' exposuretimerange="{nanoseconds} {nanoseconds}"'
    if settings.gain is not None:
        source += f' gainrange="{settings.gain:g} {settings.gain:g}" ispdigitalgainrange="1 1"'
    if settings.lock:
        source += " aelock=true awblock=true"
    mode = f"width={settings.width},height={settings.height},framerate={round(settings.fps)}/1"
    return f"{source} ! video/x-raw(memory:NVMM),{mode} ! nvvidconv ! video/x-raw,format=BGRx"


class GstDriver:
    def __init__(self, pipeline: str, settings: CameraSettings) -> None:
        """The pipeline's pictures are scaled to the size in the settings."""
        self._size = settings.height, settings.width
        with ExitStack() as stack:
            self._messages = stack.enter_context(tempfile.TemporaryFile("w+", errors="replace"))
            # Frames get a channel of their own, because Argus chatters on standard output.
            self._frames, sink = socket.socketpair()
            stack.enter_context(self._frames)
            with sink:
                self._process = self._launch(pipeline, settings, sink.fileno())
            self._resources = stack.pop_all()
        self._frames.settimeout(START_WITHIN)

    def _launch(self, pipeline: str, settings: CameraSettings, sink: int) -> "subprocess.Popen[bytes]":
        raw = f"video/x-raw,format=BGRx,width={settings.width},height={settings.height}"
        newest = "queue max-size-buffers=1 leaky=downstream"
        whole = f"{pipeline} ! {newest} ! videoconvert ! videoscale ! {raw} ! fdsink fd={sink} sync=false"
        command = ["gst-launch-1.0", "--quiet", "--no-fault", *shlex.split(whole)]
        try:
            return subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=self._messages,
                pass_fds=[sink],
                start_new_session=True,  # or after Ctrl-C, `close` would send a second, fatal interrupt
            )
        except FileNotFoundError:
            raise CameraError("gst-launch-1.0 is missing: apt install gstreamer1.0-tools") from None

    def capture(self) -> Capture:
        pixels = np.empty((*self._size, 4), np.uint8)
        unfilled = pixels.reshape(-1).data
        try:
            while unfilled:
                received = self._frames.recv_into(unfilled)
                if not received:
                    raise CameraError(f"GStreamer stopped: {self._first_message()}")
                unfilled = unfilled[received:]
        except TimeoutError:
            raise CameraError("GStreamer sends no pictures: check the camera's cable") from None
        self._frames.settimeout(FAULT_AFTER)
        picture = Deferred((*self._size, 3), lambda: cv2.cvtColor(pixels, cv2.COLOR_BGRA2BGR))
        return Capture(picture, time.monotonic())

    def _first_message(self) -> str:
        self._messages.seek(0)
        return self._messages.readline(300).strip() or "its stream ended"

    def close(self) -> None:
        # A client that dies without closing its session can wedge nvargus-daemon until that is restarted.
        self._process.send_signal(signal.SIGINT)
        deadline = time.monotonic() + STOP_WITHIN
        self._frames.settimeout(STOP_WITHIN)
        with self._resources, suppress(TimeoutError, subprocess.TimeoutExpired):
            while self._frames.recv(1 << 20) and time.monotonic() < deadline:
                pass  # it cannot stop in the middle of writing a frame
            self._process.wait(max(0, deadline - time.monotonic()))
        self._process.kill()
        self._process.wait()
