"""The table counter, on scenes scripted here with plain drawn hands rather than the simulator's."""

import json

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from catchsort.cli import main
from catchsort.core.types import Frame
from catchsort.simulator.drawn.crab import draw_crab
from catchsort.simulator.drawn.crayfish import draw_crayfish
from catchsort.simulator.sprite import Sprite
from catchsort.vision.measure.size import measure
from catchsort.vision.table.counter import TableCounter
from tests.support.station import catchsort

FPS, TABLE = 15, (170, 110, 45)
SKIN, GLOVE = (140, 165, 215), (30, 130, 240)
LEFT, RIGHT, OUT = 190 + 150j, 440 + 150j, 400j
"""Two places on the table, and the way from either to outside the picture."""


def crayfish(seed=0, degrees=0):
    view = draw_crayfish(np.random.default_rng(seed), sick=False, female=True, length=120)
    return Sprite.turned(view, degrees, 0).paint


def hand(colour=SKIN, sleeve=(60, 60, 60)):
    def paint(image, x, y):
        x, y = round(x), round(y) + 75
        cv2.rectangle(image, (x - 26, y), (x + 26, y + 90), colour, -1)
        cv2.rectangle(image, (x - 34, y + 70), (x + 34, y + 900), sleeve, -1)
        cv2.ellipse(image, (x, y), (36, 42), 0, 0, 360, colour, -1)
        for finger in (-27, -9, 9, 27):
            cv2.line(image, (x + finger, y), (x + finger, y - 62), colour, 13)

    return paint


def reach(time, place, stay=0.15):
    """Stops that arrive half a second after `time`, and are gone half a second after the stay."""
    return [
        (time, place + OUT),
        (time + 0.5, place),
        (time + 0.5 + stay, place),
        (time + 1 + stay, place + OUT),
    ]


def film(seconds, *props, light=lambda time: 1):
    """Each prop is a painter and its stops. It shows from its first stop to its last, over those before."""
    grain = np.random.default_rng(0).integers(0, 7, (380, 640, 3), np.uint8)
    for index in range(round(seconds * FPS)):
        time, image = index / FPS, cv2.add(grain[index % 20 :][:360], (*TABLE, 0))
        for paint, stops in props:
            times, places = zip(*stops, strict=True)
            if times[0] <= time <= times[-1]:
                place = np.interp(time, times, places)
                paint(image, place.real, place.imag)
        yield Frame(index, time, cv2.convertScaleAbs(image, alpha=light(time)))


def visit(animal, place, put, taken, glove=SKIN):
    come, go = reach(put, place), reach(taken, place)
    return [(animal, come[:2] + go[2:]), (hand(glove), come), (hand(glove), go)]


class Watched:
    def __init__(self, frames, **options):
        self.counter = TableCounter(**options)
        self.animals, self.retaken, self.last_seen = [], [], {}
        for frame in frames:
            observation = self.counter.update(frame)
            self.animals += observation.animals
            self.retaken += observation.retaken
            self.last_seen |= {each.track: frame.time for each in observation.detections or ()}


def test_an_animal_is_reported_and_measured_within_half_a_second_and_followed_until_it_is_gone():
    watched = Watched(film(4, *visit(crayfish(), LEFT, 0.2, 2)))
    (animal,) = watched.animals
    assert 0.7 < animal.time <= 1.2
    assert (animal.x, animal.y) == pytest.approx((190, 150), abs=10)
    assert measure(animal, 1).length_mm == pytest.approx(120, rel=0.04)
    assert 2.8 < watched.last_seen[animal.track] < 3.3
    assert watched.retaken == []


def test_a_crab_on_the_table_has_its_carapace_measured():
    crab = Sprite.turned(draw_crab(np.random.default_rng(4), width=90, folded=0.2), 70, 0).paint
    watched = Watched(film(2, *visit(crab, LEFT, 0.2, 9)))
    free = [look for look in watched.animals + watched.retaken if not look.held]
    assert measure(free[0], 1).length_mm == pytest.approx(90, rel=0.05)


@pytest.mark.parametrize(
    "colour", [SKIN, (50, 70, 110), GLOVE, (240, 240, 240), (25, 25, 25), (200, 130, 50)]
)
def test_a_hand_that_rests_on_the_table_is_no_animal_but_what_it_holds_still_is(colour):
    holding = reach(2.2, RIGHT, stay=1)
    props = (hand(colour), reach(0.2, LEFT, stay=1)), (crayfish(), holding), (hand(colour), holding)
    (animal,) = Watched(film(4.4, *props)).animals
    assert 2.7 < animal.time <= 3.2


def test_two_at_once_each_get_one():
    props = *visit(crayfish(1), LEFT, 0.2, 2), *visit(crayfish(2), RIGHT, 0.2, 2.2, GLOVE)
    assert sorted(animal.x for animal in Watched(film(3.6, *props)).animals) == pytest.approx(
        [190, 440], abs=12
    )


def test_one_laid_against_another_is_a_second_animal():
    props = visit(crayfish(1), LEFT, 0.2, 9) + visit(crayfish(2, 180), LEFT + 48j, 1.5, 9)
    assert len(Watched(film(3.2, *props)).animals) == 2


def test_the_next_animal_in_the_same_place_is_a_new_one():
    props = visit(crayfish(), LEFT, 0.2, 1.5) + visit(crayfish(), LEFT, 2.55, 9)
    first, second = Watched(film(4, *props)).animals
    assert first.track != second.track


def test_an_animal_that_is_turned_over_is_looked_at_again_but_not_counted_again():
    come, turn = reach(0.2, LEFT), reach(1.5, LEFT - 40j, stay=0.8)
    top, underside = [*come[:2], (2.1, LEFT)], [(2.7, LEFT + 15), (9, LEFT + 15)]
    props = (crayfish(), top), (crayfish(3, 150), underside), (hand(), come), (hand(), turn)
    watched = Watched(film(4, *props))
    (animal,) = watched.animals
    assert [look.track for look in watched.retaken if not look.held] == [animal.track]


def test_an_arm_that_passes_over_an_animal_changes_nothing():
    sweep = [(1.5, 20 - 60j), (2, LEFT - 210j), (3, LEFT - 210j), (3.5, 700 - 60j)]
    watched = Watched(film(4.2, *visit(crayfish(0, 90), LEFT, 0.2, 9), (hand(), sweep)))
    assert (len(watched.animals), [look for look in watched.retaken if not look.held]) == (1, [])


def test_an_animal_in_the_first_frame_is_counted_and_leaves_no_ghost():
    go = reach(1, LEFT)
    watched = Watched(film(3.5, (crayfish(), [(0, LEFT), *go[2:]]), (hand(), go)))
    (animal,) = watched.animals
    assert max(watched.last_seen.values()) < 2.3
    assert animal.time <= 0.5


def test_a_crab_that_will_not_keep_still_is_counted_once():
    come = reach(0.2, LEFT, stay=0)
    crab = Sprite.turned(draw_crab(np.random.default_rng(2), width=70), 90, 0).paint
    assert len(Watched(film(4, (crab, [*come[:2], (4, LEFT + 330)]), (hand(), come))).animals) == 1


def test_a_lamp_that_dims_and_goes_out_for_a_moment_counts_nothing_twice():
    frames = film(
        4, *visit(crayfish(), LEFT, 0.2, 9), light=lambda time: 0 if 2 < time < 3 else 1 - time / 10
    )
    assert len(Watched(frames).animals) == 1


def test_only_the_region_is_watched_and_places_are_the_frames():
    props = *visit(crayfish(1), LEFT, 0.2, 9), *visit(crayfish(2), RIGHT, 0.2, 9)
    (animal,) = Watched(film(2, *props), region=(300, 20, 340, 300)).animals
    assert (animal.x, animal.y) == pytest.approx((440, 150), abs=10)


def test_too_slow_a_camera_is_named():
    frames = (Frame(frame.index, frame.index / 2, frame.image) for frame in film(1))
    assert "too few frames" in Watched(frames).counter.warnings[0]


def test_a_simulated_table_replays_with_an_event_for_each_animal(tmp_path):
    video, runner = str(tmp_path / "table.avi"), CliRunner()
    size = ["--width", "640", "--height", "360", "--length", "110", "--fps", "12", "--animals", "4"]
    assert runner.invoke(main, ["simulate", "--scene", "table", "--out", video, *size]).exit_code == 0
    result = runner.invoke(main, ["replay", video, "--scene", "table", "--json"])
    events = [json.loads(line) for line in result.stdout.splitlines()]
    truth = [json.loads(line) for line in (tmp_path / "table.truth.jsonl").read_text().splitlines()]
    assert len(truth) == 4
    assert sorted(event["x"] for event in events) == pytest.approx(
        sorted(true["x"] for true in truth), abs=40
    )


def test_what_lies_there_from_the_start_and_is_never_moved_becomes_part_of_the_table():
    frames = film(6, (crayfish(), [(0, LEFT), (9, LEFT)]))
    watched = Watched(Frame(frame.index, frame.index, frame.image) for frame in frames)
    (animal,) = watched.animals
    assert 55 < watched.last_seen[animal.track] < 65


def test_an_animal_carried_across_another_does_not_swap_verdicts_with_it():
    far, near = LEFT - 60j, LEFT + 110j
    watched = Watched(film(3.6, *visit(crayfish(1), near, 0.2, 9), *visit(crayfish(2), far, 1.7, 9)))
    assert [animal.y for animal in watched.animals] == pytest.approx([260, 90], abs=15)


def test_the_demo_shows_a_table():
    with catchsort("demo", "--scene", "table", "--seconds", 6, "--port", 0, "--json") as demo:
        output, _ = demo.communicate(timeout=300)
    (event,) = map(json.loads, output.splitlines())
    assert (demo.returncode, event["lane"]) == (0, "pass")
