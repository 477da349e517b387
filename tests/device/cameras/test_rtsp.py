import signal
import subprocess
import time
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from catchsort.cameras import open_camera
from catchsort.cameras.base import FAULT_AFTER
from catchsort.cameras.rtsp import RtspDriver, StreamClock
from catchsort.core.errors import CameraError
from tests.support.cameras import make_video, next_frame, until

SERVER = Path(__file__).parents[2] / "support" / "rtsp_server.py"
H264 = ["-c:v", "libx264", "-preset", "ultrafast", "-pix_fmt", "yuv420p", "-threads", "1"]


@pytest.fixture
def serve():
    servers = []

    def serve(video, port=0):
        # Debian's Python has the GStreamer bindings.
        server = subprocess.Popen(["/usr/bin/python3", SERVER, video, str(port)], stdout=subprocess.PIPE)
        servers.append(server)
        return server, int(server.stdout.readline())

    yield serve
    for server in servers:
        server.kill()
        server.communicate()


def test_a_stream_that_hangs_or_ends_is_reconnected(serve, tmp_path, capfd):  # opencv#24393
    video = make_video(tmp_path / "belt.mp4", *H264, "-g", "15", scene="testsrc2=160x120:15:duration=60")
    server, port = serve(video)
    with open_camera(f"rtsp://crew:secret@127.0.0.1:{port}/belt") as camera:
        assert next_frame(camera).image.shape == (120, 160, 3)
        server.send_signal(signal.SIGSTOP)
        until(lambda: camera.fault, camera)
        server.kill()
        until(lambda: "cannot open" in (camera.fault or ""), camera)
        assert "secret" not in camera.fault + camera.name
        serve(video, port)
        until(lambda: camera.fault is None, camera)
        next_frame(camera)
    assert "rtsp" not in capfd.readouterr().err


def test_a_hang_is_not_hidden_by_the_frame_that_ffmpeg_held_back(serve, tmp_path):
    video = make_video(tmp_path / "belt.mp4", *H264, "-g", "15", scene="testsrc2=160x120:30:duration=30")
    server, port = serve(video)
    driver = RtspDriver(f"rtsp://127.0.0.1:{port}/belt")
    server.send_signal(signal.SIGSTOP)
    with pytest.raises(CameraError, match="stopped sending"):
        while True:
            began = time.monotonic()
            driver.capture()
            assert time.monotonic() - began < FAULT_AFTER
    server.kill()
    driver.close()


def test_a_still_belt_is_live_though_the_codec_hides_its_noise(serve, tmp_path):
    scene = "color=gray:160x120:15:duration=30,noise=alls=4:allf=t"
    _, port = serve(make_video(tmp_path / "still.mp4", *H264, "-g", "45", "-qp", "34", scene=scene))
    with open_camera(f"rtsp://127.0.0.1:{port}/belt") as camera:
        frames = [next_frame(camera)]
        while frames[-1].index < 55:
            frames.append(next_frame(camera))
            assert "frozen" not in (camera.fault or "")
    assert any(np.array_equal(one.image, other.image) for one, other in pairwise(frames))


def test_a_frozen_sensor_behind_a_working_encoder_is_a_fault(serve, tmp_path):
    scene = "smptebars=160x120:15:duration=30"
    _, port = serve(make_video(tmp_path / "frozen.mp4", *H264, "-g", "15", "-qp", "30", scene=scene))
    with open_camera(f"rtsp://127.0.0.1:{port}/belt") as camera:
        until(lambda: camera.fault == "the picture is frozen", camera)


@pytest.mark.parametrize("rate", [0.9995, 1, 1.0005])
def test_network_jitter_stays_out_of_capture_times(rate):
    taken = 500 + np.arange(6000) / 30
    stamps = (taken - 500) * rate
    stamps[3000:] -= 70  # the camera's clock is set back
    clock = StreamClock()
    arrivals = taken + np.random.default_rng(0).exponential(0.01, len(taken))
    times = np.array([clock.taken(stamp, arrived) for stamp, arrived in zip(stamps, arrivals, strict=True)])
    assert np.all(np.diff(times) > 0)
    assert np.percentile(np.abs(times - taken), 99) < 0.004
