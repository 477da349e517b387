import numpy as np
import pytest
import torch
from scipy.interpolate import BSpline
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from catchsort.model.spec import INPUT
from catchsort_export.graph import Graph, run_graph
from catchsort_train.options import FitOptions
from catchsort_train.papers.heads import kan
from catchsort_train.papers.heads.base import Head, Rows
from catchsort_train.papers.heads.catalogue import HEADS
from catchsort_train.papers.heads.classical import KERNELS, logistic
from catchsort_train.papers.heads.cleaning import Cleaning
from catchsort_train.papers.heads.search import fit_head


def blobs(count, width, seed=0):
    """One row in three is of the second class."""
    labels = (np.arange(count) % 3 == 0).astype(int)
    features = (
        np.random.default_rng(seed).normal(size=(count, width)) + (labels[:, None] - 0.4) * 4 / width**0.35
    )
    return Rows(features.astype(np.float32), labels, np.arange(count) // 2, balance=True)


def in_onnx(write, rows):
    graph = Graph.empty(rows.shape[1])
    return run_graph(graph.finish({"out": write(graph, INPUT)}), rows, "out")


def test_b_splines_match_scipy():
    points = np.linspace(-10, 10, 161, dtype=np.float32)
    splines = (BSpline.basis_element(centre + kan.STEP * np.arange(-2, 3), False) for centre in kan.CENTRES)
    expected = np.nan_to_num([spline(points) for spline in splines])
    np.testing.assert_allclose(expected.sum(axis=0)[np.abs(points) <= kan.REACH], 1)
    np.testing.assert_allclose(kan.b_splines(torch.tensor(points[None]))[0], expected, atol=1e-6)

    def write(graph, values):
        bases, factor = kan.write_b_splines(graph, values)
        return graph.op("Flatten", graph.op("Mul", bases, factor))

    np.testing.assert_allclose(in_onnx(write, points[None]).reshape(expected.shape), expected, atol=1e-6)


@pytest.mark.parametrize("width", [4, 1200])
@pytest.mark.parametrize(
    ("head", "kernel"), [*((name, None) for name in HEADS), *(("svm", name) for name in KERNELS)]
)
def test_each_head_learns_and_its_graph_matches_it(head, kernel, width):
    fitted = HEADS[head].fit_default(blobs(60, width), FitOptions(kernel=kernel))
    fresh = blobs(90, width, seed=1)
    source = fitted.predict(fresh.features)
    np.testing.assert_allclose(in_onnx(fitted.write, fresh.features)[:, 0], source, atol=2e-3)
    if head != "tree" or width == 4:  # one small tree cannot use a signal that is spread thin
        assert ((source >= 0.5) == fresh.labels).mean() > 0.7


def test_the_kan_learns_what_no_line_separates():
    features = np.random.default_rng(0).normal(size=(900, 2)).astype(np.float32)
    rows = Rows(features, (features.prod(axis=1) > 0).astype(int), np.arange(900), balance=True)
    fitted = kan.Kan(rows.subset(np.arange(600)), FitOptions(), rate=4e-3)
    assert ((fitted.predict(features[600:]) >= 0.5) == rows.labels[600:]).mean() > 0.9


@pytest.mark.parametrize(("scale", "scaler"), [("standard", StandardScaler), ("minmax", MinMaxScaler)])
@pytest.mark.parametrize(
    ("impute", "imputer"),
    [
        ("zero", SimpleImputer(strategy="constant", fill_value=0)),
        ("mean", SimpleImputer(strategy="mean")),
        ("median", SimpleImputer(strategy="median")),
        ("mode", SimpleImputer(strategy="most_frequent")),
        ("knn", KNNImputer(n_neighbors=5)),
    ],
)
def test_cleaning_matches_scikit_learn(impute, imputer, scale, scaler):
    rng = np.random.default_rng(0)
    rows = rng.normal([10, 20, 3000], [2, 3, 400], (120, 3)).astype(np.float32)
    rows[np.arange(0, 120, 4), rng.integers(3, size=30)] = np.nan
    rows[[1, 101], 0], rows[[2, 3], 1] = 500, 21
    known, unit = rows[:80], np.nanstd(rows[:80], axis=0)
    filled = imputer.fit(known / unit).transform(rows / unit) * unit
    low, high = np.quantile(filled[:80], [0.25, 0.75], axis=0)
    clipped = filled.clip(low - 3 * (high - low), high + 3 * (high - low))
    found = Cleaning(known, FitOptions(impute=impute, scale=scale))(rows)
    np.testing.assert_allclose(found, scaler().fit(clipped[:80]).transform(clipped), atol=1e-4)


def test_the_search_keeps_animals_whole_and_picks_the_better_setting():
    rows, seen = blobs(80, 3), []

    def fit(own, options, upside_down):
        seen.append(np.bincount(own.groups))
        return logistic(Rows(own.features, own.labels ^ upside_down, own.groups, True), options, 1)

    cleaning = Cleaning(rows.features, FitOptions())
    fitted = fit_head(Head(fit, {"upside_down": (1, 0)}), rows, FitOptions(thorough=True), cleaning)
    assert len(seen) == 2 * 10 + 1
    assert set(np.concatenate(seen)) == {0, 2}
    assert ((fitted.predict(cleaning(rows.features)) >= 0.5) == rows.labels).mean() > 0.9
