import numpy as np
import pytest
from scipy.stats import norm

from catchsort.core.types import LABELS
from catchsort.model.prediction import Prediction, from_log_odds
from catchsort.model.spec import InputSpec, ModelSpec, TaskSpec
from catchsort_export.thresholds import (
    PASSAGE_MARGIN,
    Shortfall,
    calibrate,
    fit_temperature,
    pass_threshold,
    sick_needed,
)
from catchsort_export.unseen import Unseen


@pytest.mark.parametrize(("rate", "needed"), [(0.05, 19), (0.1, 9), (0.01, 99), (0.03, 33)])
def test_too_few_sick_animals_pass_nothing(rate, needed):
    assert sick_needed(rate) == needed
    assert pass_threshold(np.full(needed - 1, 0.4), np.arange(needed - 1), rate) == 0
    assert pass_threshold(np.full(needed, 0.4), np.arange(needed), rate) == 0.4


@pytest.mark.parametrize("count", [19, 30, 39, 200])
def test_the_expected_miss_rate_is_bounded_and_not_wasted(count):
    # Uniform scores make a threshold its own miss rate.
    missed = np.mean(
        [
            pass_threshold(sick, np.arange(count), 0.05)
            for sick in np.random.default_rng(0).random((4000, count))
        ]
    )
    assert 0.05 - 1 / (count + 1) < missed < 0.052


@pytest.mark.parametrize("sick", range(1, 19))
def test_the_rate_that_a_shortfall_offers_is_supported(sick):
    shortfall = Shortfall(0.05, sick)
    assert sick_needed(shortfall.supported) <= sick
    assert f"--miss-rate {shortfall.supported}" in str(shortfall) and f" {19 - sick} more" in str(shortfall)


def test_temperature_undoes_overconfidence_and_needs_evidence():
    rng = np.random.default_rng(0)
    odds = rng.normal(0, 1.5, 3000)
    truth = (rng.random(3000) < from_log_odds(odds)).astype(int)
    assert fit_temperature(truth, from_log_odds(2.5 * odds), np.arange(3000)) == pytest.approx(2.5, rel=0.12)
    assert fit_temperature(np.empty(0, int), np.empty(0), np.empty(0)) == pytest.approx(1)


def test_more_photos_of_one_animal_are_no_more_evidence_for_the_temperature():
    truth, probability, animals = np.array([0, 0, 1, 1]), np.array([0.01, 0.9, 0.99, 0.95]), np.arange(4)
    again = np.array([0, 1, 1, 1, 1, 1, 2, 3])
    once = fit_temperature(truth, probability, animals)
    assert fit_temperature(truth[again], probability[again], animals[again]) == once > 1


def test_more_photos_of_an_animal_steady_the_threshold_but_keep_the_bound():
    rng, animals = np.random.default_rng(0), np.repeat(np.arange(60), 9)
    thresholds = [
        pass_threshold(rng.normal(size=60)[animals] + rng.normal(size=540), animals, 0.05)
        for _ in range(1500)
    ]
    assert 0.03 < norm.cdf(thresholds, scale=2**0.5).mean() < 0.05
    assert pass_threshold(np.full(90, 0.4), animals[:90], 0.05) == 0


@pytest.mark.parametrize("count", [100, 300, 1000])
def test_with_the_margin_nearly_every_model_keeps_the_promise(count):
    missed = [
        pass_threshold(sick, np.arange(count), 0.05, PASSAGE_MARGIN)
        for sick in np.random.default_rng(0).random((1000, count))
    ]
    assert np.mean(np.greater(missed, 0.05)) < 0.06
    assert pass_threshold(np.linspace(0.1, 0.9, 19), np.arange(19), 0.05, PASSAGE_MARGIN) == 0.1


@pytest.mark.parametrize(("photos_each", "passing"), [(1, 0), (2, 8)])
def test_photos_that_each_have_their_own_id_get_that_margin(photos_each, passing):
    animals = np.repeat(np.arange(100), photos_each)
    sick, every = np.linspace(0.01, 0.3, len(animals)), np.ones(len(animals), bool)
    unseen = Unseen({"health": sick}, {"health": every.astype(int)}, {}, animals, every, every)
    spec = ModelSpec(
        recipe="fast", input=InputSpec(), tasks={"health": TaskSpec(labels=LABELS["health"], low=0)}
    )
    calibrated, _ = calibrate(spec, unseen, 0.05)
    scores = Prediction.of(unseen.outputs, spec).calibrated(calibrated).probability["health"]
    assert np.sum(scores < calibrated.tasks["health"].low - 1e-6) == passing
