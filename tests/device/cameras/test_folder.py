import os
import shutil

import cv2
import pytest

from catchsort.cameras import folder, open_camera
from tests.support.cameras import next_frame, noisy, until


def save(path, level, saved=None):
    cv2.imwrite(str(path), noisy(level))
    if saved:
        os.utime(path, (saved, saved))


def level(frame):
    return round(frame.image.mean(), -1)


def test_new_pictures_come_once_and_in_order(tmp_path):
    save(tmp_path / "1.jpg", 200)
    with open_camera(str(tmp_path)) as camera:
        for number in (8, 9, 10, 11):
            save(tmp_path / f"{number}.JPG", number * 10, saved=1e9)
        (tmp_path / "notes.txt").write_text("haul 7")
        (tmp_path / "._8.jpg").write_text("left by a Mac")
        frames = [next_frame(camera) for _ in range(4)]
        assert camera.read(0.05) is None
    assert [(frame.index, level(frame)) for frame in frames] == [(0, 80), (1, 90), (2, 100), (3, 110)]
    assert frames[0].time < frames[1].time < frames[2].time < frames[3].time
    assert camera.dropped == 0


def test_one_file_saved_again_and_again(tmp_path):
    save(tmp_path / "latest.png", 30, saved=1e9)
    with open_camera(str(tmp_path)) as camera:
        for shade in (50, 70):
            save(tmp_path / "latest.png", shade, saved=1e9 + shade)
            assert level(next_frame(camera)) == shade


def test_a_half_written_picture_is_waited_for(tmp_path, monkeypatch):
    monkeypatch.setattr(folder, "FAULT_AFTER", 600)
    whole = cv2.imencode(".jpg", noisy(80))[1].tobytes()
    with open_camera(str(tmp_path)) as camera:
        for part in (b"", whole[: len(whole) // 2]):
            (tmp_path / "1.jpg").write_bytes(part)
            assert camera.read(0.05) is None
        (tmp_path / "1.jpg").write_bytes(whole)
        assert (level(next_frame(camera)), camera.dropped) == (80, 0)


def test_a_broken_picture_blocks_no_others(tmp_path):
    with open_camera(str(tmp_path)) as camera:
        (tmp_path / "1.jpg").write_text("no picture")
        os.utime(tmp_path / "1.jpg", (1e9, 1e9))
        save(tmp_path / "2.jpg", 60)
        assert (next_frame(camera).index, camera.dropped) == (1, 1)


def test_a_flood_keeps_the_newest(tmp_path, monkeypatch):
    monkeypatch.setattr(folder, "MAX_WAITING", 2)
    with open_camera(str(tmp_path)) as camera:
        for number in range(5):
            save(tmp_path / f"{number}.png", 50 + 10 * number)
        assert (level(next_frame(camera)), camera.dropped) == (80, 3)


@pytest.mark.parametrize(("remove", "fault"), [(False, "no new picture"), (True, "cannot read")])
def test_a_silent_or_missing_folder_is_a_fault_until_a_picture_comes(tmp_path, monkeypatch, remove, fault):
    watched = tmp_path / "frames"
    watched.mkdir()
    with open_camera(str(watched)) as camera:
        with monkeypatch.context() as patch:
            patch.setattr(folder, "FAULT_AFTER", 0.05)
            if remove:
                shutil.rmtree(watched)
            until(lambda: fault in (camera.fault or ""), camera)
        watched.mkdir(exist_ok=True)
        save(watched / "1.png", 90)
        next_frame(camera)
        assert camera.fault is None
