import numpy as np
import pytest
from sklearn import metrics

from catchsort.model.scores.metrics import per_animal, score


@pytest.mark.parametrize("seed", range(10))
def test_scores_match_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    truth = rng.integers(0, 2, 60)
    probability = np.round(0.3 * truth + 0.7 * rng.random(60), 1)
    called = probability >= 0.5
    expected = {
        "accuracy": metrics.accuracy_score(truth, called),
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, called),
        "sensitivity": metrics.recall_score(truth, called),
        "specificity": metrics.recall_score(truth, called, pos_label=0),
        "precision": metrics.precision_score(truth, called),
        "f1": metrics.f1_score(truth, called),
        "mcc": metrics.matthews_corrcoef(truth, called),
        "auc": metrics.roc_auc_score(truth, probability),
        "positives": truth.sum(),
        "negatives": 60 - truth.sum(),
    }
    assert score(truth, probability) == pytest.approx(expected)


def test_one_class_leaves_scores_undefined_rather_than_wrong():
    scores = score(np.ones(3), np.array([0.9, 0.8, 0.1]))
    assert scores["sensitivity"] == 2 / 3
    assert scores["specificity"] is scores["balanced_accuracy"] is scores["auc"] is None


def test_an_animals_photos_pool_in_log_odds():
    truth, pooled = per_animal(np.array([1, 1, 0, 0]), np.array([0.9, 0.1, 0.2, 0.3]), ["a", "a", "a", "b"])
    assert truth.tolist() == [0, 1, 0]
    assert pooled == pytest.approx([0.2, 0.5, 0.3])
