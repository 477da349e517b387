import pytest

from catchsort.core.errors import StateError
from catchsort.protocol.commands import Setup
from catchsort.station.remote.choices import SavedChoices
from tests.support.station import settings_for


def test_choices_outlive_a_restart_until_their_setting_changes(tmp_path):
    settings = settings_for(tmp_path, belt={"mm_per_px": 1})
    chosen = Setup(region=(0, 0, 100, 100), direction="left", mm_per_px=0.5)
    SavedChoices(settings).change(lot="haul/7", setup=chosen)
    assert (SavedChoices(settings).lot, SavedChoices(settings).setup) == ("haul/7", chosen)
    edited = SavedChoices(settings_for(tmp_path, belt={"mm_per_px": 2}))
    assert edited.setup == chosen.model_copy(update={"mm_per_px": 2})


def test_a_damaged_file_is_a_fault_and_a_newer_one_is_refused(tmp_path):
    (tmp_path / "station.json").write_bytes(b"\0\xff")
    kept = SavedChoices(settings_for(tmp_path))
    assert "damaged" in kept.fault and kept.setup == Setup(direction="right")
    (tmp_path / "station.json").write_text('{"v": 2}')
    with pytest.raises(StateError, match="newer"):
        SavedChoices(settings_for(tmp_path))
