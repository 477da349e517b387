"""The animals that the network learns from: licensed photos and drawings."""

from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from catchsort.core.types import Image, View
from catchsort.simulator.drawn.crab import draw_crab
from catchsort_train.parting import photos
from catchsort_train.parting.drawn import colour, draw_kind


def animal_kinds(data: Path, rng: Generator) -> list[list[View]]:
    """Lists of cut-outs. Each list is drawn from equally often."""
    boards, outlined = photos.board_scenes(data), photos.outlined_scenes(data, ())
    on_boards = [view for scene in boards for view in photos.whole_animals(scene)]
    in_trays = [view for scene in outlined for view in photos.whole_animals(scene)]
    crabs = [_crab(rng, photo) for photo in photos.crab_photos(data) for _ in range(3)]
    drawn = [view for _ in range(400) for view in draw_kind(rng, 1)]
    drawn += [draw_crab(rng, width=50) for _ in range(100)]
    plain = [_plain(rng, view) for view in drawn]
    return [on_boards] * 5 + [in_trays] * 2 + [crabs] * 5 + [drawn] * 3 + [plain]


def _crab(rng: Generator, photo: Image) -> View:
    """The crab photos have no outlines, so the middle of one fills a drawn crab or an oval."""
    mask = draw_crab(rng, width=60).mask
    assert mask is not None
    if rng.random() < 0.5:
        mask = np.zeros((64, int(rng.integers(60, 96))), np.uint8)
        cv2.ellipse(mask, ((mask.shape[1] / 2, 32), (mask.shape[1] - 2, 62), 0), (255,), -1)
    margin = int(len(photo) * rng.uniform(0.12, 0.36))
    middle = photo[margin:-margin, margin:-margin]
    return View(cv2.resize(middle, mask.shape[::-1], interpolation=cv2.INTER_AREA), mask)


def _plain(rng: Generator, view: View) -> View:
    """In one flat colour, so that texture alone never marks an animal."""
    return View(np.full_like(view.image, colour(rng, 0.7)), view.mask)
