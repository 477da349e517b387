import time

import cv2
import pytest

from catchsort.cameras import CameraSettings, live, open_camera, usb
from catchsort.core.errors import CameraError
from tests.support.cameras import next_frame, noisy, until


class Webcam:
    """Stands in for OpenCV's V4L2 capture, which hands over a row of bytes when told not to convert.

    As on many UVC cameras, a value is refused while it is automatic, and reads as the last manual one.
    """

    def __init__(self, device, mjpg=True):
        self.device, self.mjpg = device, mjpg
        self.controls = {cv2.CAP_PROP_EXPOSURE: 156, cv2.CAP_PROP_WB_TEMPERATURE: 4600}
        self.chosen = {cv2.CAP_PROP_EXPOSURE: 30, cv2.CAP_PROP_WB_TEMPERATURE: 3200}
        self.damage = []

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
        time.sleep(0.002)
        light = self.effect(cv2.CAP_PROP_EXPOSURE, self.get(cv2.CAP_PROP_AUTO_EXPOSURE) == 1)
        warmth = self.effect(cv2.CAP_PROP_WB_TEMPERATURE, self.get(cv2.CAP_PROP_AUTO_WB) == 0)
        image = (noisy() * light * [1 / warmth, 1, warmth]).clip(0, 255).astype("uint8")
        if self.get(cv2.CAP_PROP_CONVERT_RGB) == 0:
            image = cv2.imencode(".jpg", image)[1].reshape(1, -1)
            image = self.damage.pop()(image) if self.damage else image
        return (True, image) if self.device.exists() else (False, None)

    def effect(self, control, manual):
        return (self.controls[control] / self.chosen[control]) ** 0.45 if manual else 1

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


def test_locking_keeps_the_picture_that_the_camera_chose(webcam, caplog):
    with open_camera("usb", CameraSettings(lock=True)) as camera:
        colour = next_frame(camera).image.mean(axis=(0, 1))
    controls = [cv2.CAP_PROP_FOURCC, cv2.CAP_PROP_AUTO_EXPOSURE, cv2.CAP_PROP_AUTO_WB]
    assert [webcam.get(control) for control in controls] == [usb.MJPG, 1, 0]
    assert colour == pytest.approx([101, 101, 101], rel=0.08)
    assert not caplog.text


def test_locking_leaves_a_fixed_exposure_alone(webcam):
    with open_camera("usb", CameraSettings(lock=True, exposure_ms=2)) as camera:
        next_frame(camera)
    assert webcam.get(cv2.CAP_PROP_EXPOSURE) == 20


def test_a_picture_that_cannot_be_matched_stays_automatic(webcam, caplog):
    webcam.effect = lambda control, manual: 2 if manual and control == cv2.CAP_PROP_EXPOSURE else 1
    with open_camera("usb", CameraSettings(lock=True)) as camera:
        assert next_frame(camera).image.mean() == pytest.approx(101, rel=0.08)
    assert "exposure be locked" in caplog.text


def test_frames_that_are_cut_short_count_as_lost(webcam):
    driver = usb.UsbDriver(None, CameraSettings())
    webcam.damage = [lambda data: data[:, :-20], lambda data: data[:, :100]]
    assert driver.capture().missed == 2
    webcam.damage = [lambda data: data[:, :-20]] * usb.MAX_DAMAGED
    with pytest.raises(CameraError, match="only damaged pictures"):
        driver.capture()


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
