"""Raspberry Pi cameras, through picamera2."""

import atexit
import concurrent.futures
import time
from typing import Any

from catchsort.cameras.base import FAULT_AFTER, SETTLE, CameraSettings, Capture, capture_time
from catchsort.core.errors import CameraError


class PiDriver:
    def __init__(self, number: int, settings: CameraSettings) -> None:
        picamera2 = _import_picamera2()
        if number >= len(picamera2.Picamera2.global_camera_info()):
            raise CameraError(f"no Pi camera {number}: power off and reseat both ends of its ribbon cable")
        self._camera = picamera2.Picamera2(number)
        # picamera2 closes the camera at exit, which with a loose cable would never let the process end.
        atexit.unregister(self._camera.close)
        try:
            # What picamera2 calls RGB888 is BGR in memory.
            main = {"format": "RGB888", "size": (settings.width, settings.height)}
            controls = self._supported(_fixed_controls(settings))
            self._camera.configure(self._camera.create_video_configuration(main=main, controls=controls))
            self._camera.start()
        except BaseException:
            self._camera.close()
            raise
        self._lock_at = time.monotonic() + SETTLE if settings.lock else None
        self._last_stamp: int | None = None

    def capture(self) -> Capture:
        try:
            request = self._camera.capture_request(wait=FAULT_AFTER)
        except concurrent.futures.TimeoutError:
            raise CameraError("the Pi camera has stopped sending pictures: check its ribbon cable") from None
        try:
            image, metadata = request.make_array("main"), request.get_metadata()
        finally:
            request.release()
        if self._lock_at is not None and time.monotonic() >= self._lock_at:
            self._lock_at = None
            held = {name: metadata.get(name) for name in ("ExposureTime", "AnalogueGain", "ColourGains")}
            self._camera.set_controls(self._supported(held))
        return Capture(image, capture_time(metadata["SensorTimestamp"] / 1e9), missed=self._missed(metadata))

    def close(self) -> None:
        self._camera.cancel_all_and_flush()  # or stopping queues behind a capture that never ends
        self._camera.close()

    def _supported(self, controls: dict[str, Any]) -> dict[str, Any]:
        offered = self._camera.camera_controls
        return {name: value for name, value in controls.items() if value is not None and name in offered}

    def _missed(self, metadata: dict[str, Any]) -> int:
        last, self._last_stamp = self._last_stamp, metadata["SensorTimestamp"]
        if last is None or not metadata.get("FrameDuration"):
            return 0
        frames: float = (metadata["SensorTimestamp"] - last) / 1000 / metadata["FrameDuration"]
        return max(0, round(frames) - 1)


def _fixed_controls(settings: CameraSettings) -> dict[str, Any]:
    frame_us = round(1e6 / settings.fps)
    return {
        "FrameDurationLimits": (frame_us, frame_us),
        "ExposureTime": settings.exposure_ms and round(settings.exposure_ms * 1000),
        "AnalogueGain": settings.gain,
        "LensPosition": settings.focus_cm and 100 / settings.focus_cm,
    }


def _import_picamera2() -> Any:
    try:
        import picamera2
    except Exception as error:  # built against another numpy, it raises ValueError
        if isinstance(error, ModuleNotFoundError) and error.name == "picamera2":
            fix = "apt install python3-picamera2, and create the venv with --system-site-packages"
        elif "numpy" in str(error).lower():
            fix = "it needs the system's numpy; run install.sh again, which keeps that version"
        else:
            fix = "apt install --reinstall python3-picamera2"
        raise CameraError(f"picamera2 cannot be imported ({error}): {fix}") from error
    return picamera2
