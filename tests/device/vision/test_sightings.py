"""What a sighting carries: views, length, doubts and its place on the belt."""

import cv2
import numpy as np
import pytest

from catchsort.vision.watcher import BeltWatcher
from tests.support.belts import FPS, RED, ovals, ride, scored, small_belt


def watch(frames, **options):
    return BeltWatcher(direction="right", **options).watch(frames)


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
    assert [seen.length for _, seen in pairs] == pytest.approx(
        [true.length_px for true, _ in pairs], rel=0.03
    )


def test_length_is_left_out_on_request():
    assert [seen.length for seen in watch(ovals(ride()), measure=False)] == [None]


def test_an_animal_over_the_edge_is_doubted_and_not_measured():
    (seen,) = watch(ovals(ride(y=12), size=(14, 40)))
    assert (seen.doubt, seen.length) == ("partly seen", None)


def test_animals_that_lie_across_each_other_are_all_flagged():
    frames = list(
        ovals([[(x - lag, 135) for lag in range(0, 1000, 140)] for x in range(-40, 1400, 10)], size=(45, 10))
    )
    for frame in frames:
        cv2.ellipse(frame.image, (frame.index * 10 - 40 - 980, 135), (10, 45), 0, 0, 360, RED, cv2.FILLED)
    doubts = [seen.doubt for seen in watch(frames)]
    assert doubts == [None] * 7 + ["clump"] * 2


def test_the_crossing_is_timed_between_frames_and_reported_promptly():
    watcher = BeltWatcher(direction="right")
    reports = [(frame, seen) for frame in ovals(ride(start=-44)) for seen in watcher.update(frame)]
    ((frame, seen),) = reports
    assert seen.time == pytest.approx(283.5 / 8 / FPS, abs=0.004)
    assert frame.time - seen.time < 0.07
    assert seen.extent == pytest.approx(61, abs=4)


def test_the_odometer_coasts_on_a_featureless_belt():
    watcher = BeltWatcher(direction="right")
    (seen,) = watcher.watch(ovals(ride(stop=800)))
    assert watcher.position_known
    assert watcher.speed == pytest.approx(8 * FPS, rel=0.005)
    assert watcher.travel - seen.travel == pytest.approx(792 - 240, abs=3)


def test_a_change_of_speed_that_nothing_showed_is_reported():
    watcher = BeltWatcher(direction="right")
    known = [
        (watcher.update(frame), watcher.position_known)[1] for frame in ovals(ride(stop=700) + ride(step=4))
    ]
    assert all(known[30:90])
    assert not all(known[90:])
    assert known[-40]


def test_the_texture_of_an_empty_belt_shows_a_stop():
    belt = small_belt(animals=2, per_hour=400, speed=600, hazards=("stops",))
    watcher, speeds, slips = BeltWatcher(direction="right"), {}, []
    for frame in belt:
        watcher.update(frame)
        speeds[frame.time] = watcher.speed
        slips.append(watcher.travel - belt.travel)
    assert (speeds[2.5], speeds[4.5], speeds[7]) == pytest.approx((600, 0, 600), abs=12)
    assert np.ptp(slips[40:]) < 40
