import os
import subprocess
import sys
import time

import pytest

from catchsort.cameras import CameraSettings, live, open_camera, picamera
from tests.support.cameras import IMX219_MODES, IMX708_MODES, fake_picamera2, next_frame, until

SMALL = CameraSettings(width=96, height=64, fps=50)


@pytest.fixture
def rig(monkeypatch):
    module = fake_picamera2()
    monkeypatch.setitem(sys.modules, "picamera2", module)
    monkeypatch.setattr(picamera, "FAULT_AFTER", 0.1)
    monkeypatch.setattr(picamera, "SETTLE", 0.05)
    monkeypatch.setattr(live, "RETRY_AFTER", 0.01)
    yield module.rig
    module.rig.can_stop.set()


def test_frames_are_bgr_on_the_monotonic_clock(rig):
    began = time.monotonic()
    with open_camera("picamera", SMALL) as camera:
        frames = [next_frame(camera) for _ in range(10)]  # more than there are buffers
    assert frames[0].image.shape == (64, 96, 3)
    assert frames[0].image.mean(axis=(0, 1)) == pytest.approx([1.5, 1.5, 201.5], abs=1)
    assert began < frames[0].time < frames[-1].time < time.monotonic()
    assert rig.cameras[0].controls == {"FrameDurationLimits": (20000, 20000)}
    until(lambda: not rig.cameras[0].is_open)
    assert len(rig.cameras) == 1


def test_frames_that_the_sensor_skipped_count_as_dropped(rig):
    driver = picamera.PiDriver(0, SMALL)
    driver.capture()
    rig.skip = 3
    assert [driver.capture().missed, driver.capture().missed] == [3, 0]
    driver.close()


def test_lock_holds_what_the_camera_chose_beside_what_is_fixed(rig):
    settings = SMALL.model_copy(update={"lock": True, "exposure_ms": 1.5, "focus_cm": 40})
    with open_camera("picamera:0", settings) as camera:
        until(lambda: rig.cameras and "ColourGains" in rig.cameras[0].controls, camera)
    assert rig.cameras[0].controls == {
        "FrameDurationLimits": (20000, 20000),
        "ExposureTime": 1500,
        "AnalogueGain": 2.5,
        "ColourGains": (1.8, 1.5),
    }


@pytest.mark.parametrize(
    ("modes", "settings", "size", "field"),
    [
        (IMX708_MODES, {"whole_sensor": True}, (2304, 1296), "0,0,4608,2592"),
        (IMX219_MODES, {"whole_sensor": True}, (1640, 1232), "0,0,3280,2464"),
        (IMX219_MODES, {"whole_sensor": True, "fps": 60}, (1640, 1232), "0,0,3280,2464"),
        (IMX708_MODES, {"whole_sensor": True, "fps": 60}, (1536, 864), "768,432,3072,1728"),
        # Settings from before `whole_sensor` keep the view on which their scale was marked.
        (IMX708_MODES, {}, (1536, 864), "768,432,3072,1728"),
        (IMX219_MODES, {}, (1920, 1080), "680,692,1920,1080"),
    ],
)
def test_the_part_of_the_sensor_is_chosen_and_named(rig, modes, settings, size, field):
    rig.modes = modes
    with open_camera("picamera", CameraSettings(**settings)) as camera:
        next_frame(camera)
        assert (rig.cameras[0].mode["size"], camera.field) == (size, field)
    assert rig.cameras[0].mode["fps"] >= settings.get("fps", 30)


def test_a_board_that_was_probed_too_early_asks_for_a_new_process(tmp_path, monkeypatch):
    """picamera2's platform.py runs once, and __init__.py leaves its guess in the environment."""
    ready = tmp_path / "udev-has-run"
    (tmp_path / "picamera2.py").write_text(f"""
import os
found = "pisp" if os.path.exists({str(ready)!r}) else "vc4"
guess = os.environ.setdefault("LIBCAMERA_RPI_CONFIG_FILE", found)
class Picamera2:
    global_camera_info = staticmethod(lambda: [{{"Num": 0}}] if guess == "pisp" else [])
""")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(os, "environ", {**os.environ, "PYTHONPATH": str(tmp_path)})
    try:
        with open_camera("picamera") as camera:
            until(lambda: "no Pi camera 0" in (camera.fault or ""))
            assert not camera.stuck
            ready.touch()
            until(lambda: camera.stuck)
    finally:
        del sys.modules["picamera2"]


def test_a_loose_cable_is_a_fault_until_it_is_back(rig):  # picamera2#794
    with open_camera("picamera", SMALL) as camera:
        next_frame(camera)
        rig.cable = False
        until(lambda: "ribbon cable" in (camera.fault or "") and len(rig.cameras) > 1, camera)
        rig.cable = True
        until(lambda: camera.fault is None, camera)


def test_a_hung_cleanup_shows_its_fault_first_and_then_gives_up(rig, monkeypatch):  # picamera2#1275
    monkeypatch.setattr(live, "HUNG_AFTER", 0.3)
    with open_camera("picamera", SMALL) as camera:
        next_frame(camera)
        rig.can_stop.clear()
        rig.cable = False
        until(lambda: camera.stuck and camera.fault, camera)
        assert rig.cameras[0].is_open


def test_the_process_ends_despite_a_stalled_camera():  # picamera2#1264
    program = """
import sys
from catchsort.cameras import open_camera
from tests.support.cameras import IMX219_MODES, IMX708_MODES, fake_picamera2, next_frame
module = sys.modules["picamera2"] = fake_picamera2()
with open_camera("picamera") as camera:
    next_frame(camera)
    module.rig.can_stop.clear()
    module.rig.cable = False
"""
    assert subprocess.run([sys.executable, "-c", program], timeout=60).returncode == 0


def test_a_missing_camera_names_the_cable(rig):
    rig.present = False
    with open_camera("picamera") as camera:
        until(lambda: "no Pi camera 0" in (camera.fault or ""))


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (
            "raise ValueError('numpy.dtype size changed')",
            "numpy.dtype size changed): it needs the system's numpy",
        ),
        ("import libcamera_that_is_missing", "No module named 'libcamera_that_is_missing'"),
        ("raise ModuleNotFoundError('absent', name='picamera2')", "--system-site-packages"),
    ],
)
def test_import_failures_name_their_real_cause(tmp_path, monkeypatch, source, cause):  # OpenWeedLocator#184
    (tmp_path / "picamera2.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    with open_camera("picamera") as camera:
        until(lambda: cause in (camera.fault or ""))
