"""Raspberry Pi cameras, through picamera2."""

import atexit
import concurrent.futures
import os
import subprocess
import sys
import time
from typing import Any

from catchsort.cameras.base import FAULT_AFTER, SETTLE, CameraSettings, Capture, StaleDriver, capture_time
from catchsort.core.errors import CameraError

PROBE_WITHIN = 8.0
COUNT_CAMERAS = "import picamera2; print(len(picamera2.Picamera2.global_camera_info()))"


class PiDriver:
    def __init__(self, number: int, settings: CameraSettings) -> None:
        picamera2 = _import_picamera2()
        if number >= len(picamera2.Picamera2.global_camera_info()):
            if number < _cameras_for_a_new_process():
                raise StaleDriver(f"Pi camera {number} was not ready at the start: the station must restart")
            raise CameraError(f"no Pi camera {number}: power off and reseat both ends of its ribbon cable")
        self._camera = picamera2.Picamera2(number)
        # picamera2 closes the camera at exit, which with a loose cable would never let the process end.
        atexit.unregister(self._camera.close)
        try:
            # What picamera2 calls RGB888 is BGR in memory.
            main = {"format": "RGB888", "size": (settings.width, settings.height)}
            sensor = _widest_mode(self._camera.sensor_modes, settings) if settings.whole_sensor else {}
            controls = self._supported(_fixed_controls(settings))
            self._camera.configure(
                self._camera.create_video_configuration(main=main, sensor=sensor, controls=controls)
            )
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
        taken = capture_time(metadata["SensorTimestamp"] / 1e9)
        field = ",".join(map(str, metadata.get("ScalerCrop", ()))) or None
        return Capture(image, taken, missed=self._missed(metadata), field=field)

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


def _widest_mode(modes: list[dict[str, Any]], settings: CameraSettings) -> dict[str, Any]:
    """Of the modes that reach the rate: the widest view, then enough pixels, then the least work."""

    def merit(mode: dict[str, Any]) -> tuple[float, ...]:
        (width, height), (_, _, wide, high) = mode["size"], mode["crop_limits"]
        view = min(wide, high * settings.width / settings.height)
        detail = min(1, width / settings.width, height / settings.height)
        return min(mode["fps"], settings.fps), round(view, -2), detail, -width * height, mode["bit_depth"]

    best = max((mode for mode in modes if "crop_limits" in mode), key=merit, default=None)
    return {"output_size": best["size"], "bit_depth": best["bit_depth"]} if best else {}


def _cameras_for_a_new_process() -> int:
    """picamera2 looks at the board once, on import. On a Pi 5 that it met too early, it finds no camera."""
    # It would pass its wrong guess on in this variable.
    environment = {name: value for name, value in os.environ.items() if name != "LIBCAMERA_RPI_CONFIG_FILE"}
    try:
        probe = [sys.executable, "-c", COUNT_CAMERAS]
        return int(subprocess.run(probe, env=environment, capture_output=True, timeout=PROBE_WITHIN).stdout)
    except (ValueError, subprocess.TimeoutExpired):
        return 0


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
