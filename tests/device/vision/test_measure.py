"""Length, width, area and weight of shapes whose true size is known."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from catchsort.core.animal import Animal, Measurements
from catchsort.core.types import View
from catchsort.settings import WeightSettings
from catchsort.simulator.drawn.crab import draw_crab
from catchsort.simulator.drawn.crayfish import draw_crayfish
from catchsort.vision.measure.sharpen import sharpened
from catchsort.vision.measure.size import measure, measure_view

SIDE = 440


def view_of(mask, coarser=1):
    small = cv2.resize(mask, None, fx=1 / coarser, fy=1 / coarser, interpolation=cv2.INTER_AREA)
    return View(np.zeros((*mask.shape, 3), np.uint8), (small > 127) * np.uint8(255))


def turned(mask, degrees):
    middle = np.array(mask.shape[::-1]) / 2
    turn = cv2.getRotationMatrix2D(middle.tolist(), degrees, 1)
    turn[:, 2] += SIDE / 2 - middle
    return cv2.warpAffine(mask, turn, (SIDE, SIDE))


def blank():
    return np.zeros((SIDE, SIDE), np.uint8)


def oval(length, width):
    return cv2.ellipse(blank(), ((220, 220), (length, width), 30), 255, -1)


@pytest.mark.parametrize("coarser", [1, 2])
def test_a_crayfish_is_measured_along_its_curve_without_its_claws(coarser):
    rng = np.random.default_rng(coarser)
    for _ in range(30):
        length = rng.uniform(130, 190)
        mask = draw_crayfish(rng, sick=False, female=rng.random() < 0.5, length=length).mask
        size = measure_view(view_of(turned(mask, rng.uniform(0, 360)), coarser), 0.5)
        assert size.length_mm == pytest.approx(length / 2, rel=0.03)
        assert size.width_mm == pytest.approx(0.22 * length / 2, rel=0.2)


def test_a_carapace_is_within_5_percent_in_any_pose_or_null():
    rng = np.random.default_rng(0)
    masks = [turned(draw_crab(rng, width=140).mask, rng.uniform(0, 360)) for _ in range(80)]
    lengths = [length for mask in masks if (length := measure_view(view_of(mask), 1).length_mm)]
    assert len(lengths) >= 0.7 * len(masks)
    assert lengths == pytest.approx([140] * len(lengths), rel=0.05)


def test_a_carapace_whose_side_is_hidden_by_folded_legs_is_null():
    mask = oval(140, 100)
    cv2.ellipse(mask, (220, 220), (76, 56), 30, -40, 40, 255, 14)
    cv2.line(mask, (220, 220), (120, 180), 255, 8)
    cv2.line(mask, (220, 220), (330, 250), 255, 8)
    assert measure_view(view_of(mask), 1) == Measurements()


@pytest.mark.parametrize(("length", "width"), [(120, 120), (160, 100), (200, 80), (300, 50)])
def test_an_oval_has_its_own_length_width_and_area(length, width):
    size = measure_view(view_of(oval(length, width)), 2)
    assert (size.length_mm, size.width_mm) == pytest.approx((2 * length, 2 * width), rel=0.03)
    assert size.area_mm2 == pytest.approx(np.pi * length * width, rel=0.04)


def test_a_deep_fish_is_measured_with_its_tail():
    mask = cv2.ellipse(blank(), ((180, 220), (200, 110), 0), 255, -1)
    tail = [(260, 200), (295, 205), (335, 180), (335, 260), (295, 235), (260, 240)]
    cv2.fillPoly(mask, [np.array(tail)], 255)
    assert measure_view(view_of(mask), 1).length_mm == pytest.approx(255, rel=0.04)


@pytest.mark.parametrize("curl", [90, 180, 250])
def test_a_shrimp_is_followed_round_its_curl_with_a_bunch_of_legs_in_it(curl):
    radius = round(300 / np.radians(curl))
    mask = cv2.ellipse(blank(), (320 - radius, 220), (radius, radius), 0, -curl / 2, curl / 2, 255, 40)
    cv2.ellipse(mask, (300, 220), (14, 30), 0, 0, 360, 255, -1)
    assert measure_view(view_of(mask), 1).length_mm == pytest.approx(340, rel=0.04)


def test_a_mask_may_be_coarser_one_way_than_the_other():
    mask = oval(300, 60)
    squeezed = View(view_of(mask).image, view_of(cv2.resize(mask, (220, 110))).mask)
    assert measure_view(squeezed, 1).length_mm == pytest.approx(300, rel=0.03)


def test_nothing_is_measured_without_a_scale_or_a_clear_view():
    view = view_of(oval(300, 60))
    assert measure(Animal(0, 0, 0, 0, (View(view.image), view)), 1).length_mm
    assert measure(Animal(0, 0, 0, 0, (view,)), None) == Measurements()
    assert measure(Animal(0, 0, 0, 0, (view,), doubt="clump"), 1) == Measurements()
    assert measure(Animal(0, 0, 0, 0, (view,), held=True), 1) == Measurements()
    assert measure_view(view_of(oval(20, 6)), 1) == Measurements()


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(0, 2**32 - 1), st.integers(1, 90), st.integers(1, 90), st.floats(0, 1))
def test_any_mask_gives_positive_measurements_or_none(seed, width, height, cover):
    noise = cv2.blur(np.random.default_rng(seed).random((height, width)), (1 + seed % 9,) * 2)
    view = View(np.zeros((2 * height, 3 * width, 3), np.uint8), (noise <= cover) * np.uint8(255))
    size = measure_view(sharpened(view), 1)
    assert size == Measurements() or min(size.length_mm, size.width_mm, size.area_mm2) > 0


def test_sharpening_finds_the_edge_on_a_plain_board_and_leaves_a_camouflaged_animal_alone():
    true = oval(200, 60)
    rough = cv2.dilate(true, np.ones((9, 9), np.uint8))
    image = np.where(true[..., None], (40, 60, 150), (170, 110, 40)).astype(np.uint8)
    assert sharpened(View(image, rough)).mask.mean() == pytest.approx(true.mean(), rel=0.04)
    image[:, :210] = (170, 110, 40)
    assert sharpened(View(image, rough)).mask is rough


def test_a_published_formula_in_centimetres_gives_grams():
    cod = WeightSettings(unit="cm", factor=0.0079, length_power=3.05)
    size = measure_view(view_of(oval(300, 60)), 2, cod)
    assert size.weight_g == pytest.approx(0.0079 * (size.length_mm / 10) ** 3.05, rel=0.001)


@pytest.mark.parametrize(
    ("formula", "complaint"),
    [
        ({"unit": "mm", "factor": 0.0079, "length_power": 3.05}, "cm or mm"),
        ({"unit": "cm", "factor": 0.000007, "length_power": 3.05}, "cm or mm"),
        ({"unit": "cm", "factor": 0.0079}, "needs length_power"),
        ({"factor": 0.0079, "length_power": 3.05}, "unit"),
    ],
)
def test_a_formula_in_the_wrong_unit_is_refused(formula, complaint):
    with pytest.raises(ValidationError, match=complaint):
        WeightSettings(**formula)
