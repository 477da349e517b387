import os
import signal

import pytest

from catchsort.cameras import CameraSettings, gstreamer, open_camera
from catchsort.cameras.gstreamer import GstDriver, csi_pipeline
from catchsort.core.errors import CameraError
from tests.support.cameras import next_frame, until

SMALL = CameraSettings(width=98, height=64)
RED = "videotestsrc is-live=true pattern=red"


def test_a_pipeline_gives_bgr_frames_of_the_size_set():
    with open_camera(f"gst:{RED} ! video/x-raw,width=320,height=240", SMALL) as camera:
        image = next_frame(camera).image
    assert image.shape == (64, 98, 3)
    assert image[32, 49] == pytest.approx([0, 0, 255], abs=3)


def test_a_pipeline_that_ends_is_started_again():
    with open_camera(f"gst:{RED} num-buffers=2", SMALL) as camera:
        until(lambda: next_frame(camera).index >= 2)


def test_a_hung_pipeline_times_out_and_is_killed(monkeypatch):
    driver = GstDriver(RED, SMALL)
    monkeypatch.setattr(gstreamer, "FAULT_AFTER", 0.2)
    monkeypatch.setattr(gstreamer, "STOP_WITHIN", 0.2)
    driver.capture()
    os.kill(driver._process.pid, signal.SIGSTOP)
    with pytest.raises(CameraError, match="sends no pictures"):
        for _ in range(100):
            driver.capture()
    driver.close()
    assert driver._process.returncode == -signal.SIGKILL


def test_a_working_pipeline_has_shut_down_in_order_by_the_end():  # jetbot#1
    driver = GstDriver(RED, CameraSettings())
    driver.capture()
    driver.close()
    assert driver._process.returncode == 0


def test_a_picture_is_not_overwritten_by_later_ones():
    driver = GstDriver("videotestsrc pattern=snow", SMALL)
    first, second = driver.capture(), driver.capture()
    driver.close()
    assert (first.picture.image != second.picture.image).any()


def test_a_missing_element_is_named():
    with open_camera("gst:nosuchsrc") as camera:
        until(lambda: 'no element "nosuchsrc"' in (camera.fault or ""))


def test_the_jetson_pipeline_carries_the_settings():
    assert csi_pipeline(1, CameraSettings(fps=60, exposure_ms=2, gain=4, lock=True)) == (
        'nvarguscamerasrc sensor-id=1 exposuretimerange="2000000 2000000" gainrange="4 4" '
        'ispdigitalgainrange="1 1" aelock=true awblock=true ! '
        "video/x-raw(memory:NVMM),width=1280,height=720,framerate=60/1 ! nvvidconv ! video/x-raw,format=BGRx"
    )
