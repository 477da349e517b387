import json

import pytest

from catchsort.core.errors import CameraError, SettingsError, StateError
from catchsort.protocol.commands import Setup
from catchsort.station.remote.choices import SavedChoices
from tests.support.station import settings_for

LARGE, SMALL = (1280, 720), (640, 360)
CHOSEN = Setup(region=(100, 40, 1000, 600), direction="left", mm_per_px=0.5)


@pytest.fixture
def start(tmp_path):
    """Starts the station with these `[belt]` settings, and shows it a picture."""

    def started(*camera, **belt):
        choices = SavedChoices(settings_for(tmp_path, belt=belt))
        if camera:
            choices.setup_for(*camera)
        return choices

    return started


def test_choices_outlive_a_restart_until_their_setting_changes(start):
    choices = start(*LARGE, mm_per_px=1)
    choices.set_lot("haul/7")
    choices.apply(CHOSEN)
    restarted = start(*LARGE, mm_per_px=1)
    assert (restarted.lot, restarted.setup, restarted.fault) == ("haul/7", CHOSEN, None)
    assert start(*LARGE, mm_per_px=2).setup == CHOSEN.model_copy(update={"mm_per_px": 2})


def test_a_setting_that_returns_to_an_old_value_still_wins(start):
    start(*LARGE, mm_per_px=0.5).apply(Setup(mm_per_px=0.6), ["mm_per_px"])
    assert [start(mm_per_px=scale).setup.mm_per_px for scale in (0.5, 0.7, 0.5)] == [0.6, 0.7, 0.5]


def test_a_look_from_outside_changes_nothing(start, tmp_path):
    start(*LARGE, mm_per_px=0.5).apply(CHOSEN)
    before = (tmp_path / "station.json").read_bytes()
    SavedChoices(settings_for(tmp_path, belt={"mm_per_px": 3}), read_only=True).setup_for(*SMALL)
    assert (tmp_path / "station.json").read_bytes() == before


def test_a_picture_of_another_size_has_no_scale_until_it_is_calibrated(start):
    start(*LARGE).apply(CHOSEN)
    choices = start(*SMALL)
    assert choices.setup == Setup(region=(50, 20, 500, 300), direction="left")
    assert "from 1280x720 to 640x360" in choices.fault and "belt area and known length" in choices.fault
    assert (start(*LARGE).setup, start(*LARGE).fault) == (CHOSEN, None)

    choices.apply(Setup(direction="right"), ["direction"])
    assert choices.setup.mm_per_px is None and "mark the known length" in choices.fault
    choices.apply(Setup(mm_per_px=1.1), ["mm_per_px"])
    assert choices.fault is None
    assert start(*SMALL).setup == Setup(region=(50, 20, 500, 300), direction="right", mm_per_px=1.1)


@pytest.mark.parametrize(
    ("camera", "scale"),
    [
        ((*SMALL, "whole"), 1.0),
        ((*SMALL, "middle"), None),
        ((*LARGE, "middle"), None),
        ((640, 480, "whole"), None),
    ],
)
def test_it_is_rescaled_only_if_the_camera_says_that_it_shows_the_same(start, camera, scale):
    start(*LARGE, "whole").apply(CHOSEN)
    choices = start(*camera)
    assert (choices.setup.mm_per_px, choices.fault is None) == (scale, scale is not None)


def test_a_scale_from_the_settings_belongs_to_its_stated_picture_or_else_the_first(start):
    assert start(*LARGE, mm_per_px=0.5).setup.mm_per_px == 0.5
    assert start(*SMALL, mm_per_px=0.5).setup.mm_per_px is None
    assert start(*SMALL, mm_per_px=0.5, picture=SMALL).setup.mm_per_px == 0.5
    assert start(*SMALL, mm_per_px=0.7, picture=LARGE).setup.mm_per_px is None
    assert start(*SMALL, mm_per_px=1).setup.mm_per_px == 1


def test_a_file_without_a_size_takes_the_first_picture(start, tmp_path):
    released = {"v": 1, "lot": "a", "setup": CHOSEN.model_dump(), "configured": {"direction": "right"}}
    (tmp_path / "station.json").write_text(json.dumps(released))
    assert start(*LARGE).setup == CHOSEN
    assert start(*SMALL).setup.mm_per_px is None


def test_a_saved_region_that_cannot_work_gives_way_to_the_whole_picture(start, tmp_path):
    saved = {"v": 1, "setup": CHOSEN.model_dump(), "configured": {"direction": "right"}}
    (tmp_path / "station.json").write_text(json.dumps(saved))
    choices = start(*SMALL)
    assert choices.setup == Setup(direction="left") and "mark the belt area again" in choices.fault


def test_what_cannot_work_is_refused_and_changes_nothing(start):
    with pytest.raises(CameraError, match="no picture"):
        start().apply(CHOSEN)
    choices = start(*SMALL)
    with pytest.raises(SettingsError, match="not inside"):
        choices.apply(CHOSEN)
    with pytest.raises(CameraError, match="changed size"):
        choices.apply(CHOSEN, ["mm_per_px"], LARGE)
    assert choices.setup == start(*SMALL).setup == Setup(direction="right")


def test_a_damaged_file_is_a_fault_and_a_newer_one_is_refused(start, tmp_path):
    (tmp_path / "station.json").write_bytes(b"\0\xff")
    choices = start()
    assert "damaged" in choices.fault and choices.setup == Setup(direction="right")
    (tmp_path / "station.json").write_text('{"v": 2}')
    with pytest.raises(StateError, match="newer"):
        start()
