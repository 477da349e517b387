"""Jetson CSI cameras and other GStreamer pipelines, through the system's gst-launch-1.0.

OpenCV's wheels have no GStreamer. A process of its own needs none, and can be killed when Argus hangs.
"""

import shlex
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack

import cv2
import numpy as np

from catchsort.cameras.base import FAULT_AFTER, CameraSettings, Capture
from catchsort.core.errors import CameraError

START_WITHIN = 8.0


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
        self._pixels = np.empty((settings.height, settings.width, 4), np.uint8)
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
            )
        except FileNotFoundError:
            raise CameraError("gst-launch-1.0 is missing: apt install gstreamer1.0-tools") from None

    def capture(self) -> Capture:
        unfilled = self._pixels.reshape(-1).data
        try:
            while unfilled:
                received = self._frames.recv_into(unfilled)
                if not received:
                    raise CameraError(f"GStreamer stopped: {self._first_message()}")
                unfilled = unfilled[received:]
        except TimeoutError:
            raise CameraError("GStreamer sends no pictures: check the camera's cable") from None
        self._frames.settimeout(FAULT_AFTER)
        arrived = time.monotonic()
        return Capture(cv2.cvtColor(self._pixels, cv2.COLOR_BGRA2BGR), arrived)

    def _first_message(self) -> str:
        self._messages.seek(0)
        return self._messages.readline(300).strip() or "its stream ended"

    def close(self) -> None:
        self._resources.close()  # the broken pipe ends a working pipeline, and frees the sensor
        try:
            self._process.wait(0.5)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
