import json
import sys
import zipfile

import cv2
import pytest
from click.testing import CliRunner

from catchsort import settings
from catchsort.cameras.video import read_video
from catchsort.cli import main
from catchsort.core.disk.lock import sole_use
from catchsort.doctor import camera, checkup
from catchsort.protocol.pairing import show_code, station_key
from catchsort.simulator.belt import Belt
from catchsort.simulator.recording import record
from catchsort.simulator.scene import Scene
from catchsort.station.remote.choices import SavedChoices
from tests.support.cameras import fake_picamera2, make_video
from tests.support.models import colour_model
from tests.support.mosquitto import Mosquitto, free_port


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


def test_a_camera_on_automatic_gets_a_warning(monkeypatch, tmp_path):
    monkeypatch.setattr(camera, "WATCH_FOR", 0.5)
    monkeypatch.setitem(sys.modules, "picamera2", fake_picamera2())
    small = settings.Settings(source="picamera", camera={"width": 64, "height": 64}, state=tmp_path)
    assert "camera.lock" in camera.check_camera(small, SavedChoices(small))[0].fix


def test_a_scale_from_another_part_of_the_sensor_fails(monkeypatch, tmp_path):
    monkeypatch.setattr(camera, "WATCH_FOR", 0.1)
    monkeypatch.setitem(sys.modules, "picamera2", fake_picamera2())
    results = []
    for whole in (False, True):
        station = settings.Settings(
            source="picamera", camera={"whole_sensor": whole}, belt={"mm_per_px": 0.5}, state=tmp_path
        )
        results.append(camera.check_camera(station, SavedChoices(station))[0].result)
    assert results == ["warning", "failed"]


def report_texts(path):
    with zipfile.ZipFile(path) as report:
        return {name: report.read(name).decode(errors="replace") for name in report.namelist()}


def test_a_report_holds_findings_versions_and_a_video_that_plays(video, tmp_path, monkeypatch):
    monkeypatch.setattr(camera, "WATCH_FOR", 0)
    monkeypatch.setattr(checkup, "FILM_S", 1)
    doctor("--source", video, "--model", "missing.onnx", "--report", "out/report.zip")
    texts = report_texts("out/report.zip")
    assert "480 x 270" in texts["findings.txt"] and "missing.onnx" in texts["findings.txt"]
    assert "onnxruntime 1." in texts["versions.txt"]
    frames = list(read_video(zipfile.ZipFile("out/report.zip").extract("video.avi")))
    assert (frames[0].shape, frames[-1].time > 0.3) == ((270, 480, 3), True)


@pytest.mark.parametrize(
    "source",
    ["rtsp://admin:cam-secret@127.0.0.1:{port}/?token=cam-token", "gst:nosuchsrc user-pw=cam-secret"],
)
def test_a_report_holds_no_secret_even_if_the_log_does(tmp_path, monkeypatch, source):
    monkeypatch.setattr(camera, "FIRST_FRAME_WITHIN", 0.1)
    (tmp_path / "credentials").mkdir()
    (tmp_path / "credentials/dashboard-password").write_text("page-secret\n")
    (tmp_path / "state").mkdir()
    code, port = show_code(station_key(tmp_path / "state")), free_port()
    secrets = ["cam-secret", "url-secret", "set-secret", "page-secret", code]
    (tmp_path / "journalctl").write_text(f"#!/bin/sh\necho started {' '.join(secrets)} mqtt://a:old-secret@b")
    (tmp_path / "journalctl").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    (tmp_path / "catchsort.toml").write_text(
        f'source = "{source.format(port=port)}"\n'
        f'broker = {{ url = "mqtt://crew:url-secret@127.0.0.1:{port}", password = "set-secret" }}'
    )
    doctor("--config", "catchsort.toml", "--model", "missing.onnx", "--report", "report.zip")
    texts = report_texts("report.zip")
    assert "started" in texts["log.txt"] and json.loads(texts["settings.json"])["broker"]
    assert [word for word in (*secrets, "old-secret", "cam-token") if word in str(texts)] == []


def test_settings_that_do_not_load_still_give_a_report(tmp_path):
    (tmp_path / "catchsort.toml").write_text("sorce = 'usb'")
    result = CliRunner().invoke(main, ["doctor", "--config", "catchsort.toml", "--report", "report.zip"])
    assert (result.exit_code, "sorce" in report_texts("report.zip")["findings.txt"]) == (1, True)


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
