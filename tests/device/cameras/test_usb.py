import time

import cv2
import pytest

from catchsort.cameras import CameraSettings, live, open_camera, usb
from tests.support.cameras import next_frame, noisy, until


class Webcam:
    """Stands in for OpenCV's V4L2 capture. As on UVC cameras, a value is refused while it is automatic."""

    def __init__(self, device, mjpg=True):
        self.device, self.mjpg = device, mjpg
        self.controls = {cv2.CAP_PROP_EXPOSURE: 156, cv2.CAP_PROP_WB_TEMPERATURE: 4600}

    def isOpened(self):
        return True

    def set(self, control, value):
        refused = {
            cv2.CAP_PROP_FOURCC: not self.mjpg,
            cv2.CAP_PROP_EXPOSURE: self.get(cv2.CAP_PROP_AUTO_EXPOSURE) != 1,
            cv2.CAP_PROP_WB_TEMPERATURE: self.get(cv2.CAP_PROP_AUTO_WB) != 0,
        }.get(control)
        if not refused:
            self.controls[control] = value
        return not refused

    def get(self, control):
        return self.controls.get(control, -1)

    def read(self):
        self.controls[cv2.CAP_PROP_POS_MSEC] = time.monotonic() * 1000
        time.sleep(0.01)
        return (True, noisy()) if self.device.exists() else (False, None)

    def release(self):
        pass


@pytest.fixture
def webcam(tmp_path, monkeypatch):
    webcam = Webcam(tmp_path / "usb-Maker_Webcam-video-index0")
    webcam.device.touch()
    monkeypatch.setattr(usb, "BY_ID", tmp_path)
    monkeypatch.setattr(usb, "SETTLE", 0)
    monkeypatch.setattr(usb, "open_capture", lambda device, backend: webcam)
    monkeypatch.setattr(live, "RETRY_AFTER", 0.01)
    return webcam


@pytest.mark.parametrize(("exposure_ms", "steps"), [(None, 156), (2, 20)])
def test_mjpg_is_asked_for_and_the_picture_locked(webcam, exposure_ms, steps, caplog):
    with open_camera("usb", CameraSettings(lock=True, exposure_ms=exposure_ms)) as camera:
        next_frame(camera)
    controls = [cv2.CAP_PROP_FOURCC, cv2.CAP_PROP_AUTO_EXPOSURE, cv2.CAP_PROP_EXPOSURE, cv2.CAP_PROP_AUTO_WB]
    assert [webcam.get(control) for control in controls] == [usb.MJPG, 1, steps, 0]
    assert not caplog.text


def test_a_camera_without_mjpg_is_used_and_reported(webcam, caplog):
    webcam.mjpg = False
    with open_camera("usb") as camera:
        next_frame(camera)
    assert "offers no MJPG" in caplog.text


def test_a_replugged_camera_is_found_again(webcam):
    with open_camera("usb") as camera:
        next_frame(camera)
        webcam.device.unlink()
        until(lambda: camera.fault == "no USB camera is plugged in", camera)
        webcam.device.touch()
        until(lambda: camera.fault is None, camera)


@pytest.mark.parametrize("source", ["987", "usb:987", "/dev/video987"])
def test_a_numbered_camera_that_is_absent(source):
    with open_camera(source) as camera:
        until(lambda: camera.fault == "/dev/video987 is not plugged in")
