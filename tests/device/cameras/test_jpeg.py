import subprocess

import cv2
import numpy as np
import pytest
import simplejpeg

from catchsort.cameras.jpeg import JpegStream
from catchsort.cameras.picture import PictureCheck
from catchsort.cameras.video import VideoCamera, read_video
from catchsort.core.errors import CameraError
from catchsort.core.types import Frame
from tests.support.cameras import Clock, make_video, noisy

MJPEG = ("-c:v", "mjpeg", "-q:v", "3")


@pytest.fixture
def decodes(monkeypatch):
    calls, decode = [], simplejpeg.decode_jpeg
    monkeypatch.setattr(simplejpeg, "decode_jpeg", lambda *a, **k: calls.append(1) or decode(*a, **k))
    return calls


def jpeg(level, seed=None):
    return simplejpeg.encode_jpeg(noisy(level, seed), 100)


def shown(stream, data):
    return round(Frame(0, 0, stream.picture(data)).image.mean(), -1)


@pytest.mark.parametrize(("stride", "most"), [(3, 20), (60, 5)])
def test_frames_that_nobody_looks_at_are_not_decoded(tmp_path, decodes, stride, most):
    clock = Clock()
    with VideoCamera(make_video(tmp_path / "belt.mkv", *MJPEG), clock, clock.sleep) as camera:
        while frame := camera.read(1):
            assert frame.shape == (120, 160, 3)
            assert frame.index % stride or frame.image.any()
    assert 0 < len(decodes) <= most


@pytest.mark.parametrize(
    ("options", "turn"),
    [
        ((), 0),
        ((), 90),
        ((), 180),
        (("-pix_fmt", "yuvj422p"), 0),
        (("-pix_fmt", "yuvj444p"), 0),
        (("-pix_fmt", "yuv420p", "-strict", "unofficial"), 0),
    ],
)
def test_pictures_are_those_that_a_player_shows_even_when_looked_at_late(tmp_path, options, turn):
    plain, video = make_video(tmp_path / "plain.mov", *MJPEG, *options), tmp_path / "turned.mov"
    subprocess.run(
        ["ffmpeg", "-v", "error", "-i", plain, "-c", "copy", "-metadata:s:v", f"rotate={turn}", video],
        check=True,
    )
    player = cv2.VideoCapture(str(video))
    frames = list(read_video(video))
    assert len(frames) == 60
    for frame in frames:
        assert cv2.absdiff(frame.image, player.read()[1]).mean() < 2


def test_a_recording_with_a_ruined_frame_says_so(tmp_path):
    data = make_video(tmp_path / "belt.avi", *MJPEG).read_bytes()
    start = data.index(b"\xff\xd8\xff", len(data) // 2)
    (tmp_path / "belt.avi").write_bytes(data[:start] + bytes(600) + data[start + 600 :])
    with pytest.raises(CameraError, match="damaged after frame"):
        list(read_video(tmp_path / "belt.avi"))


def test_a_torn_frame_repeats_the_last_sound_one(caplog):
    stream, torn = JpegStream("the camera"), jpeg(200, seed=0)[:900] + b"\xff\xd9"
    assert stream.picture(torn) is None
    assert [shown(stream, data) for data in (jpeg(50), jpeg(100), torn, jpeg(150))] == [50, 100, 100, 150]
    assert caplog.text.count("damaged frames") == 1


def test_a_webcams_padding_is_no_damage(caplog):
    stream = JpegStream("the camera")
    padded = [jpeg(level)[:-2] + bytes(range(1, 20)) + b"\xff\xd9" + bytes(9) for level in (50, 100)]
    assert [shown(stream, data) for data in padded] == [50, 100]
    assert not caplog.text


@pytest.mark.parametrize(
    ("scene", "fault"), [(lambda: jpeg(0), "black"), (lambda: jpeg(90, seed=1), "frozen")]
)
def test_useless_pictures_are_noticed_though_nobody_decodes_them(scene, fault):
    stream, check = JpegStream("the camera"), PictureCheck()
    for time in np.arange(0, 2.6, 1 / 30):
        check.see(stream.picture(scene()), time, whole=True)
    assert fault in check.fault
