"""USB cameras, through OpenCV's V4L2 backend."""

import logging
import os
import time
from pathlib import Path

import cv2

from catchsort.cameras.base import FAULT_AFTER, SETTLE, CameraSettings, Capture, capture_time
from catchsort.cameras.opencv import open_capture
from catchsort.core.errors import CameraError

log = logging.getLogger(__name__)

BY_ID = Path("/dev/v4l/by-id")
MJPG = cv2.VideoWriter.fourcc(*"MJPG")
MANUAL_EXPOSURE, AUTOMATIC_EXPOSURE = 1, 3
EXPOSURE_STEPS_PER_MS = 10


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
        self._configure(settings)
        self._lock_at = time.monotonic() + SETTLE if settings.lock else None

    def capture(self) -> Capture:
        read, image = self._capture.read()
        if not read:
            raise CameraError(f"{self._device} sends no pictures: check its cable, and that it is not in use")
        if self._lock_at is not None and time.monotonic() >= self._lock_at:
            self._lock_at = None
            self._lock()
        return Capture(image, capture_time(self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000))

    def close(self) -> None:
        self._capture.release()

    def _configure(self, settings: CameraSettings) -> None:
        # V4L2 prefers raw formats, in which USB 2 carries only a few large frames a second.
        self._capture.set(cv2.CAP_PROP_FOURCC, MJPG)
        self._capture.set(cv2.CAP_PROP_FRAME_WIDTH, settings.width)
        self._capture.set(cv2.CAP_PROP_FRAME_HEIGHT, settings.height)
        self._capture.set(cv2.CAP_PROP_FPS, settings.fps)
        if self._capture.get(cv2.CAP_PROP_FOURCC) != MJPG:
            log.warning("%s offers no MJPG, so it may give fewer frames a second than asked", self._device)
        # A camera remembers its controls from the last program, so the automatic ones are set too.
        self._capture.set(cv2.CAP_PROP_AUTO_WB, 1)
        if settings.exposure_ms is None:
            self._capture.set(cv2.CAP_PROP_AUTO_EXPOSURE, AUTOMATIC_EXPOSURE)
        else:
            self._set("exposure", cv2.CAP_PROP_AUTO_EXPOSURE, MANUAL_EXPOSURE)
            self._set("exposure", cv2.CAP_PROP_EXPOSURE, round(settings.exposure_ms * EXPOSURE_STEPS_PER_MS))
        if settings.gain is not None:
            self._set("gain", cv2.CAP_PROP_GAIN, settings.gain)

    def _lock(self) -> None:
        for name, automatic, manual, value in (
            ("exposure", cv2.CAP_PROP_AUTO_EXPOSURE, MANUAL_EXPOSURE, cv2.CAP_PROP_EXPOSURE),
            ("white balance", cv2.CAP_PROP_AUTO_WB, 0, cv2.CAP_PROP_WB_TEMPERATURE),
        ):
            chosen = self._capture.get(value)
            self._set(name, automatic, manual)
            self._capture.set(value, chosen)
        self._capture.set(cv2.CAP_PROP_AUTOFOCUS, 0)

    def _set(self, name: str, control: int, value: float) -> None:
        if not self._capture.set(control, value):
            log.warning("%s does not let its %s be fixed", self._device, name)


def _first_usb_camera() -> str:
    cameras = sorted(BY_ID.glob("usb-*-video-index0"))
    if not cameras:
        raise CameraError("no USB camera is plugged in")
    return str(cameras[0])
