"""The gate's outputs and inputs: gpiozero's mock pins, and a real Modbus server."""

import contextlib
import threading
import time

import pytest
from gpiozero.pins.mock import MockFactory
from pydantic import ValidationError

from catchsort.core.errors import GateError
from catchsort.settings import GateSettings
from catchsort.sorting.hardware import open_hardware
from tests.support.mosquitto import wait_for
from tests.support.paper_belt import FOUR
from tests.support.plc import Plc

SECTIONS = [
    {"from_mm": 0, "to_mm": 100, "coils": {"pass": 0, "reject": 1}},
    {"from_mm": 100, "to_mm": 200, "coils": {"pass": 2, "reject": 9}},
]


def gate(**values):
    return GateSettings.model_validate({"distance_mm": 100, **values})


def levels(pins, number):
    return [bool(change.state) for change in pins.pin(number).states]


@pytest.fixture
def plc():
    with Plc() as server:
        yield server


@contextlib.contextmanager
def driven(plc, timeout_ms=5000, sections=SECTIONS, **more):
    """The outputs, and the lanes that a stand-in for the gate's thread keeps setting."""
    settings = gate(
        sections=sections, plc={"host": "127.0.0.1", "port": plc.port, "timeout_ms": timeout_ms, **more}
    )
    wanted, done = [None, None], threading.Event()

    def drive():
        while not done.wait(0.01):
            if wanted:
                outputs.set(list(wanted))

    with open_hardware(settings, time.monotonic) as (outputs, odometer):
        (thread := threading.Thread(target=drive)).start()
        try:
            yield outputs, wanted, odometer
        finally:
            done.set()
            thread.join()


def test_a_lane_may_take_several_pins_and_all_rest_at_the_end():
    pins = MockFactory()
    with open_hardware(gate(pins={"pass": 17, "reject": [17, 27]}), time.monotonic, pins) as (outputs, _):
        for lane in ("reject", "pass"):
            outputs.set([lane])
        assert not outputs.real and outputs.lanes == ["pass"]
    assert (levels(pins, 17), levels(pins, 27)) == ([False, True, False], [False, True, False])


def test_active_low_pins_rest_high():
    pins = MockFactory()
    with open_hardware(gate(pins={"pass": 17}, active_high=False), time.monotonic, pins) as (outputs, _):
        assert pins.pin(17).state
        outputs.set(["pass"])
        assert not pins.pin(17).state


def test_a_pin_that_fails_is_a_fault_and_opens_no_other(monkeypatch):
    pins = MockFactory()
    with open_hardware(gate(sections=FOUR), time.monotonic, pins) as (outputs, _):
        outputs.set(["pass", "pass", None, None])
        with monkeypatch.context() as broken:
            broken.setattr(pins.pin(4), "_set_state", lambda value: 1 / 0)
            outputs.set([None, None, "pass", None])
            assert "cannot drive" in outputs.fault and not pins.pin(6).state and not pins.pin(8).state
        outputs.set([None] * 4)
        assert outputs.fault is None and not pins.pin(4).state


def test_a_pin_that_does_not_exist_is_one_line():
    with (
        pytest.raises(GateError, match="cannot drive"),
        open_hardware(gate(pins={"pass": 999}), time.monotonic, MockFactory()),
    ):
        pass


def test_an_encoder_counts_forwards_and_backwards():
    pins, now = MockFactory(), iter(range(1000))
    settings = gate(pins={"pass": 17}, encoder={"pin": 5, "second_pin": 6, "mm_per_pulse": 2})
    with open_hardware(settings, lambda: next(now) / 100, pins) as (_, odometer):
        for order, turns in (((5, 6), 10), ((6, 5), 3)):
            for _ in range(turns):
                for drive in ("drive_high", "drive_low"):
                    for pin in order:
                        getattr(pins.pin(pin), drive)()
        assert odometer.position(100).measured == 14


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({}, "give pins, coils or sections"),
        ({"pins": {"pass": 17}, "sections": FOUR}, "not both"),
        ({"sections": [FOUR[0], FOUR[1] | {"from_mm": 50}]}, "overlap"),
        ({"sections": [FOUR[0], FOUR[1] | {"pins": FOUR[0]["pins"]}]}, "pin 4 has two jobs"),
        ({"sections": [FOUR[0], FOUR[1] | {"pins": {"pass": 9}}]}, "the same lanes"),
        ({"sections": [{"pins": {"pass": 9}}]}, "from_mm"),
        ({"pins": {"pass": 17}, "running_pin": 17}, "pin 17 has two jobs"),
        ({"coils": {"pass": 0}}, "coils need"),
    ],
)
def test_wiring_that_cannot_work_is_refused(values, message):
    with pytest.raises(ValidationError, match=message):
        gate(**values)


def test_the_plc_gets_each_lane_and_a_heartbeat_and_is_left_at_rest(plc):
    with driven(plc) as (outputs, wanted, _):
        for lanes in (["pass", "reject"], ["reject", "pass"]):
            wanted[:] = lanes
            wait_for(lambda lanes=lanes: outputs.lanes == lanes)
        assert plc.coils == {1, 2} and outputs.fault is None
        wait_for(lambda: len(plc.beats) >= 3)
    assert plc.beats[:3] == [1, 2, 3] and plc.coils == set()
    assert not any({0, 1} <= coils or {2, 9} <= coils for coils in plc.history)


def test_a_station_that_hangs_rests_the_coils_and_stops_its_heartbeat(plc):
    with driven(plc) as (_, wanted, _):
        wanted[0] = "pass"
        wait_for(lambda: plc.coils)
        wanted.clear()
        wait_for(lambda: not plc.coils)
        beats = len(plc.beats)
        time.sleep(0.3)
        assert len(plc.beats) == beats


@pytest.mark.parametrize("trouble", ["hangs", "drops"])
def test_a_plc_that_fails_is_a_fault_that_blocks_nobody_and_ends(plc, trouble):
    with driven(plc, timeout_ms=300) as (outputs, wanted, _):
        wait_for(lambda: outputs.fault is None)
        plc.hung = True if trouble == "hangs" else plc.stop()
        wanted[0] = "pass"
        assert "does not answer" in wait_for(lambda: outputs.fault) and outputs.lanes == [None, None]
        wanted[0] = None
        plc.hung = False if trouble == "hangs" else plc.start()
        wait_for(lambda: outputs.fault is None)
        assert plc.coils == set()


def test_a_plc_that_refuses_an_address_says_which(plc):
    with driven(plc, heartbeat_register=500) as (outputs, _, _):
        wait_for(lambda: "refuses heartbeat_register" in (outputs.fault or ""))
        for _ in range(50):
            time.sleep(0.01)
            assert outputs.fault


def test_the_belts_position_comes_from_a_register_that_wraps(plc):
    counts = iter([65000, 65500, 65536 + 464, 65536 + 400])
    plc.position = lambda: next(counts, 65536 + 400)
    with driven(plc, position_register=1, mm_per_count=0.5) as (_, _, odometer):
        wait_for(lambda: odometer.position(time.monotonic()).measured == 468)
