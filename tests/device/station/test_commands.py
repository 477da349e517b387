"""`run`, `replay` and `demo` as a user starts them."""

import itertools
import json
import re
import signal
import urllib.request

import pytest
from click.testing import CliRunner
from gpiozero import Device
from gpiozero.pins.mock import MockFactory

import catchsort as catchsort_api
from catchsort.cameras.video import read_video
from catchsort.cli import main
from catchsort.protocol.events import AnimalEvent
from catchsort.settings import load_settings
from catchsort.station.daemon import Station
from tests.support.models import colour_model
from tests.support.mosquitto import Listener, Mosquitto, wait_for
from tests.support.station import BLUE, GREEN, RED, SteppedCamera, blobs, catchsort, stored, write_video


@pytest.fixture(scope="module")
def short(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("belt") / "short.avi", blobs([RED, GREEN, BLUE]))


@pytest.fixture(scope="module")
def long(tmp_path_factory):
    frames = itertools.islice(blobs(itertools.cycle([RED, GREEN]), spacing=120), 1800)
    return write_video(tmp_path_factory.mktemp("belt") / "long.avi", frames)


def invoke(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments])


def replayed(result):
    return [AnimalEvent.model_validate_json(line) for line in result.stdout.splitlines() if line[0] == "{"]


def test_replay_prints_an_event_for_each_animal(tmp_path, short):
    result = invoke("replay", short, "--model", colour_model(tmp_path / "m.onnx"), "--json")
    assert result.exit_code == 0, result.output
    assert [(e.seq, e.lane, e.sex, e.length_mm, e.time_reliable) for e in replayed(result)] == [
        (1, "reject", "male", None, False),
        (2, "pass", "male", None, False),
        (3, "pass", "female", None, False),
    ]


GATED = """model = "m.onnx"
belt = { mm_per_px = 2, direction = "right" }
gate = { distance_mm = 240, pins = { pass = 17, reject = 27, brood = 4 } }
lanes.rules = [{ lane = "brood", sex = "female", min_length_mm = 100 }]
"""


@pytest.fixture
def gated(tmp_path):
    colour_model(tmp_path / "m.onnx")
    (tmp_path / "c.toml").write_text(GATED)
    return tmp_path / "c.toml"


def test_replay_follows_the_lane_rules_and_logs_the_gate(tmp_path, short, gated):
    result = invoke("replay", short, "--config", gated, "--gate-log", tmp_path / "gate.jsonl")
    assert result.output.endswith(
        "3 animals: 2 healthy, 1 sick; 1 female, 2 male; 1 to brood, 1 to pass, 1 to reject\n"
    )
    log = [json.loads(line) for line in (tmp_path / "gate.jsonl").read_text().splitlines()]
    assert [(each["section"], each["lane"]) for each in log] == [
        (0, lane) for opened in ("reject", "pass", "brood") for lane in (opened, "check")
    ]
    # The first front starts 410 px before the gate, and the belt runs 360 px a second.
    assert [each["time"] for each in log[::2]] == pytest.approx(
        [(410 + 200 * n) / 360 - 0.03 for n in range(3)], abs=0.02
    )


def test_the_gate_opens_a_lane_of_the_sick(tmp_path, short, gated):
    gated.write_text(
        GATED.replace('sex = "female", min_length_mm = 100', 'health = "sick"').replace("brood", "bin")
    )
    invoke("replay", short, "--config", gated, "--gate-log", tmp_path / "gate.jsonl")
    lanes = [json.loads(line)["lane"] for line in (tmp_path / "gate.jsonl").read_text().splitlines()]
    assert lanes[::2] == ["bin", "pass", "pass"]


def test_replay_and_the_station_give_the_same_events_with_a_gate(tmp_path, gated):
    video = write_video(
        tmp_path / "v.avi",
        blobs([GREEN, RED, None, None, BLUE, GREEN, None, None, GREEN, None, None, RED, None], spacing=66),
    )
    settings = load_settings(gated, {"state": tmp_path / "state"})
    camera = SteppedCamera(read_video(video))
    with Station(settings, camera, MockFactory(), clock=camera.clock) as camera.station:
        camera.station.run()
    differing = {"id", "stream", "time", "time_reliable"}
    events = [each.model_dump(exclude=differing) for each in catchsort_api.replay(video, config=gated)]
    assert events == [each.model_dump(exclude=differing) for each in stored(tmp_path / "state")]
    assert {"pass", "reject", "check"} <= {each["lane"] for each in events}


def test_replay_warns_of_a_rule_that_no_model_can_meet(short, gated, caplog):
    gated.write_text(GATED.replace('sex = "female"', 'disease = "black gill"'))
    assert [each.reason for each in catchsort_api.replay(short, config=gated)] == [
        None,
        *["class unknown"] * 2,
    ]
    assert "asks for disease 'black gill', which no model gives" in caplog.text


def test_replay_of_a_cut_video_gives_the_animals_before_the_cut_and_fails(tmp_path, short):
    (tmp_path / "cut.avi").write_bytes(short.read_bytes()[: short.stat().st_size * 6 // 10])
    result = invoke("replay", tmp_path / "cut.avi", "--direction", "right", "--json")
    assert result.exit_code == 1 and "cut short" in result.output and 1 <= len(replayed(result)) < 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run", "no camera: give --source"),
        ("run --source gone.mp4", "no such camera, file or folder"),
        ("run --source {video} --model gone.onnx", "gone.onnx"),
        ("run --source {video} --model {video}", "short.avi"),
        ("run --source {video} --region 0,0,999,999", "not inside"),
        ("run --source {video} --broker http://127.0.0.1", "broker.url"),
        ("run --source {video} --config {video}", "settings are at most"),
        ("run --source {video} --state {video}", "cannot use this as the state folder"),
        ("replay {video} --region 1,2,3", "four numbers"),
        ("replay {video} --gate-log gate.jsonl", "needs a gate"),
    ],
)
def test_a_mistake_is_one_line(tmp_path, short, arguments, message):
    words = [word.format(video=short) for word in arguments.split()]
    with catchsort(*words, env={"STATE_DIRECTORY": str(tmp_path)}) as process:
        output, errors = process.communicate(timeout=120)
    assert (process.returncode, output) == (1, "") and "Traceback" not in errors
    assert errors.splitlines()[-1].startswith("Error: ") and message in errors.splitlines()[-1]


def test_park_rests_a_gate_that_was_left_open(tmp_path, monkeypatch):
    monkeypatch.setattr(Device, "pin_factory", MockFactory())
    pin = Device.pin_factory.pin(17)
    pin.output_with_state(True)
    (tmp_path / "c.toml").write_text("[gate]\ndistance_mm = 9\npins = {pass = 17}")
    assert invoke("run", "--config", tmp_path / "c.toml", "--park").exit_code == 0
    assert [bool(change.state) for change in pin.states] == [False, True, False]


def test_a_kill_while_the_broker_is_down_leaves_no_gap(tmp_path, short, long):
    state = tmp_path / "state"
    (tmp_path / "c.toml").write_text("[belt]\nmm_per_px = 1\n[gate]\ndistance_mm = 400\npins = {pass = 17}")
    with Mosquitto(tmp_path, persistent=True) as broker, Listener(broker.url, session="shore") as heard:
        flags = ["--config", tmp_path / "c.toml", "--broker", broker.url, "--state", state, "--json"]
        mock_pins = {"GPIOZERO_PIN_FACTORY": "mock"}
        with catchsort("run", "--source", long, *flags, env=mock_pins):
            wait_for(lambda: heard.payloads("animal"))
            broker.stop()
            online = len(stored(state))
            wait_for(lambda: len(stored(state)) > online + 3)
        before = [each.id for each in stored(state)]
        broker.start()
        with catchsort("run", "--source", short, *flags, env=mock_pins) as process:
            totals = json.loads(process.communicate(timeout=120)[0])
        assert (process.returncode, totals["total"]) == (0, len(before) + 3)
        wait_for(lambda: len({each["seq"] for each in heard.payloads("animal")}) == totals["total"])
    arrived = {each["seq"]: each["id"] for each in heard.payloads("animal")}
    assert list(arrived) == list(range(1, totals["total"] + 1)) and list(arrived.values())[:-3] == before
    assert len({each["stream"] for each in heard.payloads("animal")}) == 1


@pytest.mark.parametrize(
    ("number", "reason"), [(signal.SIGTERM, "stopped"), (signal.SIGKILL, "connection lost")]
)
def test_a_station_that_ends_is_offline(tmp_path, long, number, reason):
    with (
        Mosquitto(tmp_path) as broker,
        Listener(broker.url, "catchsort/+/status") as heard,
        catchsort(
            "run", "--source", long, "--broker", broker.url, "--state", tmp_path, "--station", "a/#"
        ) as process,
    ):
        assert wait_for(lambda: heard.payloads("status"))[0]["station"] == "a/#"
        process.send_signal(number)
        assert process.wait(60) == (0 if number == signal.SIGTERM else -number)
        wait_for(lambda: heard.payloads("status")[-1]["state"] == "offline")
    assert heard.payloads("status")[-1]["reason"] == reason


def test_the_demo_prints_marked_verdicts_and_serves_its_page():
    with catchsort("demo", "--port", 0, "--json", env={"GPIOZERO_PIN_FACTORY": "lgpio"}) as process:
        url = next(found[1] for line in process.stderr if (found := re.search(r"Dashboard: (\S+)", line)))
        event = AnimalEvent.model_validate_json(process.stdout.readline())
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as page:
            assert page.status == 200
        process.send_signal(signal.SIGINT)
        errors = process.communicate(timeout=120)[1]
    assert (event.seq, event.demo, event.lot) == (1, True, "demo-haul") and event.health_model
    assert process.returncode == 0 and "Traceback" not in errors
