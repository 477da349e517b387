import itertools

import cv2
import numpy as np
import pytest

from catchsort.doctor.optics import check_focus, check_light, measure_blur
from catchsort.simulator.belt import Belt
from catchsort.simulator.scene import Scene


@pytest.fixture(scope="module")
def belt():
    return next(itertools.islice(Belt(Scene(per_hour=30_000, fps=5)), 12, None)).image


def through_lens(image, blur=0.0, gain=1.0):
    soft = cv2.GaussianBlur(image, (0, 0), blur) if blur else image
    return np.clip(soft * gain + np.random.default_rng(0).normal(0, 2, image.shape), 0, 255).astype(np.uint8)


@pytest.mark.parametrize("blur", [1.5, 3])
@pytest.mark.parametrize("contrast", [70, 200])
def test_blur_is_measured_whatever_the_contrast(blur, contrast):
    squares = np.kron(np.indices((6, 8)).sum(0) % 2, np.ones((60, 60))) * contrast + 20
    assert measure_blur(through_lens(np.dstack([squares] * 3), blur)) == pytest.approx(blur, rel=0.25)


@pytest.mark.parametrize(("blur", "result"), [(0, "ok"), (0.8, "ok"), (4, "failed")])
def test_focus_on_animals(belt, blur, result):
    assert check_focus(through_lens(belt, blur)).result == result


def test_a_bare_belt_is_not_called_blurred():
    finding = check_focus(through_lens(np.full((360, 640, 3), 120, np.uint8)))
    assert (finding.result, "printed page" in finding.fix) == ("warning", True)


@pytest.mark.parametrize(
    ("gain", "brightness", "result", "words"),
    [
        (1, [100, 101, 102, 110, 110, 110, 109], "ok", "even and steady"),
        (1, [100], "ok", "even and steady"),
        (0.1, [10] * 9, "failed", "too dark"),
        (1.6, [200] * 9, "ok", "even and steady"),
        (3.0, [200] * 9, "failed", "blown out"),
        (1, [100, 110, 95] * 3, "failed", "flickers"),
        (np.linspace(0.2, 1, 1280)[:, None], [100] * 9, "warning", "darkest part"),
    ],
)
def test_light(belt, gain, brightness, result, words):
    finding = check_light(through_lens(belt, gain=gain), brightness)
    assert (finding.result, words in finding.detail, finding.fix is None) == (result, True, result == "ok")
