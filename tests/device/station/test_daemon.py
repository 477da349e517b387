"""A whole station on a thread, with a real broker, database and model."""

import contextlib
import itertools
import socket
import sqlite3
import threading
import time

import pytest
from gpiozero.pins.mock import MockFactory

from catchsort.core.errors import (
    CameraError,
    CatchsortError,
    GateError,
    ModelError,
    SettingsError,
    StateError,
)
from catchsort.core.reasons import Reason
from catchsort.core.system.clock import WallClock
from catchsort.model.judge import Judge
from catchsort.protocol.commands import Setup
from catchsort.station import judging
from catchsort.station.daemon import Station
from tests.support.models import colour_model
from tests.support.mosquitto import Listener, Mosquitto, free_port, wait_for
from tests.support.paper_belt import FOUR
from tests.support.plc import Plc
from tests.support.station import BLUE, GREEN, RED, HandCamera, blobs, running, settings_for, stored

GATE = {"distance_mm": 100, "pins": {"pass": 17, "reject": 27}}


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """A loaded test machine is not a slow board."""
    monkeypatch.setattr(judging, "GIVE_UP_S", 60)


@pytest.fixture
def model(tmp_path):
    return colour_model(tmp_path / "colour.onnx")


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as broker:
        yield broker


@pytest.fixture
def systemd(tmp_path, monkeypatch):
    """What systemd has been told since it was last asked."""
    address = f"@catchsort-test-{free_port()}"
    monkeypatch.setenv("NOTIFY_SOCKET", address)

    def told():
        messages = []
        with contextlib.suppress(BlockingIOError):
            while True:
                messages.append(listener.recv(4096).decode())
        return messages

    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(address.replace("@", "\0"))
        listener.setblocking(False)
        yield told


def animals(heard, count):
    wait_for(lambda: len(heard.payloads("animal")) >= count)
    return heard.payloads("animal")


def reason_with(heard, words):
    return wait_for(lambda: [s for s in heard.payloads("status") if words in (s["reason"] or "")])[-1]


def fault(station):
    return station.events.status().reason or ""


def test_each_animal_is_published_once_with_totals_status_and_photo(tmp_path, broker, model):
    camera = HandCamera()
    settings = settings_for(tmp_path / "s", broker.url, model=model, belt={"mm_per_px": 2})
    with Listener(broker.url) as heard, running(settings, camera) as station:
        station.controls.set_lot("haul/7")
        camera.play(blobs([RED, GREEN, BLUE]))
        events = animals(heard, 3)
        photos = wait_for(lambda: len(heard.payloads("photo")) == 3 and heard.payloads("photo"))
        stream = events[0]["stream"]
        assert [each.model_dump() for each in stored(tmp_path / "s")] == events
    assert [(e["seq"], e["health"], e["sex"], e["lane"], e["gate"], e["lot"]) for e in events] == [
        (1, "sick", "male", "reject", "none", "haul/7"),
        (2, "healthy", "male", "pass", "none", "haul/7"),
        (3, "healthy", "female", "pass", "none", "haul/7"),
    ]
    assert all(100 < each["length_mm"] < 140 for each in events)
    assert {photo["id"] for photo in photos} == {each["id"] for each in events}
    with Listener(broker.url) as later:
        (totals,) = wait_for(lambda: later.payloads("totals"))
        (status,) = wait_for(lambda: later.payloads("status"))
    assert (totals["total"], totals["sick"], totals["last_seq"], totals["stream"]) == (3, 1, 3, stream)
    assert (status["state"], status["reason"], status["last_seq"]) == ("offline", "stopped", 3)
    assert (status["health_sensitivity"], status["health_sick_n"]) == (0.9, 50)


def test_with_no_model_and_no_broker_it_counts_and_keeps_photos(tmp_path, monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("it connected"))
    camera = HandCamera()
    with running(settings_for(tmp_path), camera):
        camera.play(blobs([RED, GREEN]))
        wait_for(lambda: len(list(tmp_path.glob("photos/*/*/*.jpg"))) == 2)
    assert [(e.health, e.health_p, e.lane, e.reason) for e in stored(tmp_path)] == 2 * [
        ("unknown", None, "check", "no health model")
    ]


def test_the_gate_fires_while_the_disk_and_the_broker_are_stalled(tmp_path, model):
    camera, pins = HandCamera(), MockFactory()
    dead = f"mqtt://127.0.0.1:{free_port()}"
    settings = settings_for(tmp_path, dead, model=model, gate=GATE, belt={"mm_per_px": 1})
    with running(settings, camera, pins) as station:
        with contextlib.closing(sqlite3.connect(tmp_path / "events.db")) as other:
            other.execute("BEGIN IMMEDIATE")
            camera.play(blobs([GREEN, RED, None]))
            wait_for(lambda: len(pins.pin(27).states) == 3)
            wait_for(lambda: "cannot be stored" in fault(station) and "no connection" in fault(station))
        wait_for(lambda: station.events.store.progress.released == 2)
    for pin in (17, 27):
        assert [bool(change.state) for change in pins.pin(pin).states] == [False, True, False]
    assert [(e.lane, e.gate in ("fired", "late")) for e in stored(tmp_path)] == [
        ("pass", True),
        ("reject", True),
    ]


def test_an_animal_far_from_the_gate_is_stored_at_once_and_published_when_final(tmp_path, broker, model):
    camera = HandCamera()
    far = {**GATE, "distance_mm": 50_000}
    settings = settings_for(tmp_path, broker.url, model=model, gate=far, belt={"mm_per_px": 1})
    with Listener(broker.url) as heard, running(settings, camera, MockFactory()):
        camera.play(blobs(itertools.chain([GREEN], itertools.repeat(None))))
        wait_for(lambda: stored(tmp_path))
        assert heard.payloads("animal") == []
        camera.fault = "the picture is black"
        assert reason_with(heard, "camera: the picture is black")["state"] == "degraded"
        (event,) = animals(heard, 1)
    assert (event["lane"], event["reason"], event["gate"]) == ("check", "position lost", "missed")


def test_a_clock_that_starts_in_1970_and_jumps_harms_no_order(tmp_path):
    boot, camera = [-time.monotonic()], HandCamera()
    clock = WallClock(wall=lambda: boot[0] + time.monotonic(), vouches=lambda: True)
    with running(settings_for(tmp_path), camera, wall_clock=clock):
        camera.play(blobs([RED, None, None, RED]))
        wait_for(lambda: stored(tmp_path))
        boot[0] += 1.8e9
        wait_for(lambda: len(stored(tmp_path)) == 2)
    assert [(each.seq, each.time_reliable) for each in stored(tmp_path)] == [(1, False), (2, False)]
    assert stored(tmp_path)[0].time.startswith("1970")


def test_a_model_that_fails_sends_animals_to_check_until_another_takes_over(tmp_path, model):
    camera = HandCamera()
    with running(settings_for(tmp_path, model=model), camera) as station:
        station.pipeline.models.judge = lambda views: 1 / 0
        station.pipeline.models.warnings.append("running on the CPU")
        camera.play(blobs([GREEN]))
        wait_for(lambda: stored(tmp_path))
        assert "the model failed" in fault(station) and "running on the CPU" in fault(station)
        station.controls.switch_judge(Judge.load([model]))
        camera.play(blobs([GREEN]))
        wait_for(lambda: len(stored(tmp_path)) == 2)
        assert "the model failed" not in fault(station)
    assert [(e.lane, e.reason) for e in stored(tmp_path)] == [("check", "the model failed"), ("pass", None)]


def test_a_slow_model_costs_views_and_says_so(tmp_path, model):
    camera, taken = HandCamera(), []
    with running(settings_for(tmp_path, model=model, belt={"views": 2}), camera) as station:
        judge, verdict = station.pipeline.models, station.pipeline.models.judge

        def slowly(views):
            taken.append(len(views))
            time.sleep(0.4 * len(views))
            return verdict(views)

        judge.judge = slowly
        camera.play(blobs([GREEN] * 4, spacing=120))
        wait_for(lambda: "cannot keep up, so it takes 1 of 2 views" in fault(station))
        wait_for(lambda: len(stored(tmp_path)) == 4)
    assert taken[-1] == 1 and {each.lane for each in stored(tmp_path)} == {"pass"}


def test_a_demo_model_never_drives_a_real_gate(tmp_path):
    camera, pins, demo = HandCamera(), MockFactory(), colour_model(tmp_path / "demo.onnx", demo=True)
    with running(
        settings_for(tmp_path, model=demo, gate=GATE, belt={"mm_per_px": 1}), camera, pins
    ) as station:
        station.pipeline.sorter.outputs.real = True
        camera.play(blobs([GREEN, None]))
        wait_for(lambda: station.events.store.progress.released)
        assert Reason.DEMO in fault(station)
        with pytest.raises(ModelError, match="real gate"):
            station.controls.switch_judge(Judge.load([demo]))
    assert [(e.demo, e.lane, e.gate) for e in stored(tmp_path)] == [(True, "check", "none")]
    assert len(pins.pin(17).states) == 1


def test_the_region_is_set_while_it_runs_and_a_wrong_one_can_be_put_right(tmp_path, broker):
    camera = HandCamera()
    with running(settings_for(tmp_path, broker.url, belt={"region": "0,0,999,99"}), camera) as station:
        with pytest.raises(CameraError, match="no picture"):
            station.controls.snapshot()
        camera.play(blobs(itertools.repeat(GREEN)))
        wait_for(lambda: station.pipeline.latest and "not inside the 320x120 picture" in fault(station))
        with pytest.raises(SettingsError):
            station.controls.apply_setup(Setup(region=(0, 0, 321, 120)))
        station.controls.apply_setup(Setup(region=(80, 0, 240, 120), direction="right"))
        wait_for(lambda: station.controls.snapshot()[1])
        assert abs(wait_for(lambda: stored(tmp_path))[0].x - 200) < 15 and "not inside" not in fault(station)


def test_a_second_station_on_the_same_state_is_refused(tmp_path):
    with running(settings_for(tmp_path), HandCamera()), pytest.raises(StateError, match="already running"):
        Station(settings_for(tmp_path), HandCamera()).__enter__()
    with running(settings_for(tmp_path), HandCamera()) as station:
        assert station.events.status().stream


def test_the_watchdog_is_fed_through_a_camera_fault_but_not_a_hung_driver(tmp_path, systemd):
    camera, told = HandCamera(), []
    camera.fault = "unplugged"
    with running(settings_for(tmp_path), camera):
        wait_for(lambda: told.extend(systemd()) or told.count("WATCHDOG=1") >= 2)
        assert "READY=1" in told
        camera.stuck = True
        camera.wait_for_reads(2)
        systemd()
        camera.wait_for_reads(15)
        assert "WATCHDOG=1" not in systemd()


def test_the_gate_parks_before_a_camera_that_hangs_on_closing(tmp_path, systemd):
    camera, pins = HandCamera(), MockFactory()
    camera.may_close.clear()
    station = Station(settings_for(tmp_path, gate=GATE), camera, pins).__enter__()
    station.pipeline.sorter.outputs.set(["pass"])
    stopping = threading.Thread(target=station.__exit__, args=(None, None, None))
    stopping.start()
    wait_for(camera.closing.is_set)
    assert not pins.pin(17).state and "WATCHDOG=1" not in systemd()
    camera.may_close.set()
    stopping.join()


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_a_part_that_dies_stops_the_station(tmp_path):
    with (
        pytest.raises(CatchsortError, match="has failed"),
        Station(settings_for(tmp_path), HandCamera()) as station,
    ):
        station.judging.step = lambda: 1 / 0
        station.judging.wake()
        station.run()


def test_a_gate_test_moves_the_pins_or_says_why_not(tmp_path, monkeypatch):
    pins = MockFactory()
    with running(
        settings_for(tmp_path, gate={"distance_mm": 100, "sections": FOUR}), HandCamera(), pins
    ) as station:
        station.controls.test_gate("reject", 1)
        wait_for(lambda: len(pins.pin(7).states) == 3)
        assert [pin for pin in range(4, 12) if len(pins.pin(pin).states) > 1] == [7]
        monkeypatch.setattr(pins.pin(4), "_set_state", lambda value: 1 / 0)
        with pytest.raises(GateError, match="did not move: cannot drive"):
            station.controls.test_gate("pass", 0)
        assert station.events.status().sorting is False


@pytest.mark.parametrize("scale", [None, 1])
def test_a_gate_test_is_refused_on_a_loaded_belt(tmp_path, scale):
    camera, pins = HandCamera(), MockFactory()
    settings = settings_for(tmp_path, gate={**GATE, "distance_mm": 50_000}, belt={"mm_per_px": scale})
    with running(settings, camera, pins) as station:
        camera.play(blobs(itertools.repeat(RED)))
        wait_for(lambda: stored(tmp_path))
        with pytest.raises(GateError, match="on its way"):
            station.controls.test_gate("pass")
    assert len(pins.pin(17).states) == 1


def test_a_plc_that_hangs_stops_the_sorting_but_not_the_count(tmp_path, model):
    camera = HandCamera()
    with Plc() as plc:
        plc.hung = True
        gate = {"distance_mm": 100, "coils": {"pass": 0}, "plc": {"host": "127.0.0.1", "port": plc.port}}
        with running(
            settings_for(tmp_path, model=model, gate=gate, belt={"mm_per_px": 1}), camera
        ) as station:
            camera.play(blobs([GREEN] * 3))
            wait_for(
                lambda: station.events.store.progress.released == 3 and "does not answer" in fault(station)
            )
    assert [(e.lane, e.reason, e.gate) for e in stored(tmp_path)] == 3 * [("check", "gate fault", "missed")]
    assert plc.history == []
