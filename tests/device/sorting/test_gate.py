"""The gate against a belt of boxes. Each test checks where the animals physically go."""

import math
import random

import numpy as np
import pytest

from catchsort.core.animal import Animal
from catchsort.core.reasons import Reason
from catchsort.sorting.layout import Layout, Patch
from tests.support.paper_belt import FOUR, VIEW, Box, PaperBelt

FIRED = {lane: (lane, None, "fired") for lane in ("pass", "reject")}
TOO_CLOSE = ("check", Reason.TOO_CLOSE, "none")
NOT_CLEAR = ("check", Reason.NOT_CLEAR, "none")
LOST = ("check", Reason.POSITION_LOST, "missed")


def run(*boxes, **options):
    """Whatever else a test checks, no event may differ from where its animal went."""
    belt = PaperBelt(list(boxes), **options).run()
    for box in boxes:
        assert box.lane == "pass" or "pass" not in box.fate.exposed_to
        assert box.result is None or box.outcome.lane == box.fate.lane
    return belt


def between(start, end, inside, outside=None):
    return lambda time: inside if start <= time < end else outside


def ramp(*points):
    return lambda time: float(np.interp(time, points[::2], points[1::2]))


@pytest.mark.parametrize(("aim", "opens"), [("front", 1870), ("centre", 1970)])
def test_opens_ahead_of_the_animal_and_rests_after_it(aim, opens):
    belt = run(box := Box(500), gate={"aim": aim})
    assert [lane for _, lane in belt.moves()] == ["pass", "check"] and box.told == FIRED["pass"]
    assert [time for time, _ in belt.moves()] == pytest.approx([opens, 2130], abs=4)


@pytest.mark.parametrize(
    ("direction", "x", "y", "expected"),
    [
        ("right", 60, 30, Patch(6, -2, 16, 28, 0)),
        ("left", 60, 30, Patch(2, -6, 16, 28, 0)),
        ("down", 30, 50, Patch(8, -4, 38, 46, 0)),
        ("up", 30, 50, Patch(4, -8, 38, 46, 0)),
    ],
)
def test_a_lopsided_animal_is_measured_from_the_line_and_the_regions_edge(direction, x, y, expected):
    animal = Animal(0, 0, x, y, (), reach=(1, 2, 3, 4))
    assert Layout((10, 20, 100, 60), direction, 2).of_animal(animal) == expected


def test_follows_the_measured_travel_not_the_time():
    belt = run(box := Box(500), pace=ramp(1.2, 1, 1.6, 0.4))
    assert box.told == FIRED["pass"] and belt.moves()[0][0] > 2500


def test_a_jittery_odometer_does_not_make_the_gate_chatter():
    belt = run(*(Box(500 + 300 * n) for n in range(20)), noise=1.5)
    assert len(belt.moves()) == 40


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("pass", "reject", [TOO_CLOSE, TOO_CLOSE]),
        ("reject", "pass", [TOO_CLOSE, TOO_CLOSE]),
        ("pass", "check", [TOO_CLOSE, ("check", Reason.DOUBTFUL, "none")]),
        ("pass", "pass", [FIRED["pass"]] * 2),
        ("reject", "reject", [FIRED["reject"]] * 2),
    ],
)
def test_a_pair_that_the_gate_cannot_part_goes_to_check(first, second, expected):
    run(*(pair := [Box(500, first), Box(540, second, y=300)]))
    assert [box.told for box in pair] == expected


def test_a_pair_with_just_enough_room_is_parted():
    run(*(pair := [Box(500, "reject"), Box(610), Box(720, "reject")]))
    assert [box.told for box in pair] == [FIRED[box.lane] for box in pair]


def test_one_sick_animal_does_not_send_a_whole_chain_to_check():
    run(*(chain := [Box(500 + 95 * n, "reject" if n == 3 else "pass") for n in range(7)]))
    assert [box.fate.lane for box in chain] == ["pass", "pass", "check", "reject", "check", "pass", "pass"]


def test_many_inseparable_animals_are_a_fault_that_says_what_helps():
    belt = run(*(Box(500 + 60 * n, ("pass", "reject")[n % 2]) for n in range(20)))
    assert "spread them out, or add sections" in belt.sorter.faults(belt.now)[0]


def test_sections_part_animals_side_by_side_and_one_across_two_fires_both():
    boxes = [Box(500, y=50), Box(500, "reject", y=150), Box(500, y=300)]
    belt = run(*boxes, gate={"sections": FOUR})
    assert [box.told for box in boxes] == [FIRED[box.lane] for box in boxes]
    assert [belt.moves(section)[0][1] for section in range(4)] == ["pass", "reject", "pass", "pass"]


@pytest.mark.parametrize(
    ("shape", "told"),
    [({}, TOO_CLOSE), ({"strips": ((-30, 60, 90, -30), (90, 30, 90, 60))}, FIRED["pass"])],
    ids=["a box", "a feeler ahead of the other"],
)
def test_pass_is_kept_from_a_sick_animal_and_not_from_the_belt_around_it(shape, told):
    sick = Box(500, "check", y=140, length=180, width=120, shape=shape)
    run(healthy := Box(560, y=50, length=60), sick, gate={"sections": FOUR, "lead_ms": 10, "hold_ms": 0})
    assert healthy.told == told and sick.fate.lane == "check"


@pytest.mark.parametrize(("shape", "told"), [({}, TOO_CLOSE), ({"core": (25, 8, 25, 8)}, FIRED["reject"])])
def test_an_animal_needs_its_lane_under_its_bulk_and_not_under_its_legs(shape, told):
    run(
        sick := Box(500, "reject", y=115, width=80, shape=shape),
        Box(500, "check", y=50),
        gate={"sections": FOUR},
    )
    assert sick.told == told


def test_an_animal_outside_the_sections_is_missed():
    belt = run(box := Box(500, y=350), gate={"sections": FOUR[:2]})
    assert box.told == ("check", Reason.NO_SECTION, "missed") and not belt.movements


@pytest.mark.parametrize(
    "beside",
    [
        {"length": 33, "width": 13},
        {"y": 395, "width": 10},
        {"seen": (0, 250)},
        {"seen": (350, VIEW)},
    ],
    ids=["small", "half out of the picture", "hidden from the line on", "hidden up to the line"],
)
def test_pass_stays_shut_beside_anything_that_was_not_counted(beside):
    pairs = [(Box(500 + 400 * n), Box(510 + 400 * n, None, **{"y": 300} | beside)) for n in range(3)]
    belt = run(*(box for pair in pairs for box in pair), alone := Box(2000))
    assert [healthy.told for healthy, _ in pairs] == [NOT_CLEAR] * 3 and alone.told == FIRED["pass"]
    assert "cannot be judged" in belt.sorter.faults(belt.now)[0]


def test_a_speck_a_glint_and_an_animals_own_earlier_track_hold_nothing_back():
    box, speck = Box(500), Box(500, None, y=300, length=8, width=8)
    glint, earlier = Box(500, None, y=100, length=30, seen=(290, 291)), Box(500, None, seen=(0, 100))
    box.seen = (240, VIEW)
    PaperBelt([box, speck, glint, earlier]).run()
    assert box.told == FIRED["pass"]


def test_belt_that_is_hidden_all_along_the_view_shuts_pass_in_its_sections():
    boxes = [Box(1500, y=50), Box(1500, y=250), Box(1800, "reject", y=250)]
    run(*boxes, gate={"sections": FOUR}, hidden=((0, 280, VIEW, 120),))
    assert [box.told for box in boxes] == [FIRED["pass"], NOT_CLEAR, FIRED["reject"]]


def test_an_unjudged_animal_never_slips_through_with_its_neighbour():
    run(first := Box(500), second := Box(560, "reject", judged_after=1.2))
    assert (first.told, second.told) == (TOO_CLOSE, ("check", Reason.NOT_JUDGED, "missed"))


def test_a_late_verdict_fires_late():
    run(box := Box(500, judged_after=0.9))
    assert box.told == ("pass", None, "late")


def test_a_lane_without_a_pin_is_check():
    run(box := Box(500, "reject"), gate={"pins": {"pass": 17}})
    assert box.told == ("check", Reason.NO_REJECT_LANE, "none")


@pytest.mark.parametrize("state", ["frozen", "dropped"])
@pytest.mark.parametrize("start", [1.7, 1.9, 1.95, 2.0, 2.1, 2.3])
def test_a_camera_that_freezes_passes_nothing_unseen(state, start):
    boxes = [Box(500 + 200 * n, ("pass", "reject")[n % 2]) for n in range(16)]
    belt = run(*boxes, camera=between(start, start + 1.5, state))
    assert LOST in [box.told for box in boxes if box.result] and boxes[-2].told == FIRED["pass"]
    assert "position lost" in belt.sorter.faults(belt.now)[0]


def test_with_an_encoder_animals_past_the_camera_need_no_more_frames():
    belt = run(
        box := Box(500),
        encoder=lambda time: 1,
        camera=between(1.3, math.inf, "dropped"),
        gate={"distance_mm": 2000},
    )
    assert box.told == FIRED["pass"] and not belt.sorter.loaded(belt.now)


def test_a_few_dropped_frames_cost_nothing():
    run(box := Box(500), camera=between(1.7, 1.9, "dropped"))
    assert box.told == FIRED["pass"]


@pytest.mark.parametrize(
    "pace", [ramp(1.3, 1, 1.6, 0, 3, 0, 3.3, 1), ramp(1.3, 1, 1.7, -0.5, 2.6, -0.5, 3, 1)]
)
def test_after_a_long_stop_the_animals_may_have_walked(pace):
    run(box := Box(500), later := Box(1500), pace=pace)
    assert (box.told, later.told) == (("check", Reason.BELT_STOPPED, "missed"), FIRED["pass"])


def test_a_belt_that_starts_while_the_camera_is_out_has_lost_its_place():
    boxes = [Box(400, "pass"), Box(700, "reject")]
    PaperBelt(
        boxes,
        {"longest_stop_s": 10},
        pace=ramp(1.5, 1, 1.9, 0, 2.2, 0, 2.6, 1),
        camera=between(2.1, 3.1, "dropped"),
    ).run()
    assert [(box.told[0], box.fate.lane) for box in boxes] == [("check", "check")] * 2


@pytest.mark.parametrize("place", range(560, 860, 20))
@pytest.mark.parametrize("fails_at", [3.06, 3.11, 3.44])
def test_pass_is_not_held_open_by_a_camera_that_fails_as_the_belt_gathers_speed(place, fails_at):
    boxes = [Box(place + 170 * n, ("pass", "check")[n % 2], length=130) for n in range(-2, 2)]
    pace = ramp(2.2, 1, 2.5, 0, 3, 0, 3.3, 1)
    PaperBelt(boxes, speed=384, pace=pace, camera=between(fails_at, 4.6, "dropped")).run(7)
    assert all(box.lane == box.told[0] == "pass" for box in boxes if box.fate.lane == "pass")


@pytest.mark.parametrize(("short_by", "told"), [(-4, "pass"), (4, "pass"), (20, "check")])
def test_an_animal_that_halts_on_the_mark_may_be_in_pass_and_is_recorded_so(short_by, told):
    box = Box(400 + short_by)
    PaperBelt([box], pace=ramp(1.6, 1, 2, 0, 4, 0, 4.4, 1)).run()
    assert box.told[0] == told


def test_a_short_stop_costs_nothing():
    run(box := Box(500), pace=ramp(1.3, 1, 1.5, 0, 1.9, 0, 2.1, 1))
    assert box.told == FIRED["pass"]


def test_a_plain_belt_that_halts_out_of_sight_passes_no_sick_animal():
    boxes = [Box(500, "reject"), Box(750)]
    run(*boxes, plain=True, gate={"distance_mm": 1200}, pace=between(2.5, 3.2, 0, 1))
    assert [box.told for box in boxes] == [LOST, LOST]


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ({"gate": {"distance_mm": 550}}, FIRED["pass"]),
        ({}, LOST),
        ({"gate": {"distance_mm": 1200, "blind_travel_mm": 1000}}, FIRED["pass"]),
        ({"running": lambda time: True}, FIRED["pass"]),
        ({"running": between(2.5, 2.9, False, True), "pace": between(2.5, 2.9, 0, 1)}, LOST),
        ({"encoder": lambda time: 1, "pace": ramp(2.3, 1, 2.5, 0, 3, 0, 3.2, 1)}, FIRED["pass"]),
    ],
)
def test_a_plain_belt_is_followed_only_as_far_as_something_vouches_for_it(options, told):
    run(box := Box(500), plain=True, **{"gate": {"distance_mm": 1200}} | options)
    assert box.told == told


def test_blind_travel_keeps_pass_further_from_a_sick_animal():
    boxes = [Box(500, "reject"), Box(750)]
    PaperBelt(
        boxes, {"distance_mm": 1200, "blind_travel_mm": 1000}, plain=True, pace=between(2.5, 3, 0, 1)
    ).run()
    assert "pass" not in boxes[0].fate.exposed_to


@pytest.mark.parametrize("speed", [100, 500, 2000])
def test_with_an_encoder_firings_are_within_a_few_milliseconds(speed):
    boxes = [Box(speed + 400 * n) for n in range(8)]
    belt = run(*boxes, speed=speed, encoder=lambda time: 1, noise=3)
    due = [1000 * (box.at + 450) / speed - 30 for box in boxes]
    assert [time for time, lane in belt.moves() if lane == "pass"] == pytest.approx(due, abs=8)


@pytest.mark.parametrize("counts", [between(1.95, math.inf, 0, 1), lambda time: 0.7], ids=["cut", "slipping"])
def test_a_wrong_encoder_is_named_and_passes_no_sick_animal(counts):
    boxes = [Box(500 + 200 * n, ("pass", "reject")[n % 2]) for n in range(10)]
    belt = PaperBelt(boxes, encoder=counts).run()
    assert not any("pass" in box.fate.exposed_to for box in boxes[1::2])
    assert "the encoder and the picture disagree" in belt.sorter.faults(belt.now)[0]


def test_on_a_chute_the_gate_is_timed_from_the_animals_own_speed():
    boxes = [Box(300 + 700 * n, ("pass", "reject")[n % 2]) for n in range(6)]
    run(*boxes, chute=True, pace=lambda time: 1 + time / 2)
    assert [box.fate.lane for box in boxes] == [box.lane for box in boxes]


def test_a_chute_refuses_a_gate_that_is_too_far_to_time():
    belt = run(box := Box(500), chute=True, gate={"distance_mm": 1000})
    assert box.told == ("check", Reason.UNPREDICTABLE, "missed") and "900 at most" in belt.sorter.faults(0)[0]


def test_a_halt_rests_the_gate_at_once():
    def halt(belt):
        belt.sorter.halt(Reason.PAUSED if 1.9 <= belt.now < 2.5 else None)

    boxes = [Box(500), Box(1100), Box(1500)]
    belt = run(*boxes, each_tick=halt)
    assert belt.moves()[1] == (1900, "check")
    assert [box.told for box in boxes] == [("check", Reason.PAUSED, "missed")] * 2 + [FIRED["pass"]]


@pytest.mark.parametrize("seed", range(6))
def test_no_animal_is_in_pass_whose_event_says_otherwise(seed):
    rng = random.Random(seed)
    lanes = rng.choices(["pass", "reject", "check", None], [6, 3, 1, 1], k=150)
    boxes = [
        Box(
            400 + 120 * n + rng.uniform(0, 80),
            lane,
            rng.uniform(30, 370),
            rng.uniform(60, 120),
            rng.uniform(20, 60),
        )
        for n, lane in enumerate(lanes)
    ]
    cycle = ramp(3, 1, 3.3, 0, 3.4 + seed / 3, 0, 3.7 + seed / 3, 1, 8, 1, 8.4, -0.7, 8.8, -0.7, 9.2, 1)

    def camera(time):
        return (
            ("frozen", "dropped")[seed % 2] if 6 < time % 17 < 7.5 else rng.choice([None] * 9 + ["dropped"])
        )

    gate = {"sections": FOUR} if seed % 3 else {}
    PaperBelt(boxes, gate, pace=lambda time: cycle(time % 11), camera=camera, noise=0.5).run()
    told = [box for box in boxes if box.result]
    assert all(box.lane == "pass" and box.outcome.lane == "pass" for box in boxes if box.fate.lane == "pass")
    assert sum(box.outcome.lane != box.fate.lane for box in told) <= 1
    assert sum(box.fate.lane == "pass" for box in told) > 20
