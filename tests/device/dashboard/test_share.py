import numpy as np
import pytest

from catchsort.dashboard.queries.share import ErrorRates, Evidence, Labelled

RATES = ErrorRates(sick=200, caught=180, healthy=200, false_alarms=20)


def sick_share(*, sick, judged, total, judges):
    return Evidence(total, judged, sick, judges).share()


def is_credibly_above(level, *, sick, judged, total, judges):
    return Evidence(total, judged, sick, judges).is_above(level)


def measured(rng, sensitivity, specificity, animals):
    return ErrorRates(
        animals, rng.binomial(animals, sensitivity), animals, rng.binomial(animals, 1 - specificity)
    )


def test_the_share_is_corrected_for_the_models_errors():
    share = sick_share(sick=260, judged=1000, total=1000, judges=[(1000, RATES)])
    assert share.value == pytest.approx(0.2)
    assert 0.12 < share.low < 0.2 < share.high < 0.27


def test_unjudged_animals_widen_the_interval_both_ways():
    whole = sick_share(sick=260, judged=1000, total=1000, judges=[(1000, RATES)])
    half = sick_share(sick=260, judged=1000, total=2000, judges=[(1000, RATES)])
    assert half == pytest.approx((whole.value, whole.low / 2, whole.high / 2 + 0.5))


def test_no_share_without_a_judged_animal_or_a_model_better_than_chance():
    assert sick_share(sick=0, judged=0, total=9, judges=[]) is None
    assert sick_share(sick=5, judged=9, total=9, judges=[(9, ErrorRates(50, 25, 50, 25))]) is None


def test_fewer_sick_verdicts_than_expected_false_alarms_still_leave_room():
    share = sick_share(sick=0, judged=500, total=500, judges=[(500, RATES)])
    assert share.low == share.value == 0 < share.high


@pytest.mark.parametrize("truth", [0, 0.05, 0.3, 0.9])
def test_the_interval_covers_the_truth(truth):
    rng, covered = np.random.default_rng(1), 0
    for _ in range(500):
        sick = rng.binomial(400, truth * 0.88 + (1 - truth) * 0.1)
        share = sick_share(sick=sick, judged=400, total=400, judges=[(400, measured(rng, 0.88, 0.9, 60))])
        covered += share.low <= truth <= share.high
    assert covered / 500 >= 0.93


@pytest.mark.parametrize("specificity", [0.8, 0.9, 0.99])
def test_healthy_tanks_raise_no_alarm_however_often_it_looks(specificity):
    rng, alarms = np.random.default_rng(2), 0
    looks = np.unique(np.geomspace(1, 20_000, 60).astype(int))
    for _ in range(300):
        rates = measured(rng, 0.9, specificity, 50)
        called_sick = np.cumsum(rng.binomial(np.diff(looks, prepend=0), 1 - specificity))
        alarms += any(
            is_credibly_above(0.05, sick=int(sick), judged=int(n), total=int(n), judges=[(n, rates)])
            for n, sick in zip(looks, called_sick, strict=True)
        )
    assert alarms == 0


def test_a_sick_tank_raises_the_alarm_within_a_hundred_animals():
    assert is_credibly_above(0.05, sick=34, judged=100, total=100, judges=[(100, RATES)])


def test_a_model_without_measured_rates_gets_the_benefit_of_the_doubt():
    def alarm(sick):
        return is_credibly_above(0.05, sick=sick, judged=1000, total=1000, judges=[(1000, ErrorRates())])

    assert not alarm(200)
    assert alarm(450)


def test_a_lot_with_every_animal_labelled_has_an_exact_share():
    labelled = Labelled(every=(46, 153), unjudged=(46, 153), random=(46, 153))
    assert Evidence(199, 0, 0, [], labelled).share() == pytest.approx([46 / 199] * 3)


def test_labels_picked_by_hand_prove_no_more_than_themselves():
    share = Evidence(100, 0, 0, [], Labelled(every=(10, 0), unjudged=(10, 0))).share()
    assert (share.low, share.high) == (0.1, 1)


@pytest.mark.parametrize(("pair", "above"), [((14, 6), True), ((0, 40), False)])
def test_a_few_labels_on_sick_verdicts_settle_what_the_model_cannot(pair, above):
    judges = [(2000, ErrorRates(sick=20, caught=18, healthy=20, false_alarms=2))]
    before = Evidence(2000, 2000, 440, judges).share()
    assert before.low < 0.05 < before.value
    after = Evidence(2000, 2000, 440, judges, Labelled(every=pair, called_sick=pair))
    assert after.is_above(0.05) == above
    assert after.share().low > 0.05 if above else after.share().high < 0.05


@pytest.mark.parametrize("truth", [0.02, 0.15, 0.5])
def test_the_interval_with_labels_covers_the_truth(truth):
    rng, covered = np.random.default_rng(3), 0
    for _ in range(300):
        sick = rng.random(1000) < truth
        called = sick ^ (rng.random(1000) < 0.1)
        sample, flagged = np.arange(50), np.flatnonzero(called)[:30]
        every, random, called_sick = (
            (sick[seen].sum(), (~sick[seen]).sum()) for seen in (np.union1d(sample, flagged), sample, flagged)
        )
        judges = [(1000, measured(rng, 0.9, 0.9, 40))]
        share = Evidence(
            1000, 1000, called.sum(), judges, Labelled(every, (0, 0), random, called_sick)
        ).share()
        covered += share.low <= sick.mean() <= share.high
    assert covered / 300 >= 0.93


def test_a_few_labels_that_contradict_the_model_widen_its_range_and_many_replace_it():
    def share(*pair):
        return Evidence(2000, 2000, 280, [(2000, RATES)], Labelled(every=pair, random=pair)).share()

    assert share(6, 2).value == pytest.approx(0.05) and share(6, 2).high > 0.75
    assert share(900, 900).low > 0.45
