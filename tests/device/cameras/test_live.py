import queue
import threading

import numpy as np
import pytest

from catchsort.cameras import live, open_camera
from catchsort.cameras.base import Capture
from catchsort.cameras.live import HUNG_AFTER, MAX_HUNG_THREADS, LiveCamera
from catchsort.cameras.naming import without_secrets
from catchsort.cameras.picture import PictureCheck
from catchsort.core.errors import CameraError
from tests.support.cameras import Clock, next_frame, noisy, until


class Rig:
    """A device that delivers what the test puts in front of it, and otherwise hangs."""

    def __init__(self):
        self.clock, self.opened = Clock(), 0
        self.asked = threading.Semaphore(0)
        self.camera = LiveCamera("the rig", self.open, self.clock)
        self.await_capture()

    def open(self):
        self.opened += 1
        self.scene = queue.Queue()
        return self

    def capture(self):
        scene = self.scene
        self.asked.release()
        image = scene.get()
        if isinstance(image, Exception):
            raise image
        return Capture(image, self.clock())

    def close(self):
        pass

    def await_capture(self):
        assert self.asked.acquire(timeout=60)

    def show(self, image, after=0.1):
        self.clock.sleep(after)
        self.scene.put(image)
        self.await_capture()


@pytest.fixture
def rig(monkeypatch):
    monkeypatch.setattr(live, "RETRY_AFTER", 0.01)
    monkeypatch.setattr(live, "CLOSE_WITHIN", 0.01)
    rig = Rig()
    with rig.camera:
        yield rig


def test_a_slow_reader_gets_the_newest_frame_only_once(rig):  # opencv#13145
    assert rig.camera.read(0) is None
    for level in range(50, 100, 10):
        rig.show(noisy(level))
    frame = rig.camera.read(0)
    assert (frame.index, frame.image.min(), rig.camera.dropped) == (4, 90, 4)
    assert rig.camera.read(0.01) is None


def test_silence_is_a_fault_within_three_seconds(rig):  # picamera2#794
    rig.show(noisy())
    rig.clock.sleep(1)
    assert rig.camera.fault is None
    rig.clock.sleep(1.5)
    assert rig.camera.fault == "no picture from the rig"
    rig.show(noisy())
    assert rig.camera.fault is None


@pytest.mark.parametrize(
    ("error", "fault"), [(CameraError("unplugged"), "unplugged"), (OSError(5), "OSError")]
)
def test_a_failed_device_is_reopened(rig, error, fault):
    rig.show(error)
    assert fault in rig.camera.fault
    rig.show(noisy())
    assert (rig.opened, rig.camera.fault, next_frame(rig.camera).index) == (2, None, 0)


@pytest.mark.parametrize(("scene", "fault"), [(lambda: noisy(0), "black"), (lambda: noisy(seed=1), "frozen")])
def test_a_useless_picture_is_a_fault_and_then_reopens(rig, scene, fault):
    rig.show(noisy())
    for _ in range(25):
        rig.show(scene())
    assert fault in rig.camera.fault
    while rig.opened == 1:
        rig.show(scene())
    rig.show(scene())
    assert fault in rig.camera.fault
    rig.show(noisy())
    assert rig.camera.fault is None


def test_a_hung_driver_is_left_behind(rig):
    rig.clock.sleep(HUNG_AFTER)
    rig.camera.read(0)
    rig.await_capture()
    rig.show(noisy())
    assert (rig.opened, rig.camera.fault, rig.camera.stuck) == (2, None, False)


def test_a_driver_that_always_hangs_asks_for_a_new_process(rig):
    for _ in range(MAX_HUNG_THREADS):
        rig.clock.sleep(HUNG_AFTER)
        rig.camera.read(0)
        rig.await_capture()
    rig.clock.sleep(HUNG_AFTER)
    rig.camera.read(0.05)
    assert (rig.opened, rig.camera.stuck) == (1 + MAX_HUNG_THREADS, True)


def test_an_absent_camera_never_asks_for_a_new_process():
    clock = Clock()

    def absent():
        raise CameraError("not plugged in")

    with LiveCamera("usb", absent, clock) as camera:
        until(lambda: camera.fault)
        clock.sleep(3600)
        until(lambda: not camera.stuck, camera)
        assert camera.fault == "not plugged in"


def animal_on_black():
    image = noisy(0, size=(720, 1280))
    image[300:350, 600:750] += 120
    return image


def one_pixel_of_noise():
    image = np.full((48, 64, 3), 100, np.uint8)
    image[0, 0] = np.random.randint(0, 256, 3)
    return image


@pytest.mark.parametrize("scene", [noisy, lambda: noisy(12), animal_on_black, one_pixel_of_noise])
def test_still_and_dark_belts_are_no_fault(scene):
    check = PictureCheck()
    for second in range(6):
        check.see(scene(), second, whole=True)
        assert check.fault is None


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("rtsp://admin:p@ss/w#rd@127.0.0.1:554/live", "rtsp://127.0.0.1:554"),
        ("rtsp://127.0.0.1/user=admin&password=secret", "rtsp://127.0.0.1"),
        ("gst:rtspsrc user-pw=secret ! decodebin", "gst:rtspsrc"),
        ("/dev/video0", "/dev/video0"),
    ],
)
def test_passwords_stay_out_of_names(source, shown):
    assert without_secrets(source) == shown


@pytest.mark.parametrize("source", ["", "picamra", "missing.mp4", "ftp://me:secret@127.0.0.1/belt"])
def test_an_unknown_source_lists_the_known_ones(source):
    with pytest.raises(CameraError, match="A source is picamera, usb") as error:
        open_camera(source)
    assert "secret" not in str(error.value)
