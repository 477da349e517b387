import pytest

from catchsort.protocol.commands import Setup
from catchsort.station.database import StateError
from catchsort.station.kept import Kept
from tests.support.station import settings_for


def test_choices_outlive_a_restart_until_their_setting_changes(tmp_path):
    settings = settings_for(tmp_path, belt={"mm_per_px": 1})
    chosen = Setup(region=(0, 0, 100, 100), direction="left", mm_per_px=0.5)
    Kept(settings).change(lot="haul/7", setup=chosen)
    assert (Kept(settings).lot, Kept(settings).setup) == ("haul/7", chosen)
    edited = Kept(settings_for(tmp_path, belt={"mm_per_px": 2}))
    assert edited.setup == chosen.model_copy(update={"mm_per_px": 2})


def test_a_damaged_file_is_a_fault_and_a_newer_one_is_refused(tmp_path):
    (tmp_path / "station.json").write_bytes(b"\0\xff")
    kept = Kept(settings_for(tmp_path))
    assert "damaged" in kept.fault and kept.setup == Setup(direction="right")
    (tmp_path / "station.json").write_text('{"v": 2}')
    with pytest.raises(StateError, match="newer"):
        Kept(settings_for(tmp_path))
