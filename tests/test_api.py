"""The manual's page on the Python API, run as it stands."""

import re
import shutil
from pathlib import Path

import pytest

import catchsort
from tests.support.datasets import photo_set
from tests.support.station import GREEN, RED, blobs, write_video

PAGE = Path(__file__).parents[1] / "docs" / "api.md"


def test_the_pages_examples_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    photo_set(tmp_path / "photos")
    shutil.copy(next((tmp_path / "photos").rglob("*.png")), "photo.jpg")
    write_video(tmp_path / "belt.avi", blobs([RED, GREEN])).rename("belt.mp4")
    names = {}
    for example in re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL):
        exec(example, names)
    assert isinstance(names["verdict"], catchsort.Verdict) and names["verdict"].lane in (
        "pass",
        "check",
        "reject",
    )
    assert isinstance(names["event"], catchsort.AnimalEvent) and names["event"].seq == 2
    assert names["event"].health_model == names["verdict"]["health"].model
    assert "sick" in capsys.readouterr().out


@pytest.mark.parametrize(
    "call",
    [
        lambda: catchsort.replay("gone.mp4"),
        lambda: catchsort.replay("a\0b.mp4"),
        lambda: catchsort.replay("gone.mp4", "gone.onnx"),
        lambda: catchsort.replay("gone.mp4", direction="sideways"),
        lambda: catchsort.Classifier("gone.onnx"),
    ],
)
def test_a_mistake_is_raised_at_the_call(call):
    with pytest.raises(catchsort.CatchsortError):
        call()
