"""The counter says when it cannot count, and says nothing when it can."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from catchsort.core.errors import SettingsError
from catchsort.core.types import Frame
from catchsort.vision.counter import LineCounter, check_region
from tests.support.belts import RED, ovals, ride, slide, small_belt

WEED = (20, 45, 35)


def watch(frames, **options):
    """The count, all that was warned of, and the last observation."""
    counter, counted, warnings = LineCounter(**{"direction": "right", **options}), 0, set()
    for frame in frames:
        observation = counter.update(frame)
        counted += len(observation.animals)
        warnings.update(counter.warnings)
    return counted, " ".join(sorted(warnings)), observation


def stream(count=10, lanes=(60, 200), step=12):
    return [
        [(x - 130 * number, lanes[number % len(lanes)]) for number in range(count)]
        for x in range(-40, 520 + 130 * count, step)
    ]


def behind_weed(frames, seconds):
    for frame in frames:
        if seconds[0] <= frame.time < seconds[1]:
            cv2.ellipse(frame.image, (240, 205), (90, 55), 0, 0, 360, WEED, cv2.FILLED)
        yield frame


def test_a_clean_belt_and_a_clean_chute_give_no_warning():
    assert watch(ovals(stream()))[:2] == (10, "")
    assert watch(slide(10))[:2] == (10, "")


@pytest.mark.parametrize("direction", ["left", "up"])
def test_a_wrong_direction_is_named(direction):
    counted, warnings, _ = watch(ovals(stream()), direction=direction)
    assert counted == 0
    assert f"set to {direction}, but things move right" in warnings


def test_things_that_go_nowhere_teach_no_direction():
    places = [[(240 + 15 * np.sin(step / 5), 135)] for step in range(150)]
    assert "No direction" in watch(ovals([[], *places]), direction=None)[1]


def test_fish_that_leap_through_the_view_are_too_fast():
    assert "frame rate" in watch(slide(12, fps=3))[1]


def test_a_heaped_belt_is_too_crowded():
    assert (
        "more thinly" in watch(small_belt(animals=20, per_hour=30_000, touching=0.9, hazards=("heaps",)))[1]
    )


def test_specks_are_too_small():
    assert "too small" in watch(ovals(stream(), size=(4, 3)))[1]


def test_things_that_are_picked_off_never_cross():
    counted, warnings, _ = watch(ovals((ride(stop=200) + [[]] * 4) * 5))
    assert counted == 0
    assert "never cross" in warnings


@pytest.mark.parametrize("arrival", [0, 2])
def test_weed_on_the_window_is_named(arrival):
    counted, warnings, last = watch(behind_weed(ovals(stream(14)), (arrival, 99)))
    assert 7 <= counted <= 14
    assert "blocked at the bottom of the picture" in warnings
    assert last.hidden == (pytest.approx((150, 150, 180, 110), abs=14),)


def test_the_view_is_clear_again_once_the_weed_has_gone():
    _, warnings, last = watch(behind_weed(ovals(stream(18)), (1, 4.5)))
    assert "blocked" in warnings
    assert last.hidden == ()


@pytest.mark.parametrize("region", [(0, 0, 30, 30), (100, 10, 40, 340), (600, 0, 100, 100), (0, 0, 0, 0)])
def test_a_region_that_cannot_work_is_refused(region):
    with pytest.raises(SettingsError, match="region"):
        check_region(region, 640, 360, "right")


@settings(max_examples=30, deadline=None, derandomize=True)
@given(
    st.sampled_from([1, 30, 32, 33, 63, 64, 65, 200, 700, 3000]),
    st.sampled_from([1, 30, 32, 33, 63, 64, 65, 200, 700]),
    st.sampled_from([None, "left", "right", "up", "down"]),
    st.integers(0, 99),
)
def test_no_accepted_region_crashes_the_counter(width, height, direction, seed):
    region, rng = (3, 5, width, height), np.random.default_rng(seed)
    try:
        check_region(region, width + 3, height + 5, direction)
    except SettingsError:
        assert min(width, height) < 64
        return
    counter = LineCounter(region=region, direction=direction)
    start, step = rng.uniform(0, 1, (6, 2)) * (width, height), rng.normal(0, 0.1, 2) * (width, height)
    sizes = rng.integers(1, 1 + min(width, height) // 2, (6, 2)).tolist()
    for index in range(12):
        image = np.full((height + 5, width + 3, 3), 120, np.uint8)
        for place, size in zip(start + index * step, sizes, strict=True):
            cv2.ellipse(image, place.astype(int).tolist(), size, 0, 0, 360, RED, cv2.FILLED)
        for animal in counter.update(Frame(index, index / 5, image)).animals:
            assert all(view.image.size and view.mask.any() for view in animal.views)
    counter.flush()
