import hashlib

import cv2
import numpy as np
import pytest

from catchsort.core.pictures import shrink
from catchsort.core.types import View
from catchsort.data.photos import find_photos, read_photo
from catchsort.model.views.framing import backdrop, frame_view, frame_views, placement
from catchsort.vision.segment.photo import cut_out
from tests.support.animals import RED, animal

BOARDS = [(170, 104, 36), (78, 122, 34), (128, 126, 124), (226, 228, 228), (36, 35, 34)]


@pytest.mark.parametrize("board", BOARDS)
def test_cut_out_finds_the_animal_on_an_unevenly_lit_board(board):
    drawn = animal(RED, board=board, angle=30)
    photo = (drawn.image * np.linspace(0.7, 1, 400)[:, None]).astype(np.uint8)
    found, true = cv2.resize(cut_out(photo).mask, (400, 300)) > 127, drawn.mask > 0
    assert (found & true).sum() / (found | true).sum() > 0.85


@pytest.mark.parametrize("shape", [(1, 1), (1, 500), (500, 2), (300, 300)])
def test_a_blank_photo_of_any_shape_is_framed_whole(shape):
    view = cut_out(np.full((*shape, 3), 90, np.uint8))
    assert view.mask is None
    assert frame_view(view, 64, 32).shape == (32, 64, 3)


def test_a_cluttered_photo_is_not_cut_out():
    pebbles = np.random.default_rng(0).integers(0, 255, (20, 20, 3), np.uint8)
    assert cut_out(cv2.resize(pebbles, (400, 400))).mask is None


def test_nearly_every_shrimp_is_cut_out(shared_data):
    photos = find_photos(shared_data / "shrimp")[::8]
    assert np.mean([cut_out(read_photo(path)).mask is not None for path in photos]) > 0.95


def test_the_background_never_reaches_the_model():
    one, other = (frame_view(animal(board=board), 128, 64).astype(int) for board in BOARDS[::3])
    assert np.mean(np.abs(one - other).max(axis=2) > 8) < 0.04


@pytest.mark.parametrize("seed", range(20))
def test_the_body_is_whole_and_framed_alike_wherever_it_lies(seed):
    rng = np.random.default_rng(seed)
    view = animal(angle=rng.uniform(0, 360), centre=(rng.integers(130, 270), rng.integers(130, 170)))
    ys, xs = np.nonzero(cv2.morphologyEx(view.mask, cv2.MORPH_OPEN, np.ones((5, 5))))
    x, y, _ = placement(view, 128, 64) @ [xs, ys, np.ones_like(xs)]
    assert 0 <= x.min() < 12 and 116 < x.max() <= 128 and y.min() >= 0 and y.max() <= 64
    assert np.abs(frame_view(view, 128, 64).astype(int) - frame_view(animal(), 128, 64)).mean() < 8


def test_a_coarser_mask_frames_alike():
    view = animal(angle=50)
    coarse = frame_view(View(view.image, shrink(view.mask, 100)), 128, 64)
    assert np.abs(coarse.astype(int) - frame_view(view, 128, 64)).mean() < 8


def test_a_photo_that_is_not_cut_out_keeps_its_corners():
    photo = np.zeros((300, 200, 3), np.uint8)
    for rows in (slice(0, 20), slice(-20, None)):
        photo[rows, :20] = photo[rows, -20:] = 255
    corners = (frame_view(View(photo), 128, 64).min(axis=2) > 200).astype(np.uint8)
    assert cv2.connectedComponents(corners)[0] - 1 == 4


def test_the_backdrop_is_the_one_that_stored_models_learnt():
    assert hashlib.sha256(backdrop(224, 128).tobytes()).hexdigest()[:12] == "6d69530477ea"


def test_views_that_share_an_outline_are_framed_as_each_alone():
    first, turned = animal(RED), animal(angle=70)
    views = [first, View(animal(seed=1).image, first.mask), View(first.image[1:], first.mask), turned]
    views += [View(first.image), View(turned.image)]
    for view, framed in zip(views, frame_views(views, 128, 64), strict=True):
        assert np.array_equal(framed, frame_view(view, 128, 64))
