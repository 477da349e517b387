"""Turns the `source` setting into a camera."""

import re
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from catchsort.cameras.base import Camera, CameraSettings, Driver
from catchsort.cameras.naming import without_secrets
from catchsort.core.disk.paths import expand_home
from catchsort.core.errors import CameraError

SOURCES = "picamera, usb, /dev/videoN, csi, rtsp://..., gst:PIPELINE, a video file or a folder"


def open_camera(source: str, settings: CameraSettings | None = None) -> Camera:
    """A live camera opens in the background and shows any failure as its `fault`, since it may yet be
    plugged in. A source that can never work, such as a missing file, raises CameraError.
    """
    from catchsort.cameras.live import LiveCamera

    settings = settings or CameraSettings()
    source = source.strip()
    kind, number = _numbered(source)
    attached = kind is not None or source.startswith(("/dev/video", "/dev/v4l/"))
    if attached and sys.platform != "linux":
        raise CameraError(
            f"the camera '{source}' needs Linux: here, use rtsp://..., a video file or a folder"
        )
    driver: Callable[[], Driver]
    if kind == "picamera":
        from catchsort.cameras.picamera import PiDriver

        driver = partial(PiDriver, number or 0, settings)
    elif attached and kind != "csi":
        from catchsort.cameras.usb import UsbDriver

        device = source if kind is None else None if number is None else f"/dev/video{number}"
        driver = partial(UsbDriver, device, settings)
    elif kind == "csi" or source.startswith("gst:"):
        from catchsort.cameras.gstreamer import GstDriver, csi_pipeline

        pipeline = csi_pipeline(number or 0, settings) if kind else source.removeprefix("gst:")
        driver = partial(GstDriver, pipeline, settings)
    elif source.lower().startswith(("rtsp://", "rtsps://")):
        from catchsort.cameras.rtsp import RtspDriver

        driver = partial(RtspDriver, source)
    else:
        return _open_path(source)
    camera = LiveCamera(without_secrets(source), driver)
    camera.adjustable = attached
    return camera


def _numbered(source: str) -> tuple[str | None, int | None]:
    """The kind and number of `picamera`, `csi:1` and the like. A bare number is a USB camera."""
    if source.isdecimal():
        return "usb", int(source)
    if match := re.fullmatch(
        r"(picamera|usb|csi)(?::(\d+))?", source.lower().replace("picamera2", "picamera")
    ):
        return match[1], int(match[2]) if match[2] else None
    return None, None


def _open_path(source: str) -> Camera:
    path = expand_home(Path(source))
    if source and path.is_dir():
        from catchsort.cameras.folder import FolderCamera

        return FolderCamera(path)
    if path.is_file():
        from catchsort.cameras.video import VideoCamera

        return VideoCamera(path)
    raise CameraError(f"'{without_secrets(source)}': no such camera, file or folder. A source is {SOURCES}")
