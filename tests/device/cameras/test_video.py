import subprocess
import sys

import pytest

from catchsort.cameras import open_camera
from catchsort.cameras.video import MAX_LAG, VideoCamera, read_video
from catchsort.core.errors import CameraError
from tests.support.cameras import Clock, make_video

FORMATS = {
    "index-first.mp4": ["-movflags", "faststart"],
    "index-last.mp4": [],
    "fragments.mp4": ["-movflags", "frag_keyframe+empty_moov", "-g", "10"],
    "belt.mov": [],
    "belt.mkv": [],
    "belt.avi": ["-c:v", "mjpeg"],
    "belt.gif": [],
}


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("videos")
    return {name: make_video(folder / name, *options) for name, options in FORMATS.items()}


def play(camera):
    frames = []
    while not camera.ended:
        frames.append(camera.read(0.01))
    return [frame for frame in frames if frame]


@pytest.mark.parametrize("name", FORMATS)
def test_every_frame_comes_with_its_position(videos, name):
    frames = list(read_video(videos[name]))
    assert [frame.index for frame in frames] == list(range(60))
    assert [frame.time for frame in frames] == pytest.approx([n / 30 for n in range(60)], abs=0.011)
    assert frames[0].image.shape == (120, 160, 3)


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("kept", [0.3, 0.8])
def test_a_cut_file_says_so(videos, name, kept, tmp_path, capfd):
    whole = videos[name].read_bytes()
    (tmp_path / name).write_bytes(whole[: int(len(whole) * kept)])
    with pytest.raises(CameraError, match=f"{name} is cut short"):
        list(read_video(tmp_path / name))
    assert capfd.readouterr() == ("", "")


def test_the_frames_before_a_cut_are_kept(videos, tmp_path):
    whole = videos["belt.avi"].read_bytes()
    (tmp_path / "cut.avi").write_bytes(whole[: len(whole) // 2])
    frames = []
    with pytest.raises(CameraError):
        frames.extend(read_video(tmp_path / "cut.avi"))
    assert 15 < len(frames) < 35


def test_damage_in_the_middle_is_not_taken_for_the_end(videos, tmp_path):
    data = bytearray(videos["index-first.mp4"].read_bytes())
    middle = len(data) // 2
    data[middle : middle + 3000] = bytes(3000)
    (tmp_path / "damaged.mp4").write_bytes(data)
    with pytest.raises(CameraError, match="damaged after frame"):
        list(read_video(tmp_path / "damaged.mp4"))


def test_whole_files_with_misleading_headers_are_whole(videos, tmp_path):
    trimmed = tmp_path / "trimmed.mp4"
    copy = ["-ss", "0.5", "-i", videos["index-last.mp4"], "-c", "copy", trimmed]
    subprocess.run(["ffmpeg", "-v", "error", *copy], check=True)
    assert len(list(read_video(trimmed))) == 45
    longer_sound = make_video(tmp_path / "sound.mkv", "-f", "lavfi", "-i", "sine=duration=4")
    assert len(list(read_video(longer_sound))) == 60
    trailer = tmp_path / "trailer.mp4"
    trailer.write_bytes(videos["index-last.mp4"].read_bytes() + b"written by a phone's gallery")
    assert len(list(read_video(trailer))) == 60


@pytest.mark.parametrize("name", ["haul:7 %d.mp4", "räka 'ü'.mp4"])
def test_any_file_name_is_a_file_name(videos, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_bytes(videos["index-last.mp4"].read_bytes())
    assert len(list(read_video(name))) == 60


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "no such video"), (b"", "is empty"), (b"not a video\n" * 99, "not a video")]
)
def test_an_unreadable_file_is_one_line_without_noise(tmp_path, content, cause):
    path = tmp_path / "belt.mp4"
    if content is not None:
        path.write_bytes(content)
    program = """
import sys
from catchsort.cameras.video import read_video
try:
    read_video(sys.argv[1])
except Exception as error:
    print(error)
"""
    result = subprocess.run([sys.executable, "-c", program, path], capture_output=True, text=True)
    assert cause in result.stdout
    assert (result.stdout.count("\n"), result.stderr) == (1, "")


@pytest.mark.parametrize("name", ["belt.mkv", "belt.gif"])
def test_a_recording_plays_at_its_own_rate_from_the_first_read(videos, name):
    clock = Clock()
    with VideoCamera(videos[name], clock, clock.sleep) as camera:
        clock.sleep(30)
        start = clock()
        frames = play(camera)
    assert [frame.time - start for frame in frames] == pytest.approx([n / 30 for n in range(60)], abs=0.011)
    assert clock() == pytest.approx(frames[-1].time)


@pytest.mark.parametrize(("stall", "drops"), [(MAX_LAG - 0.5, False), (MAX_LAG + 1, True)])
def test_only_a_long_stall_drops_frames(videos, stall, drops):
    clock = Clock()
    with VideoCamera(videos["belt.mkv"], clock, clock.sleep) as camera:
        first = camera.read(1)
        clock.sleep(stall)
        frames = [first, *play(camera)]
    assert (camera.dropped > 0) == drops
    assert len(frames) + camera.dropped == 60
    assert frames[-1].time - first.time == pytest.approx(59 / 30, abs=0.01)


@pytest.mark.parametrize(("colour", "fault"), [("black", "black"), ("gray", None)])
def test_a_recording_can_be_black_but_not_frozen(tmp_path, colour, fault):
    clock = Clock()
    video = make_video(tmp_path / "still.mp4", "-g", "5", scene=f"color={colour}:size=64x48:duration=3")
    with VideoCamera(video, clock, clock.sleep) as camera:
        play(camera)
    assert fault in camera.fault if fault else camera.fault is None


def test_a_file_opens_as_a_camera(videos):
    with open_camera(str(videos["belt.gif"])) as camera:
        assert camera.read(5).index == 0
