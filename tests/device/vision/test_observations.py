"""What a counted animal carries: views, doubts and its place on the belt."""

import cv2
import numpy as np
import pytest

from catchsort.core.types import Frame
from catchsort.vision.counter import LineCounter, count
from catchsort.vision.measure.size import measure
from tests.support.belts import FPS, RED, ovals, ride, scored, small_belt


def watch(frames, **options):
    return count(frames, direction="right", **options)


@pytest.mark.parametrize("direction", ["left", "right", "up", "down"])
def test_each_mask_covers_its_animal_and_not_the_shadow(direction):
    result = scored(small_belt(animals=4, direction=direction, colour="00c000", hazards=("shadows",)))
    views = [view for _, seen in result.pairs for view in seen.views]
    assert len(views) >= 8
    for view in views:
        mask = cv2.resize(view.mask, view.image.shape[1::-1]) > 127
        blue, green, red = view.image.astype(int).transpose(2, 0, 1)
        near_animal = cv2.dilate((red + blue > 0.25 * green).astype(np.uint8), np.ones((3, 3), np.uint8))
        assert near_animal[mask].mean() > 0.98
        assert mask[red + blue > 1.2 * green].mean() > 0.85
        assert view.image.base is None


@pytest.mark.parametrize("views", [1, 2, 5])
def test_the_number_of_views_is_a_limit(views):
    (seen,) = watch(ovals(ride()), views=views)
    assert min(views, 4) <= len(seen.views) <= views


def test_length_follows_the_curve_and_leaves_out_the_claws():
    pairs = scored(small_belt(animals=25, per_hour=20_000, length=110, width=800, height=450)).pairs
    assert len(pairs) == 25
    assert [measure(seen, 1).length_mm for _, seen in pairs] == pytest.approx(
        [true.length_px for true, _ in pairs], rel=0.03
    )


def test_an_animal_over_the_edge_is_doubted_and_not_measured():
    (seen,) = watch(ovals(ride(y=12), size=(14, 40)))
    assert (seen.doubt, measure(seen, 1).length_mm) == ("partly seen", None)


def test_like_shapes_that_lie_across_each_other_are_flagged():
    frames = list(
        ovals([[(x - lag, 135) for lag in range(0, 1000, 140)] for x in range(-40, 1400, 10)], size=(45, 10))
    )
    for frame in frames:
        cv2.ellipse(frame.image, (frame.index * 10 - 40 - 980, 135), (10, 45), 0, 0, 360, RED, cv2.FILLED)
    doubts = [seen.doubt for seen in watch(frames)]
    assert doubts[:7] == [None] * 7
    assert set(doubts[7:]) == {"clump"}


def observe(frames, direction="right"):
    counter = LineCounter(direction=direction, gated=True)
    return [(frame, counter.update(frame)) for frame in frames]


def test_the_crossing_is_timed_between_frames_and_reported_promptly():
    ((frame, seen),) = [
        (frame, one) for frame, found in observe(ovals(ride(start=-44))) for one in found.animals
    ]
    assert seen.time == pytest.approx(283.5 / 8 / FPS, abs=0.004)
    assert frame.time - seen.time < 0.101
    assert seen.reach == pytest.approx((30.5, 12.5, 30.5, 12.5), abs=2)
    assert seen.core == pytest.approx((12.3, 5, 12.3, 5), abs=2)
    assert np.max(seen.strips, axis=0) == pytest.approx(seen.reach, abs=1)
    assert seen.strips[0][0] < 0.8 * seen.reach[0]
    assert seen.speed == pytest.approx(8 * FPS, rel=0.01)


def test_a_tail_that_shows_only_now_and_then_does_not_move_the_crossing():
    def crossings(flicker):
        frames = list(
            ovals(
                [[(x - lag, 135) for lag in range(0, 900, 151)] for x in range(-60, 1300, 4)], size=(50, 20)
            )
        )
        for frame in frames:
            for x in range(frame.index * 4 - 60, frame.index * 4 - 960, -151):
                if flicker and 228 < x < 262:
                    cv2.rectangle(frame.image, (x - 75, 125), (x - 45, 145), RED, cv2.FILLED)
        return [one.time for _, found in observe(frames) for one in found.animals]

    assert crossings(flicker=True) == pytest.approx(crossings(flicker=False), abs=0.01)


@pytest.mark.parametrize("gated", [False, True])
@pytest.mark.parametrize("fps", [10, 30, 60])
def test_when_the_clock_started_changes_nothing(fps, gated):
    frames = list(small_belt(animals=12, fps=fps, hazards=("stops", "shadows")))

    def seen(start):
        counter = LineCounter(direction="right", gated=gated)
        looks = (counter.update(Frame(one.index, start + one.time, one.image)) for one in frames)
        return [
            [(one.x, one.y, one.reach, one.views[0].mask.sum()) for one in look.animals] for look in looks
        ]

    assert seen(0) == seen(12_345.678) == seen(1e6 + 0.1)


@pytest.mark.parametrize("direction", ["left", "down"])
def test_an_animal_keeps_its_number_and_its_box_is_true(direction):
    belt = small_belt(animals=3, direction=direction, hazards=("shadows",))
    observations = [found for _, found in observe(belt, direction)]
    animals = [one for found in observations for one in found.animals]
    for true, seen in zip(belt.truth, animals, strict=True):
        left, top, right, bottom = seen.reach
        x, y, width, height = true.box
        assert (seen.x - left, seen.y - top, seen.x + right, seen.y + bottom) == pytest.approx(
            (x, y, x + width, y + height), abs=6
        )
        looks = [
            any(one.track == seen.track for one in found.detections)
            for found in observations
            if found.detections
        ]
        assert sum(looks) >= 12
        assert np.count_nonzero(np.diff([False, *looks, False])) == 2


def test_things_too_small_to_count_are_still_detections():
    frames = list(ovals([[(x - lag, 60) for lag in (0, 150, 300)] for x in range(-40, 900, 8)]))
    for frame in frames:
        cv2.circle(frame.image, (frame.index * 8 - 340, 200), 5, RED, cv2.FILLED)
    observations = [found for _, found in observe(frames)]
    assert sum(len(found.animals) for found in observations) == 3
    assert sum(one.box[1] > 180 for found in observations for one in found.detections or ()) > 12


def test_a_frozen_camera_shows_nothing_and_is_no_halt():
    frames = list(small_belt(animals=4))
    frozen = [Frame(frame.index, frame.time, frames[min(frame.index, 40)].image) for frame in frames[:70]]
    for _, found in observe(frozen)[44:]:
        assert (found.detections, found.motion.measured) == (None, False)
        assert found.motion.speed == pytest.approx(256, rel=0.02)


def test_travel_runs_on_unmeasured_over_a_featureless_belt():
    motions = [found.motion for _, found in observe(ovals(ride(stop=800)))]
    motion = motions[-1]
    assert not motion.measured
    assert motion.speed == pytest.approx(8 * FPS, rel=0.005)
    assert motion.travel - motions[-70].travel == pytest.approx(69 * 8, abs=3)


def test_the_texture_of_an_empty_belt_shows_stops_and_reversals():
    belt = small_belt(animals=2, per_hour=300, speed=600, hazards=("stops", "reverses"))
    looks = [(frame.time, found.motion) for frame, found in observe(belt) if found.detections is not None][5:]
    assert all(motion.measured for _, motion in looks)
    assert np.ptp([motion.travel - belt.travel_at(time) for time, motion in looks]) < 6
    assert min(motion.speed for _, motion in looks) == pytest.approx(-420, abs=12)
