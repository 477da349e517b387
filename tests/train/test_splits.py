from pathlib import Path

import numpy as np
import pytest

from catchsort.data.datasets import Sample
from catchsort_train.data.splits import fold_numbers, sample_groups, split_groups


def split_fold(groups, labels, seed, fold=0, may_set_thresholds=True):
    held_back = np.flatnonzero(fold_numbers(groups, labels, seed) == fold)
    fair = np.broadcast_to(may_set_thresholds, groups.shape)
    return split_groups(groups, labels, held_back, seed=seed, may_set_thresholds=fair)


def herd(seed, animals=120):
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(animals), rng.integers(1, 6, animals))
    return groups, {"health": (groups % 3 > 0).astype(int), "sex": rng.integers(-1, 2, animals)[groups]}


@pytest.mark.parametrize("seed", range(10))
def test_no_animal_is_on_two_sides_and_each_is_held_back_once(seed):
    groups, labels = herd(seed)
    splits = [split_fold(groups, labels, seed=seed, fold=fold) for fold in range(5)]
    for split in splits:
        sides = [set(groups[part]) for part in vars(split).values()]
        assert sum(map(len, sides)) == len(set.union(*sides)) == 120
        assert len({group for group in sides[1] if group % 3}) >= 19
    assert sorted(np.concatenate([split.held_back for split in splits])) == list(range(len(groups)))


@pytest.mark.parametrize(("sick", "aside"), [(40, 12), (100, 19), (300, 19), (340, 39), (1000, 119)])
def test_no_more_sick_are_set_aside_than_the_miss_rate_can_use(sick, aside):
    labels = np.repeat([0, 1], [100, sick])
    split = split_fold(np.arange(len(labels)), {"health": labels}, seed=0)
    assert labels[split.thresholds].sum() == aside


def test_enough_sick_are_set_aside_when_one_kind_of_them_was_not_chosen_at_random():
    health, sex = np.repeat([0, 0, 1, 1], 150), np.repeat([0, 1, 0, -1], 150)
    split = split_fold(np.arange(600), {"health": health, "sex": sex}, seed=0, may_set_thresholds=sex >= 0)
    assert health[split.thresholds].sum() == 19


def test_only_random_samples_set_thresholds():
    groups, labels = herd(0)
    fair = groups % 2 == 0
    chosen = split_fold(groups, labels, seed=0, may_set_thresholds=fair).thresholds
    assert len(chosen) and fair[chosen].all()


def test_animals_copies_and_lots_labelled_whole_stay_together():
    rows = [("a", {}), ("a", {}), ("b", {}), *((name, {"chosen": "lot", "lot": "7"}) for name in "cd")]
    rows.append(("e", {"chosen": "random", "lot": "8"}))
    samples = [Sample(Path(str(index)), {}, name, columns) for index, (name, columns) in enumerate(rows)]
    assert sample_groups(samples, [[Path("1"), Path("2")]]).tolist() == [0, 0, 0, 1, 1, 2]


def test_the_only_animal_of_a_class_is_never_held_back():
    folds = fold_numbers(np.array([0, 0, 1, 2]), {"health": np.array([0, 0, 1, 1])}, seed=0)
    assert (folds < 0).tolist() == [True, True, False, False]


def test_many_rare_classes_still_fill_the_folds_evenly():
    folds = fold_numbers(np.arange(100), {"species": np.arange(100) // 2}, seed=0)
    assert np.bincount(folds).tolist() == [20] * 5
    assert (folds[::2] != folds[1::2]).all()
