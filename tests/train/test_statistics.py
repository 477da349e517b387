import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

from catchsort_train.report.statistics import Predictions, compare_pairs, intervals


def test_tests_match_statsmodels_and_scipy():
    rng = np.random.default_rng(0)
    units = np.repeat(np.arange(80), 3)
    right = {name: rng.random(240) < share for name, share in {"a": 0.9, "b": 0.85, "c": 0.6}.items()}
    right["same"] = right["a"]
    recipes = {
        name: Predictions(units % 2, np.where(own == units % 2, 0.9, 0.1), units)
        for name, own in right.items()
    }
    tests = compare_pairs(recipes)
    assert len(tests) == 6
    for test in tests:
        first, second = (right[name].reshape(80, 3).sum(axis=1) for name in (test.first, test.second))
        table = np.bincount(2 * (first >= 2) + (second >= 2), minlength=4).reshape(2, 2)
        assert (test.only_first, test.only_second) == (table[1, 0], table[0, 1])
        assert test.mcnemar_p == pytest.approx(mcnemar(table, exact=True).pvalue)
        differences = (first - second)[first != second]
        assert test.wilcoxon_p == pytest.approx(stats.wilcoxon(differences).pvalue if len(differences) else 1)
    for kind in ("mcnemar", "wilcoxon"):
        expected = multipletests([getattr(test, f"{kind}_p") for test in tests], method="holm")[1]
        assert [getattr(test, f"{kind}_holm") for test in tests] == pytest.approx(expected)
    assert {(test.first, test.second) for test in tests if test.significant} == {
        ("a", "c"),
        ("b", "c"),
        ("c", "same"),
    }


@pytest.mark.parametrize(("found", "sick", "tolerance"), [(80, 100, 0.02), (20, 20, 0.04), (4, 4, 0.15)])
@pytest.mark.parametrize("photos", [1, 5])
def test_intervals_count_animals_not_photos(found, sick, tolerance, photos):
    units = np.repeat(np.arange(2 * sick), photos)
    interval = intervals(Predictions((units < sick).astype(int), np.where(units < found, 0.9, 0.1), units))
    expected = proportion_confint(found, sick, method="jeffreys")
    assert interval["sensitivity"] == pytest.approx(expected, abs=tolerance)


def test_one_class_leaves_some_intervals_undefined():
    found = intervals(Predictions(np.ones(5, int), np.full(5, 0.9), np.arange(5)))
    assert found["specificity"] is found["auc"] is None
    assert found["sensitivity"][1] == 1
