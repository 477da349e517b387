import json
import sys

import cv2
import pytest
from click.testing import CliRunner

from catchsort import settings
from catchsort.cli import main
from catchsort.core.lock import sole_use
from catchsort.doctor import camera
from catchsort.simulator.belt import Belt
from catchsort.simulator.recording import record
from catchsort.simulator.scene import Scene
from tests.support.cameras import fake_picamera2, make_video
from tests.support.models import colour_model
from tests.support.mosquitto import Mosquitto


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(settings, "SYSTEM_SETTINGS", tmp_path / "not-installed.toml")


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    path = tmp_path_factory.mktemp("belt") / "belt.mp4"
    record(Belt(Scene(animals=30, per_hour=40_000, width=480, height=270, hazards=("loaded",))), path)
    return path


def doctor(*arguments):
    result = CliRunner().invoke(main, ["doctor", "--json", "--state", "state", *map(str, arguments)])
    report = json.loads(result.stdout)
    assert result.exit_code == (not report["ok"])
    return report, {check["check"]: check for check in report["checks"]}


def test_a_sound_station_passes_and_its_picture_is_saved(video, tmp_path):
    model = colour_model(tmp_path / "model.onnx")
    with Mosquitto(tmp_path) as broker:
        report, checks = doctor("--source", video, "--model", model, "--broker", broker.url)
    assert {"camera", "focus", "light", "model", "speed", "broker", "disk", "clock", "gate"} <= checks.keys()
    assert [checks[name]["result"] for name in ("camera", "focus", "light", "model", "broker")] == ["ok"] * 5
    assert cv2.imread(report["picture"]).shape == (270, 480, 3)


def test_one_failure_hides_no_other_and_each_has_a_fix():
    report, checks = doctor("--source", "missing.mp4", "--model", "missing.onnx")
    assert (report["ok"], report["picture"]) == (False, None)
    assert [checks[name]["result"] for name in ("camera", "focus", "model")] == [
        "failed",
        "skipped",
        "failed",
    ]
    assert all(check["fix"] for check in checks.values() if check["result"] in ("failed", "warning"))


def test_a_capped_lens_fails(tmp_path):
    black = make_video(tmp_path / "black.mp4", scene="color=black:320x240:duration=1")
    assert "too dark" in doctor("--source", black, "--model", "missing.onnx")[1]["light"]["detail"]


def test_a_region_outside_the_picture_fails(video, monkeypatch):
    monkeypatch.setattr(camera, "WATCH_FOR", 0.2)
    _, checks = doctor("--source", video, "--region", "0,100,480,270", "--model", "missing.onnx")
    assert (checks["camera"]["result"], "region" in checks["camera"]["fix"]) == ("failed", True)


def test_a_camera_on_automatic_gets_a_warning(monkeypatch):
    monkeypatch.setattr(camera, "WATCH_FOR", 0.5)
    monkeypatch.setitem(sys.modules, "picamera2", fake_picamera2())
    small = settings.Settings(source="picamera", camera={"width": 64, "height": 64})
    assert "camera.lock" in camera.check_camera(small, None)[0].fix


def test_a_running_station_keeps_its_camera_and_gate(video, tmp_path):
    with sole_use(tmp_path / "state", "station"):
        _, checks = doctor("--source", video, "--fire")
    assert "systemctl stop" in checks["station"]["fix"]
    assert not {"camera", "gate"} & checks.keys()


def test_bench_says_how_many_animals_an_hour(tmp_path):
    model = colour_model(tmp_path / "model.onnx")
    result = CliRunner().invoke(main, ["bench", str(model), "--json", "--width", "480", "--height", "270"])
    figures = json.loads(result.stdout)
    assert min(figures[name] for name in ("frame_ms", "follow_ms", "judge_ms", "judge_one_view_ms")) > 0
    spare_ms = max(0, 700 - 30 * figures["frame_ms"])
    expected = 3600 * spare_ms / (figures["follow_ms"] + figures["judge_ms"])
    assert figures["animals_per_hour"] == pytest.approx(expected, rel=0.06)


def test_bench_refuses_what_is_no_model(tmp_path):
    result = CliRunner().invoke(main, ["bench", "missing.onnx"])
    assert (result.exit_code, result.output.count("\n"), "missing.onnx" in result.output) == (1, 1, True)
