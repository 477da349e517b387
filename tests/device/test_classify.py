import json
import subprocess
import sys

import cv2
import pytest
from click.testing import CliRunner

from catchsort.cli import main
from tests.support.animals import GREEN, RED, animal
from tests.support.models import colour_model


def run(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)


@pytest.fixture
def model(tmp_path):
    return colour_model(tmp_path / "model.onnx")


@pytest.fixture
def photos(tmp_path):
    for name, colour in {"healthy/a.JPG": GREEN, "healthy/b.png": RED, "sick/a.JPG": RED}.items():
        (path := tmp_path / "photos" / name).parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(path), animal(colour).image)
    (tmp_path / "photos/sick/._a.JPG").write_bytes(b"\0\5\x16\7")
    return tmp_path / "photos"


def test_a_cut_photo_is_named_and_the_others_go_on(model, photos):
    (cut := photos / "healthy/a2.jpg").write_bytes((photos / "sick/a.JPG").read_bytes()[:3000])
    result = run("classify", model, photos, "--json")
    assert result.exit_code == 1 and str(cut) in result.stderr
    assert [json.loads(line)["lane"] for line in result.stdout.splitlines()] == ["pass", "reject", "reject"]


def test_explain_draws_a_picture_for_each_photo_of_one_name(model, photos, tmp_path):
    result = run("classify", model, photos, "--explain", "--out", tmp_path / "why", "--json")
    pictures = [cv2.imread(json.loads(line)["explanation"]) for line in result.stdout.splitlines()]
    assert len(list((tmp_path / "why").iterdir())) == 3
    outlined = [bool((picture.min(axis=2) > 200).any()) for picture in pictures]
    assert outlined == [False, True, True]


def test_evaluate_scores_what_classify_says(model, photos):
    result = json.loads(run("evaluate", model, photos, "--json").stdout)
    assert result["health"]["photo"]["balanced_accuracy"] == 0.75
    assert result["lanes"]["healthy"] == {"pass": 1, "check": 0, "reject": 1}


def test_a_host_command_on_a_station_names_the_extra(tmp_path):
    script = "import sys; sys.modules['onnx'] = None; from catchsort.cli import main; main()"
    command = [sys.executable, "-c", script, "export", tmp_path, "--out", tmp_path / "model.onnx"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1 and "'.[train]'" in result.stderr and result.stderr.count("\n") == 1
