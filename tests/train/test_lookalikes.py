"""An animal that went round twice under two ids must not be tried on a model that learnt from it."""

import cv2
import numpy as np
import pytest

from catchsort.core.types import View
from catchsort_train.data.lookalikes import MOST_ALIKE, with_lookalikes
from catchsort_train.data.splits import FOLDS


def passages(animals, times, seed):
    """Health has no bearing on an animal's colour and grain, which each of its passages shows anew."""
    rng, views = np.random.default_rng(seed), []
    for _ in range(animals):
        colour, grain = rng.uniform(60, 190, 3), rng.uniform(3, 25, 3)
        for _ in range(times):
            image = (colour + grain * rng.standard_exponential((64, 64, 3))).clip(0, 255).astype(np.uint8)
            mask = cv2.ellipse(
                np.zeros((64, 64), np.uint8), (32, 32), (28, 14), rng.uniform(0, 180), 0, 360, 255, -1
            )
            views.append(View(image, mask))
    animal = np.repeat(np.arange(animals), times)
    return animal, animal % 2, views


@pytest.mark.parametrize("seed", range(3))
def test_passages_of_one_animal_are_joined_and_sick_never_with_healthy(seed):
    animal, health, views = passages(80, 3, seed)
    groups = with_lookalikes(np.arange(len(views)), health, views)
    assert np.mean([len(set(groups[animal == one])) == 1 for one in set(animal)]) > 0.9
    assert all(len(set(health[groups == one])) == 1 for one in set(groups))
    assert np.bincount(groups).max() <= MOST_ALIKE


def test_ids_that_tell_the_animals_apart_are_believed():
    animal, health, views = passages(40, 3, 0)
    assert with_lookalikes(animal, health, views).tolist() == animal.tolist()


def test_a_class_that_looks_all_alike_still_fills_every_fold():
    _, health, views = passages(2, 40, 0)
    groups = with_lookalikes(np.arange(80), health, views)
    assert min(len(set(groups[health == label])) for label in (0, 1)) >= 2 * FOLDS
