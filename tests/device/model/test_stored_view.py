import cv2
import numpy as np
import PIL.Image
import pytest

from catchsort.core.types import View
from catchsort.model.spec import InputSpec
from catchsort.model.views.inputs import photo_view, prepare
from catchsort.model.views.stored_view import as_stored, encode_view, stored_outline
from tests.support.animals import animal

GREY = (128, 128, 128)
SPEC = InputSpec(width=224, height=128)


@pytest.mark.parametrize("size", [(90, 70), (400, 300), (1201, 903)])
@pytest.mark.parametrize("coarse", [1, 3])
def test_a_stored_photo_gives_the_very_pixels_that_the_station_judged(size, coarse, tmp_path):
    hidden = animal(GREY, board=GREY)  # no cut-out would find it again
    mask = cv2.resize(hidden.mask, (size[0] // coarse, size[1] // coarse))
    live = as_stored(View(cv2.resize(hidden.image, size), mask))
    (path := tmp_path / "1.jpg").write_bytes(encode_view(live))
    np.testing.assert_array_equal(prepare(photo_view(path, SPEC), SPEC), prepare(live, SPEC))
    assert live.mask.mean() == pytest.approx(hidden.mask.mean(), rel=0.1)
    assert PIL.Image.open(path).size == cv2.imread(str(path)).shape[1::-1] == live.image.shape[1::-1]


def test_the_most_ragged_outline_fits_its_segment():
    mask = 255 * np.random.default_rng(0).integers(2, size=(384, 384), dtype=np.uint8)
    np.testing.assert_array_equal(as_stored(View(np.dstack([mask] * 3), mask)).mask, mask)


def test_an_outline_is_not_used_for_a_picture_of_another_size_or_when_damaged(tmp_path):
    live = as_stored(animal())
    (path := tmp_path / "1.jpg").write_bytes(live.jpeg)
    assert stored_outline(path, live.image[:100]) is None
    rng = np.random.default_rng(0)
    for place in range(42, 140):
        spoilt = bytearray(live.jpeg)
        spoilt[place] ^= int(rng.integers(1, 256))
        path.write_bytes(spoilt)
        found = stored_outline(path, live.image)
        assert found is None or np.array_equal(found, live.mask)
