"""Pictures, model, gate and belt in one loop: what counts is where each animal physically goes."""

from dataclasses import replace

import pytest

from catchsort.model import DEMO_MODEL
from catchsort.model.judge import Judge
from catchsort.simulator.belt import Belt
from catchsort.simulator.closed_loop import ClosedLoop
from catchsort.simulator.scene import Scene
from tests.support.hazards import Halting, Pairs, freezing, gated

SCENE = Scene(animals=12, per_hour=5400, width=640, height=360, length=90, speed=450, fps=20)


@pytest.fixture(scope="module")
def judge():
    return Judge.load([DEMO_MODEL])


def sort(judge, belt, camera=iter, **gate):
    """Returns how many reached `pass`, and the warnings."""
    loop = ClosedLoop(belt, gated(belt.scene, **gate), judge)
    animals = loop.run(camera)
    for each in animals:
        assert each.truth.health == "healthy" or "pass" not in each.fate.exposed_to
        assert each.event.lane == each.fate.lane if each.event else each.fate.lane != "pass"
    return sum(each.fate.lane == "pass" for each in animals), " ".join(loop.playback.warnings)


@pytest.mark.parametrize("direction", ["right", "left", "up", "down"])
def test_sections_send_each_animal_where_its_event_says(judge, direction):
    size = {"width": 360, "height": 640} if direction in ("up", "down") else {}
    scene = replace(SCENE, direction=direction, seed=len(direction), per_hour=9000, **size)
    assert sort(judge, Belt(scene), sections=3)[0] >= 5


@pytest.mark.parametrize("encoder", [False, True])
def test_through_stops_reversals_and_dropped_frames(judge, encoder):
    scene = replace(SCENE, animals=20, hazards=("stops", "reverses", "vibration"))
    assert sort(judge, Belt(scene), freezing(1e9, drop=0.05), encoder=encoder)[0] >= 5


@pytest.mark.parametrize("trouble", ["weed", "small", "edge", "hand"])
def test_a_sick_animal_that_cannot_be_judged_never_passes_with_its_neighbour(judge, trouble):
    passed, warnings = sort(judge, Pairs(replace(SCENE, animals=14), trouble=trouble))
    assert passed >= 3 and warnings


@pytest.mark.parametrize("codec", [False, True])
def test_a_frozen_camera_is_not_a_stopped_belt(judge, codec):
    passed, warnings = sort(judge, Belt(replace(SCENE, animals=16)), freezing(6, codec=codec))
    assert passed >= 2 and "position lost" in warnings


def test_a_plain_belt_that_halts_out_of_sight(judge):
    belt = Halting(replace(SCENE, animals=2, surface="flat", per_hour=4000, seed=1))
    belt.halts = (3.3,)
    passed, warnings = sort(judge, belt, distance=1.5)
    assert passed == 0 and "position lost" in warnings


def test_a_chute_is_timed_by_each_animals_own_speed(judge):
    scene = replace(SCENE, speed=700, fps=30, surface="flat")
    loop = ClosedLoop(Belt(scene), gated(scene).model_copy(update={"scene": "chute"}), judge)
    animals = loop.run()[:-1]
    assert [each.event.lane for each in animals] == [each.fate.lane for each in animals]
    assert sum(each.event.gate == "fired" for each in animals) >= 9
