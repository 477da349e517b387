from pathlib import Path

import pytest

from catchsort.core.disk.files import replacing, write_whole
from catchsort.core.disk.lock import sole_use
from catchsort.core.errors import StateError


def test_no_file_is_renamed_while_it_is_open(tmp_path, monkeypatch):
    rename = Path.replace

    def as_on_windows(draft, path):
        assert draft not in {each.resolve() for each in Path("/proc/self/fd").iterdir()}
        return rename(draft, path)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    write_whole(tmp_path / "a", "é\n")
    with replacing(tmp_path / "b") as file:
        file.write(b"b")
    assert {each.name: each.read_bytes() for each in tmp_path.iterdir()} == {"a": "é\n".encode(), "b": b"b"}
    assert (tmp_path / "a").stat().st_mode & 0o077 == 0


def test_a_folder_takes_one_of_each_program_at_a_time(tmp_path):
    for _ in range(2):
        with (
            sole_use(tmp_path / "state", "station"),
            sole_use(tmp_path / "state", "dashboard"),
            pytest.raises(StateError, match="another station is already running"),
            sole_use(tmp_path / "state", "station"),
        ):
            pass
