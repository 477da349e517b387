import numpy as np
import pytest

from catchsort.dashboard.alarms.rise import Count, find_rise


def blocks(rng, animals, sick_share):
    """As a model that is right 9 times in 10 calls them."""
    return [Count(20, int(sick)) for sick in rng.binomial(20, 0.1 + 0.8 * sick_share, animals // 20)]


def alarms(lot, earlier):
    return any(find_rise(lot[:seen][::-1], earlier) for seen in range(1, len(lot) + 1))


def test_a_rise_from_5_to_15_percent_is_found_within_1000_animals():
    rng = np.random.default_rng(0)
    assert sum(alarms(blocks(rng, 1000, 0.15), blocks(rng, 2000, 0.05)) for _ in range(200)) >= 190


def test_under_one_steady_lot_in_100_alarms():
    rng = np.random.default_rng(1)
    assert sum(alarms(blocks(rng, 2000, 0.05), blocks(rng, 2000, 0.05)) for _ in range(300)) < 3


def test_a_fall_is_no_rise():
    rng = np.random.default_rng(2)
    assert not alarms(blocks(rng, 2000, 0), blocks(rng, 2000, 0.4))


@pytest.mark.parametrize(("sick_share", "expected"), [(0.2, True), (0, False)])
def test_small_lots_add_up_but_a_healthy_one_is_not_blamed_for_those_before(sick_share, expected):
    rng = np.random.default_rng(3)
    earlier = blocks(rng, 800, 0.2) + blocks(rng, 4000, 0.05)
    assert bool(find_rise(blocks(rng, 100, sick_share), earlier)) == expected
