import socket

import pytest
from gpiozero.pins.mock import MockFactory

from catchsort.core.system.clock import WallClock
from catchsort.doctor import broker as broker_check
from catchsort.doctor import sorting
from catchsort.doctor.board import check_clock, check_disk, check_power
from catchsort.doctor.broker import check_broker
from catchsort.doctor.sorting import check_gate, check_model
from catchsort.doctor.speed import Speed, check_speed
from catchsort.settings import BrokerSettings, GateSettings, Settings, StorageSettings
from tests.support.models import colour_model
from tests.support.mosquitto import Mosquitto, free_port

GATE = GateSettings(distance_mm=300, pins={"pass": 17, "reject": 27})


def assert_finding(finding, result, words):
    assert finding.result == result, finding
    assert words in str(finding)
    assert (finding.fix is not None) == (result in ("warning", "failed"))


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    acl = "user crew\ntopic readwrite catchsort/deck-1/#\n"
    with Mosquitto(tmp_path_factory.mktemp("broker"), users={"crew": "secret"}, acl=acl) as broker:
        yield broker


@pytest.mark.parametrize(
    ("changes", "station", "result", "words"),
    [
        ({}, "deck-1", "ok", "accepts"),
        ({"password": "wrong"}, "deck-1", "failed", "refuses the connection"),
        ({}, "deck-2", "failed", "read and write catchsort/deck-2/#"),
        ({"protocol": "3.1.1"}, "deck-2", "warning", "looks delivered"),
        (
            {"password": None, "password_file": "/no/such/file"},
            "deck-1",
            "failed",
            "cannot read the password",
        ),
    ],
)
def test_broker(broker, changes, station, result, words):
    settings = BrokerSettings(**{"url": broker.url, "username": "crew", "password": "secret", **changes})
    assert_finding(check_broker(settings, station), result, words)


def test_brokers_that_are_absent_silent_or_not_tls(broker, monkeypatch):
    assert_finding(check_broker(None, "a"), "warning", "stay on the station")
    absent = BrokerSettings(url=f"mqtt://crew:secret@127.0.0.1:{free_port()}")
    assert_finding(check_broker(absent, "a"), "failed", "cannot reach mqtt://127.0.0.1")
    assert_finding(
        check_broker(BrokerSettings(url=f"mqtts://127.0.0.1:{broker.port}"), "a"), "failed", "mqtts://"
    )
    monkeypatch.setattr(broker_check, "ANSWER_WITHIN", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as mute:
        silent = BrokerSettings(url=f"127.0.0.1:{mute.getsockname()[1]}")
        assert_finding(check_broker(silent, "a"), "failed", "does not answer")


def test_disk(tmp_path):
    assert "MB free" in check_disk(tmp_path, StorageSettings(min_free_mb=0)).detail
    assert list(tmp_path.iterdir()) == []
    assert_finding(check_disk(tmp_path, StorageSettings(min_free_mb=1e12)), "failed", "only")
    (tmp_path / "file").touch()
    assert_finding(check_disk(tmp_path / "file" / "state", StorageSettings()), "failed", "cannot write")


@pytest.mark.parametrize(("seconds", "result", "words"), [(1.8e9, "ok", "2027"), (60, "warning", "1970")])
def test_clock(seconds, result, words):
    assert_finding(check_clock(WallClock(wall=lambda: seconds, vouches=lambda: True)), result, words)


@pytest.mark.parametrize(
    ("alarm", "degrees", "result", "words"),
    [(0, 50, "ok", "steady, 50 C"), (1, 50, "failed", "too low"), (0, 85, "warning", "slows itself")],
)
def test_power(tmp_path, alarm, degrees, result, words):
    (tmp_path / "hwmon1").mkdir()
    (tmp_path / "hwmon1/name").write_text("rpi_volt\n")
    (tmp_path / "hwmon1/in0_lcrit_alarm").write_text(f"{alarm}\n")
    (tmp_path / "temp").write_text(f"{degrees}000\n")
    assert_finding(check_power(tmp_path, tmp_path / "temp"), result, words)


@pytest.mark.parametrize(
    ("options", "result", "words"),
    [
        ({}, "ok", "health and sex"),
        ({"demo": True}, "warning", "demo"),
        ({"tasks": ["sex"]}, "warning", "check"),
    ],
)
def test_model(tmp_path, options, result, words):
    settings = Settings(state=tmp_path, model=colour_model(tmp_path / "model.onnx", **options))
    assert_finding(check_model(settings)[0], result, words)


def test_a_damaged_model_or_none(tmp_path):
    assert_finding(check_model(Settings(state=tmp_path))[0], "warning", "no health model")
    (tmp_path / "model.onnx").write_text("half a download")
    assert_finding(
        check_model(Settings(state=tmp_path, model=tmp_path / "model.onnx"))[0], "failed", "damaged"
    )


@pytest.mark.parametrize(("fire", "states"), [(False, [False]), (True, [False, True, False])])
def test_the_gate_moves_only_when_asked(monkeypatch, fire, states):
    monkeypatch.setattr(sorting, "TEST_S", 0)
    pins = MockFactory()
    assert_finding(check_gate(GATE, 0.5, fire=fire, pin_factory=pins), "warning", "mock pins")
    assert [[step.state for step in pins.pin(number).states] for number in (17, 27)] == [states, states]


def test_a_gate_without_a_scale_or_with_a_wrong_pin():
    assert_finding(check_gate(GATE, None, fire=False, pin_factory=MockFactory()), "failed", "scale")
    wrong = GateSettings(distance_mm=300, pins={"pass": 99})
    assert_finding(check_gate(wrong, 0.5, fire=False, pin_factory=MockFactory()), "failed", "99")


@pytest.mark.parametrize(
    ("frame_ms", "judge_ms", "result", "words"),
    [(10, 30, "ok", "36,000 animals"), (10, 990, "warning", "1,400 animals"), (40, 30, "failed", "too long")],
)
def test_speed(frame_ms, judge_ms, result, words):
    speed = Speed(30, 3, frame_ms, follow_ms=10, judge_ms=judge_ms, judge_one_view_ms=judge_ms / 3)
    assert_finding(check_speed(speed), result, words)
