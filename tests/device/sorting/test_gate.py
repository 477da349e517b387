import random
import sys
import time
from unittest import mock

import numpy as np
import pytest
from gpiozero.pins.mock import MockFactory

from catchsort.core.animal import Animal
from catchsort.core.errors import GateError
from catchsort.core.types import View
from catchsort.settings import GateSettings
from catchsort.sorting.gate import DEMO, NO_SCALE, BeltReading, Gate
from catchsort.sorting.lanes import Choice
from catchsort.sorting.outputs.gpio import GpioOutputs
from catchsort.sorting.schedule import NOT_JUDGED, TOO_CLOSE, Outcome
from tests.support.mosquitto import wait_for

PINS = {"pass": 17, "reject": 27, "big": [17, 22]}


class Bench:
    """A gate 500 px past the line on a belt at 1000 px/s, with 100 px animals and a clock that steps."""

    def __init__(self, **settings):
        self.settings = GateSettings(
            **{"distance_mm": 250, "pins": PINS, "lead_ms": 20, "hold_ms": 10} | settings
        )
        self.pins = MockFactory()
        self.outputs = GpioOutputs(self.settings, self.pins)
        self.gate = Gate(self.settings, self.outputs, clock=lambda: self.ms / 1000)
        self.ms, self.travel, self.speed, self.known, self.camera = 0, 0.0, 1000.0, True, True
        self.moves = []
        self.run(1)
        self.ms, self.travel = 0, 0.0

    def cross(self, lane=None, extent=100, ago=0):
        sighting = Animal(0, self.ms / 1000, 0, 0, (), travel=self.travel - ago, extent=extent)
        passage = self.gate.admit(sighting, "right", 0.5)
        if lane:
            self.judge(passage, lane)
        return passage

    def judge(self, passage, lane, demo=False):
        self.gate.decide(passage, Choice(lane, "doubtful" if lane == "check" else None), demo=demo)

    def run(self, ms, awake=True):
        for _ in range(ms):
            if self.camera and self.ms % 20 == 0:
                self.gate.follow(BeltReading(self.ms / 1000 - 1e-9, self.travel, self.speed, self.known))
            if awake:
                self.gate.step()
            if self.outputs.lane != (self.moves[-1][1] if self.moves else None):
                self.moves.append((self.ms, self.outputs.lane))
            self.ms += 1
            self.travel += self.speed / 1000

    def levels(self):
        return {pin: bool(self.pins.pin(pin).state) for pin in (17, 22, 27)}


def test_opens_for_the_animal_and_rests_again():
    bench = Bench()
    passage = bench.cross("big")
    bench.run(500)
    assert bench.levels() == {17: True, 22: True, 27: False} and passage.outcome is None
    bench.run(500)
    assert bench.moves == [(430, "big"), (560, None)]
    assert passage.outcome == Outcome("big", None, "fired") and not any(bench.levels().values())


@pytest.mark.parametrize(("direction", "turns"), [("right", 0), ("up", 1), ("left", 2), ("down", 3)])
def test_a_lopsided_animal_is_met_at_its_true_front(direction, turns):
    mask = np.zeros((30, 70), np.uint8)
    mask[5:25, 10:30] = mask[14:16, 30:60] = 255  # its thin tail leads, to the right
    mask = np.ascontiguousarray(np.rot90(mask, turns))
    passage = Bench().gate.admit(Animal(0, 0, 0, 0, (View(mask, mask),), extent=100), direction, 0.5)
    assert (passage.front, passage.centre, passage.back) == pytest.approx((426.5, 500, 526.5), abs=0.1)


def test_a_pusher_aims_at_the_centre():
    bench = Bench(aim="centre")
    bench.cross("reject")
    bench.run(1000)
    assert bench.moves == [(480, "reject"), (560, None)]


def test_follows_the_measured_travel_not_the_time():
    bench = Bench()
    passage = bench.cross("pass")
    bench.run(200)
    bench.speed = 0
    bench.run(400)
    bench.speed = 500
    bench.run(1000)
    assert bench.moves == [(1080, "pass"), (1310, None)] and passage.outcome.gate == "fired"


def test_a_jittery_odometer_does_not_make_the_gate_chatter():
    bench = Bench()
    bench.cross("pass", ago=-8)
    bench.run(440)
    bench.travel -= 5
    bench.run(500)
    assert bench.moves == [(438, "pass"), (573, None)]


def test_sleeps_until_the_animal_arrives():
    bench = Bench()
    assert bench.gate.step() is None
    bench.cross("pass")
    bench.run(421)
    assert bench.gate.step() == pytest.approx(0.009, abs=1e-6)


@pytest.mark.parametrize(
    ("first", "second", "lane"),
    [
        ("pass", "reject", "reject"),
        ("reject", "pass", "reject"),
        ("check", "reject", "reject"),
        ("pass", "check", "check"),
        ("check", "pass", "check"),
        ("pass", "big", "check"),
        ("pass", "pass", "pass"),
    ],
)
def test_the_more_cautious_lane_takes_both_of_a_close_pair(first, second, lane):
    bench = Bench()
    one = bench.cross(first)
    bench.run(125)
    other = bench.cross(second)
    bench.run(1000)
    assert bench.moves == ([] if lane == "check" else [(430, lane), (685, None)])
    for passage, wanted in ((one, first), (other, second)):
        assert passage.outcome.lane == lane
        assert (passage.outcome.reason == TOO_CLOSE) == (wanted != lane)


def test_a_pair_with_just_enough_room_is_separated():
    bench = Bench()
    bench.cross("pass")
    bench.run(135)
    bench.cross("reject")
    bench.run(1000)
    assert bench.moves == [(430, "pass"), (560, None), (565, "reject"), (695, None)]


def test_an_unjudged_animal_never_slips_through_with_its_neighbour():
    bench = Bench()
    healthy = bench.cross("pass")
    bench.run(60)
    unjudged = bench.cross()
    bench.run(1000)
    assert bench.moves == [(430, "pass"), (490, None)]
    assert healthy.outcome == Outcome("check", TOO_CLOSE, "late") and unjudged.outcome is None
    bench.judge(unjudged, "pass")
    assert unjudged.outcome == Outcome("check", NOT_JUDGED, "missed")


def test_a_late_verdict_fires_late():
    bench = Bench()
    passage = bench.cross()
    bench.run(460)
    bench.judge(passage, "reject")
    bench.run(500)
    assert bench.moves == [(460, "reject"), (560, None)] and passage.outcome.gate == "late"


@pytest.mark.parametrize("asleep", [540, 700])
def test_a_firing_that_comes_too_late_is_missed(asleep):
    bench = Bench()
    passage = bench.cross("pass")
    bench.run(asleep, awake=False)
    bench.run(300)
    assert bench.moves == [] and (passage.outcome.lane, passage.outcome.gate) == ("check", "missed")


@pytest.mark.parametrize(
    ("trouble", "reason"),
    [
        ({"known": False}, "position lost"),
        ({"speed": 0}, "the belt stopped"),
        ({"speed": -10}, "the belt stopped"),
        ({"speed": 0, "camera": False}, "position lost"),
    ],
)
def test_trouble_sends_animals_in_transit_to_check_and_the_gate_to_rest(trouble, reason):
    bench = Bench(distance_mm=500)
    in_the_gate = bench.cross("pass", extent=1200)
    bench.run(500)
    on_its_way = bench.cross("pass", ago=-1000)
    vars(bench).update(trouble)
    bench.run(1200)
    assert in_the_gate.outcome == on_its_way.outcome == Outcome("check", reason, "missed")
    vars(bench).update(known=True, speed=1000, camera=True)
    bench.run(3000)
    assert [lane for _, lane in bench.moves] == ["pass", None]


def test_a_lost_animal_still_keeps_its_neighbour_from_passing():
    bench = Bench()
    bench.cross("reject")
    bench.run(20)
    bench.gate.restart_odometer()
    bench.travel = 0
    bench.run(60)
    neighbour = bench.cross("pass")
    bench.run(300)
    later = bench.cross("pass")
    bench.run(1000)
    assert (neighbour.outcome.lane, later.outcome.lane) == ("check", "pass")


@pytest.mark.parametrize("seed", range(6))
def test_no_lane_but_reject_is_open_to_an_animal_that_was_not_sent_there(seed):
    rng, bench = random.Random(seed), Bench()
    animals, verdicts = [], []
    for _ in range(1200):
        if rng.random() < 0.03:
            passage = bench.cross(extent=rng.uniform(40, 200), ago=rng.uniform(0, 50))
            animals.append((passage, rng.choice(["pass", "pass", "big", "reject", "check"])))
            verdicts.append((bench.ms + rng.choice([0, 0, 0, 300, 450, 900]), *animals[-1]))
        for due, passage, lane in verdicts:
            if due <= bench.ms and passage.choice is None:
                bench.judge(passage, lane)
        bench.known = rng.random() > 0.01
        bench.run(5)
        for passage, lane in animals:
            if passage.front < bench.travel < passage.back and bench.outputs.lane in ("pass", "big"):
                assert passage.choice == Choice(lane) and lane == bench.outputs.lane
    assert {"fired", "missed", "none"} <= {passage.outcome.gate for passage, _ in animals if passage.outcome}


def test_animals_that_cannot_be_served_go_to_check():
    bench = Bench(pins={"pass": 17})
    bench.outputs.real = True
    demo, sick = bench.cross(), bench.cross("reject")
    bench.judge(demo, "pass", demo=True)
    unscaled = bench.gate.admit(Animal(0, 0, 0, 0, (), extent=100), "right", None)
    bench.judge(unscaled, "pass")
    bench.run(1000)
    assert bench.moves == []
    assert demo.outcome == Outcome("check", DEMO, "none")
    assert sick.outcome == Outcome("check", "the gate has no reject lane", "none")
    assert unscaled.outcome == Outcome("check", NO_SCALE, "missed")


def test_a_test_firing_yields_to_animals():
    bench = Bench()
    bench.gate.test("pass")
    bench.run(600)
    bench.gate.test("pass")
    bench.run(100)
    bench.cross("check")
    with pytest.raises(GateError, match="on its way"):
        bench.gate.test("pass")
    with pytest.raises(GateError, match="no lane"):
        bench.gate.test("check")
    bench.run(1000)
    assert bench.moves == [(0, "pass"), (500, None), (600, "pass"), (700, None)]


def test_a_failing_pin_is_a_fault_and_the_animal_is_missed():
    bench = Bench()
    passage = bench.cross("pass")
    with mock.patch.object(type(bench.pins.pin(17)), "_set_state", side_effect=OSError("gone")):
        bench.run(500)
        assert "gone" in bench.gate.fault
    bench.run(10)
    assert passage.outcome == Outcome("check", "gate fault", "missed") and bench.gate.fault is None


def test_the_thread_rests_the_gate_when_frames_cease():
    settings = GateSettings(distance_mm=1, pins=PINS)
    pins = MockFactory()
    gate = Gate(settings, GpioOutputs(settings, pins))
    gate.follow(BeltReading(time.monotonic(), 0, 10, known=True))
    passage = gate.admit(Animal(0, 0, 0, 0, (), extent=10_000), "right", 1)
    gate.decide(passage, Choice("pass"), demo=False)
    gate.start()
    assert wait_for(lambda: passage.outcome) == Outcome("check", "position lost", "missed")
    wait_for(lambda: not pins.pin(17).state)
    gate.stop()


def test_active_low_outputs_rest_high():
    pins = MockFactory()
    outputs = GpioOutputs(GateSettings(distance_mm=1, pins=PINS, active_high=False), pins)
    outputs.set("reject")
    assert [bool(pins.pin(pin).state) for pin in (17, 22, 27)] == [True, True, False]


def test_a_pin_that_does_not_exist_is_one_line():
    with pytest.raises(GateError, match=r"^cannot drive the gate's pins: .*99"):
        GpioOutputs(GateSettings(distance_mm=1, pins={"pass": 99}), MockFactory())


def test_a_board_that_is_no_pi_is_driven_by_chip_and_line():
    lgpio = mock.MagicMock()
    lgpio.gpio_get_mode.return_value = 0b10
    settings = GateSettings(distance_mm=1, pins={"pass": 144}, chip=1)
    with mock.patch.dict(sys.modules, lgpio=lgpio), GpioOutputs(settings) as outputs:
        outputs.set("pass")
        assert outputs.real
    lgpio.gpiochip_open.assert_called_once_with(1)
    writes = [call.args[1:] for call in lgpio.gpio_write.call_args_list]
    assert writes == [(144, False), (144, True), (144, False)]
