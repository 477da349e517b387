"""USB cameras, through OpenCV's V4L2 backend."""

import logging
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from catchsort.cameras.base import FAULT_AFTER, SETTLE, CameraSettings, Capture, capture_time
from catchsort.cameras.jpeg import JpegStream
from catchsort.cameras.opencv import MJPG, open_capture
from catchsort.core.errors import CameraError
from catchsort.core.types import Deferred, Floats, Image

log = logging.getLogger(__name__)

BY_ID = Path("/dev/v4l/by-id")
EXPOSURE_STEPS_PER_MS = 10
MAX_DAMAGED = 30
QUEUED_FRAMES = 3
MATCH_STEPS, MATCH_WITHIN = 8, 0.05


class Control(NamedTuple):
    """Something that a webcam can choose by itself, as OpenCV's properties and V4L2's values."""

    name: str
    mode: int
    automatic: int
    manual: int
    value: int
    effect: Callable[[Floats], float]
    """What grows with the value, from the picture's blue, green and red."""


EXPOSURE = Control("exposure", cv2.CAP_PROP_AUTO_EXPOSURE, 3, 1, cv2.CAP_PROP_EXPOSURE, lambda bgr: bgr[1])
WHITE_BALANCE = Control(
    "white balance", cv2.CAP_PROP_AUTO_WB, 1, 0, cv2.CAP_PROP_WB_TEMPERATURE, lambda bgr: bgr[2] / bgr[0]
)


class UsbDriver:
    def __init__(self, device: str | None, settings: CameraSettings) -> None:
        """Without a device, the first USB camera: its /dev/video number can change when it is replugged."""
        self._device = device or _first_usb_camera()
        if not Path(self._device).exists():
            raise CameraError(f"{self._device} is not plugged in")
        if not os.access(self._device, os.R_OK | os.W_OK):
            raise CameraError(f"no permission to use {self._device}: add this user to the video group")
        os.environ.setdefault("OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT", str(round(FAULT_AFTER) + 1))
        self._capture = open_capture(self._device, cv2.CAP_V4L2)
        if not self._capture.isOpened():
            raise CameraError(f"cannot open {self._device}: it is no camera, or another program has it")
        self._jpegs: JpegStream | None = None
        self._exposure_automatic = settings.exposure_ms is None
        self._configure(settings)
        self._lock_at = time.monotonic() + SETTLE if settings.lock else None

    def capture(self) -> Capture:
        if self._lock_at is not None and time.monotonic() >= self._lock_at:
            self._lock_at = None
            self._lock()
        picture, damaged = self._read()
        return Capture(picture, capture_time(self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000), missed=damaged)

    def close(self) -> None:
        self._capture.release()

    def _configure(self, settings: CameraSettings) -> None:
        # V4L2 prefers raw formats, in which USB 2 carries only a few large frames a second.
        self._capture.set(cv2.CAP_PROP_FOURCC, MJPG)
        self._capture.set(cv2.CAP_PROP_FRAME_WIDTH, settings.width)
        self._capture.set(cv2.CAP_PROP_FRAME_HEIGHT, settings.height)
        self._capture.set(cv2.CAP_PROP_FPS, settings.fps)
        if self._capture.get(cv2.CAP_PROP_FOURCC) == MJPG:
            if self._capture.set(cv2.CAP_PROP_CONVERT_RGB, 0):
                self._jpegs = JpegStream(self._device)
        else:
            log.warning("%s offers no MJPG, so it may give fewer frames a second than asked", self._device)
        # A camera remembers its controls from the last program, so the automatic ones are set too.
        self._capture.set(cv2.CAP_PROP_AUTO_WB, 1)
        if settings.exposure_ms is None:
            self._capture.set(cv2.CAP_PROP_AUTO_EXPOSURE, EXPOSURE.automatic)
        else:
            self._set("exposure", cv2.CAP_PROP_AUTO_EXPOSURE, EXPOSURE.manual)
            self._set("exposure", cv2.CAP_PROP_EXPOSURE, round(settings.exposure_ms * EXPOSURE_STEPS_PER_MS))
        if settings.gain is not None:
            self._set("gain", cv2.CAP_PROP_GAIN, settings.gain)

    def _read(self) -> tuple[Image | Deferred, int]:
        """The next picture, and the number of damaged frames before it."""
        for damaged in range(MAX_DAMAGED):
            read, data = self._capture.read()
            if not read:
                raise CameraError(
                    f"{self._device} sends no pictures: check its cable, and that it is not in use"
                )
            picture = self._jpegs.picture(data.tobytes()) if self._jpegs else data
            if picture is not None:
                return picture, damaged
        raise CameraError(f"{self._device} sends only damaged pictures: try another cable or port")

    def _lock(self) -> None:
        self._capture.set(cv2.CAP_PROP_AUTOFOCUS, 0)
        if self._exposure_automatic:
            self._hold(EXPOSURE)
        self._hold(WHITE_BALANCE)

    def _hold(self, control: Control) -> None:
        """On automatic, many webcams report their last manual value, so the picture has to be matched."""
        wanted, value = control.effect(self._colour()), self._capture.get(control.value)
        if self._capture.set(control.mode, control.manual):
            for _ in range(MATCH_STEPS):
                self._capture.set(control.value, max(1, round(value)))
                shortfall = wanted / control.effect(self._colour())
                if abs(shortfall - 1) < MATCH_WITHIN:
                    return
                value *= min(4, max(0.25, shortfall**1.5))
            self._capture.set(control.mode, control.automatic)
        log.warning("%s does not let its %s be locked, so it stays automatic", self._device, control.name)

    def _colour(self) -> Floats:
        """The belt's, once the frames that were taken before a change have passed."""
        for _ in range(QUEUED_FRAMES):
            self._read()
        picture = self._read()[0]
        image = picture.image if isinstance(picture, Deferred) else picture
        colour: Floats = np.median(image[::16, ::16], axis=(0, 1)) + 1
        return colour

    def _set(self, name: str, control: int, value: float) -> None:
        if not self._capture.set(control, value):
            log.warning("%s does not let its %s be fixed", self._device, name)


def _first_usb_camera() -> str:
    cameras = sorted(BY_ID.glob("usb-*-video-index0"))
    if not cameras:
        raise CameraError("no USB camera is plugged in")
    return str(cameras[0])
