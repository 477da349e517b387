"""scikit-learn's classifiers as heads.

skl2onnx converts most. The SVM and the neighbours are written as matrix products instead, which run many
times faster on wide rows and can be quantized.
"""

import warnings
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import NearestNeighbors
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from catchsort.core.types import Floats
from catchsort_export.graph import Graph
from catchsort_export.stamp import OPSET
from catchsort_train.options import FitOptions
from catchsort_train.papers.heads.base import Rows

KERNELS = {"linear": "linear", "polynomial": "poly", "gaussian": "rbf", "sigmoid": "sigmoid"}
MARGIN_ODDS = 2.0
"""The log odds at the SVM's margin. Export's calibration corrects the scale."""


class Converted:
    """Any estimator that skl2onnx knows."""

    def __init__(self, estimator: Any, rows: Rows) -> None:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            self._estimator = estimator.fit(rows.features, rows.labels, sample_weight=rows.weights)

    def predict(self, features: Floats) -> Floats:
        return np.asarray(self._estimator.predict_proba(features)[:, 1])

    def write(self, graph: Graph, features: str) -> str:
        from skl2onnx import to_onnx

        example = np.zeros((1, self._estimator.n_features_in_), np.float32)
        opsets = {"": OPSET, "ai.onnx.ml": 3}
        model = to_onnx(self._estimator, example, options={"zipmap": False}, target_opset=opsets)
        return graph.op("Gather", graph.include(model, features)["probabilities"], [1], axis=1)


def forest(rows: Rows, options: FitOptions, depth: int, trees: int = 100) -> Converted:
    return Converted(RandomForestClassifier(trees, max_depth=depth, random_state=options.seed), rows)


def tree(rows: Rows, options: FitOptions, depth: int) -> Converted:
    leaf = min(5, np.bincount(rows.labels).min())
    return Converted(
        DecisionTreeClassifier(max_depth=depth, min_samples_leaf=leaf, random_state=options.seed), rows
    )


def logistic(rows: Rows, options: FitOptions, cost: float) -> Converted:
    return Converted(LogisticRegression(C=cost, max_iter=500), rows)


def bayes(rows: Rows, options: FitOptions) -> Converted:
    # Many of an autoencoder's features are always zero in one class, and any one of them would decide alone.
    return Converted(GaussianNB(var_smoothing=1e-2 if rows.wide else 1e-6), rows)


def perceptron(rows: Rows, options: FitOptions, layers: tuple[int, ...]) -> Converted:
    rate, epochs = (2e-4, 30) if rows.wide else (5e-3, 200)
    network = MLPClassifier(
        layers,
        alpha=0.1,
        learning_rate_init=rate,
        max_iter=options.epochs or epochs,
        tol=1e-3,
        random_state=options.seed,
    )
    return Converted(network, rows)


class SupportVectors:
    def __init__(self, rows: Rows, options: FitOptions, cost: float, kernel: str) -> None:
        self._kernel = KERNELS[options.kernel or kernel]
        # Unlike scikit-learn's own rule, this one gives the same width after any rotation of the features.
        self._gamma = 1 / max(float(rows.features.var(axis=0).sum()), 1e-9)
        self._offset = 1.0 if self._kernel == "poly" else 0.0
        cost *= self._gamma * 10 if self._kernel == "linear" else 1
        self._machine = SVC(C=cost, kernel=self._kernel, gamma=self._gamma, coef0=self._offset)
        self._machine.fit(rows.features, rows.labels, sample_weight=rows.weights)

    def predict(self, features: Floats) -> Floats:
        return np.asarray(expit(MARGIN_ODDS * self._machine.decision_function(features)))

    def write(self, graph: Graph, features: str) -> str:
        vectors, weights = self._machine.support_vectors_, self._machine.dual_coef_.T
        if self._kernel == "linear":
            similarity, weights = features, vectors.T @ weights
        elif self._kernel == "rbf":
            own = graph.op("ReduceSumSquare", features, [1])
            similarity = graph.op("Sub", _nearness(graph, features, vectors), own)
            similarity = graph.op("Exp", graph.op("Mul", similarity, self._gamma))
        else:
            products = graph.op("Add", graph.op("MatMul", features, self._gamma * vectors.T), self._offset)
            similarity = (
                graph.op("Pow", products, 3.0) if self._kernel == "poly" else graph.op("Tanh", products)
            )
        odds = graph.op("MatMul", similarity, MARGIN_ODDS * weights)
        return graph.op("Sigmoid", graph.op("Add", odds, MARGIN_ODDS * self._machine.intercept_))


class Neighbours:
    """A weighted vote, with half a vote more for each class so that no answer is certain."""

    def __init__(self, rows: Rows, options: FitOptions, count: int) -> None:
        self._rows, self._count = rows, min(count, int(np.bincount(rows.labels).min()))
        self._index = NearestNeighbors(n_neighbors=self._count).fit(rows.features)

    def predict(self, features: Floats) -> Floats:
        nearest, weights = self._index.kneighbors(features, return_distance=False), self._rows.weights
        return np.asarray(
            ((weights * self._rows.labels)[nearest].sum(1) + 0.5) / (weights[nearest].sum(1) + 1)
        )

    def write(self, graph: Graph, features: str) -> str:
        nearest = graph.op("TopK", _nearness(graph, features, self._rows.features), [self._count], output=1)
        ayes, votes = (
            graph.op("ReduceSum", graph.op("Gather", weights, nearest), [1])
            for weights in (self._rows.weights * self._rows.labels, self._rows.weights)
        )
        return graph.op("Div", graph.op("Add", ayes, 0.5), graph.op("Add", votes, 1.0))


def _nearness(graph: Graph, features: str, stored: Floats) -> str:
    """A row's own squared length, less its squared distance to each stored row."""
    return graph.op("Sub", graph.op("MatMul", features, 2 * stored.T), np.square(stored).sum(axis=1))
