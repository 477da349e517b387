"""Each animal counts once, whatever the belt does."""

import json

import numpy as np
import pytest

from catchsort.cameras.video import read_video
from catchsort.core.errors import SettingsError
from catchsort.core.types import Frame
from catchsort.vision import counter
from tests.support.belts import ovals, ride, scored, slide, small_belt
from tests.support.station import GREEN, RED, blobs, write_video


def count(frames, direction="right"):
    return len(counter.count(frames, direction=direction))


@pytest.mark.parametrize(
    "scene",
    [
        {"colour": "white", "surface": "flat"},
        {"colour": "black"},
        {"colour": "green", "surface": "perforated"},
        {"colour": "grey", "hazards": ("shadows",)},
        {"hazards": ("seams",)},
        {"hazards": ("glare",)},
        {"hazards": ("exposure", "vibration")},
        {"hazards": ("loaded",)},
        {"hazards": ("stops", "reverses"), "surface": "flat", "animals": 20},
        {"hazards": ("crawling",), "per_hour": 5000, "animals": 8},
        {"touching": 0.5},
        {"speed": 1500, "per_hour": 30_000},
    ],
    ids=str,
)
def test_every_animal_counts_once(scene):
    result = scored(small_belt(**scene))
    assert result.pairs
    assert (result.missed, result.extra) == ([], [])


@pytest.mark.parametrize("direction", ["left", "right", "up", "down"])
def test_the_direction_is_learnt_without_losing_the_first_animal(direction):
    belt = small_belt(animals=4, direction=direction)
    result = scored(belt, direction=None)
    assert (len(result.pairs), result.extra) == (4, [])
    for animal, seen in result.pairs:
        assert abs(seen.frame - animal.frame) <= 1
        assert np.hypot(seen.x - animal.x, seen.y - animal.y) < 5


def test_specks_before_the_first_animal_set_no_size(tmp_path):
    assert count(read_video(write_video(tmp_path / "belt.avi", blobs([RED, GREEN])))) == 2


def test_packed_eggs_are_counted_with_the_direction_learnt_from_their_belt(shared_data):
    assert count(read_video(shared_data / "clips" / "eggs.mp4"), None) == pytest.approx(38, abs=2)


@pytest.mark.parametrize(
    "places",
    [
        pytest.param([[]] * 9 + [[(240, 135)]] + [[]] * 9, id="one frame on the line"),
        pytest.param([[]] * 8 + [[(230, 135)]] * 2 + [[(250, 135)]] * 2 + [[]] * 9, id="either side of it"),
        pytest.param([[(225, 135)], [], [], [(255, 135)], [], []] * 10, id="blinking"),
        pytest.param(ride()[::-1], id="the wrong way"),
        pytest.param(ride(start=270), id="already past the line"),
        pytest.param(ride(stop=200) + [[]] * 40, id="picked off before the line"),
    ],
)
def test_only_what_rides_over_the_line_counts(places):
    assert count(ovals(places)) == 0


@pytest.mark.parametrize("fps", [30, 15, 6])
@pytest.mark.parametrize("direction", ["right", None])
def test_live_fish_on_a_chute_count_once(fps, direction):
    assert count(slide(10, fps=fps, seed=fps), direction) == 10


def test_repeated_frames_lose_no_fish():
    frames = list(slide(10, fps=10))
    repeats = (
        Frame(frame.index, frame.time, frames[frame.index - (frame.index % 4 == 3)].image) for frame in frames
    )
    assert count(repeats) == 10


def test_a_fish_that_overtakes_another_makes_two():
    assert count(ovals([[(-40 + 6 * step, 130), (-520 + 16 * step, 148)] for step in range(100)])) == 2


def test_a_slim_fish_along_the_edge_counts():
    assert count(ovals(ride(-80, 560, y=9), size=(50, 9))) == 1


def test_specks_that_appear_at_random_are_never_confirmed():
    rng = np.random.default_rng(0)
    assert count(ovals([rng.uniform((0, 0), (480, 270), (2, 2)) for _ in range(150)], size=(9, 9))) == 0


def test_an_animal_that_lingers_on_the_line_counts_once():
    lingering = [[(240 + 9 * np.sin(step / 3), 135)] for step in range(200)]
    assert count(ovals(ride(stop=240) + lingering + ride(start=240))) == 1


def test_an_animal_stuck_on_the_line_while_others_pass_counts_once():
    places = [
        [(min(x, 242) + max(0, x - 900), 60), *((x - lag, 190) for lag in (100, 400, 700))]
        for x in range(-40, 1300, 8)
    ]
    assert count(ovals(places)) == 4


def test_animals_that_back_out_of_view_and_return_count_once():
    travel = [*range(0, 600, 8), *range(600, 200, -8), *range(200, 1100, 8)]
    assert (
        count(ovals([[(x - lag, y) for lag, y in ((40, 60), (280, 140), (500, 210))] for x in travel])) == 3
    )


def test_a_belt_that_starts_loaded_and_at_rest_loses_nobody():
    travel = [0] * 60 + list(range(0, 400, 8))
    assert count(ovals([[(x + 60, 60), (x + 190, 140), (x + 330, 210)] for x in travel])) == 2


def test_a_smooth_grey_animal_is_not_taken_for_a_shadow():
    assert count(ovals(ride(), colour=(150, 150, 150), belt=(220, 220, 220))) == 1


def test_one_large_thing_does_not_hide_the_small_ones_after_it():
    large, small = ovals(ride(-120, 600), size=(110, 60)), ovals(ride() * 3, size=(16, 7))
    frames = (Frame(index, index / 30, frame.image) for index, frame in enumerate([*large, *small]))
    assert count(frames) == 4


def test_counting_starts_after_black_frames():
    black = [np.zeros((270, 480, 3), np.uint8)] * 10
    passing = [frame.image for frame in ovals(ride())]
    images = black + passing
    assert count(Frame(index, index / 30, image) for index, image in enumerate(images)) == 1


def test_dropped_frames_lose_nobody():
    belt = small_belt(fps=30)
    keep = np.random.default_rng(1).random(1000) < 0.5
    assert count(frame for frame in belt if keep[frame.index]) == 12


def test_an_animal_that_crosses_in_the_last_frame_counts():
    assert count(ovals(ride(stop=249))) == 1


@pytest.mark.parametrize("shape", [(64, 64), (64, 400), (400, 64), (97, 131)])
def test_noise_counts_as_nothing(shape):
    rng = np.random.default_rng(2)
    frames = (Frame(index, index / 15, rng.integers(0, 256, (*shape, 3), np.uint8)) for index in range(20))
    assert count(frames, None) == 0


def test_a_region_sets_the_centre_line_and_shuts_out_the_rest():
    places = [[(x, 60), (x, 200)] for x in range(-40, 520, 8)]
    (seen,) = counter.count(ovals(places), region=(100, 140, 380, 120), direction="right")
    assert (seen.x, seen.y) == (290, pytest.approx(200, abs=2))


def test_a_region_outside_the_picture_is_refused():
    with pytest.raises(SettingsError, match="480x270"):
        counter.count(ovals([[]]), region=(400, 0, 200, 100))


@pytest.mark.parametrize(
    ("clip", "direction", "region", "counts"),
    [
        ("snack-packets.mp4", "left", (0, 215, 368, 110), {3}),
        ("fruit-veg.gif", "left", None, {4}),
        ("bolt.gif", "right", None, {1}),
        ("eggs.mp4", "right", None, {37, 38, 39}),
    ],
)
def test_real_clips(shared_data, clip, direction, region, counts):
    frames = read_video(shared_data / "clips" / clip)
    assert len(counter.count(frames, direction=direction, region=region)) in counts


def test_live_fish_clips(shared_data):
    folder = shared_data / "live-fish"
    clips = json.loads((folder / "counts.json").read_text())
    errors = [count(read_video(folder / clip["file"]), clip["direction"]) - clip["count"] for clip in clips]
    assert sum(map(abs, errors)) <= 0.05 * sum(clip["count"] for clip in clips)


@pytest.mark.parametrize(
    ("clip", "direction", "true"), [("along-the-edge.mp4", "right", 9), ("no-direction.avi", None, 7)]
)
def test_reported_cases(shared_data, clip, direction, true):
    assert count(read_video(shared_data.parent / "cases" / clip), direction) == true
