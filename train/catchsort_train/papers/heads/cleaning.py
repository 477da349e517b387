"""Imputing, clipping and scaling. They exist only as ONNX, so training and the station cannot differ."""

from collections.abc import Callable
from typing import Any

import numpy as np

from catchsort.core.types import Floats
from catchsort.model.spec import INPUT
from catchsort_export.graph import Graph, run_graph
from catchsort_train.options import FitOptions
from catchsort_train.papers.heads.base import WIDE

FENCE = 3
"""Interquartile ranges beyond the quartiles, past which a value is clipped."""
NEIGHBOURS = 5
MOST_DONORS = 2000
FAR = 1e9


class Cleaning:
    """Learnt from training rows alone. Wide rows come from a network, so they are only scaled."""

    def __init__(self, rows: Floats, options: FitOptions) -> None:
        self._impute, self._wide = options.impute or "median", rows.shape[1] > WIDE
        self._centre, self._spread = np.zeros(rows.shape[1]), np.ones(rows.shape[1])
        if not self._wide:
            self._learn_filling(np.where(np.isnan(rows).all(axis=0), 0, rows))
            self._low, self._high = np.full((2, rows.shape[1]), [[-np.inf], [np.inf]])
            rows = self(rows)
            self._low, self._high = _fences(rows)
            rows = rows.clip(self._low, self._high)
        if options.scale == "minmax":
            self._centre, spread = rows.min(axis=0), np.ptp(rows, axis=0)
        else:
            self._centre, spread = rows.mean(axis=0), rows.std(axis=0)
        # A feature that is almost always zero would otherwise swamp the rest whenever it is not.
        spread = np.maximum(spread, spread.mean()) if self._wide else spread
        self._spread = np.where(spread > 1e-6 * np.abs(self._centre), spread, 1)

    def __call__(self, rows: Floats) -> Floats:
        graph = Graph.empty(rows.shape[1])
        return run_graph(graph.finish({"clean": self.write(graph, INPUT)}), rows.astype(np.float32), "clean")

    def write(self, graph: Graph, rows: str) -> str:
        if not self._wide:
            fill = self._write_neighbours(graph, rows) if self._impute == "knn" else self._fill
            rows = graph.op("Where", graph.op("IsNaN", rows), fill, rows)
            rows = graph.op("Min", graph.op("Max", rows, self._low), self._high)
        return graph.op("Mul", graph.op("Sub", rows, self._centre), 1 / self._spread)

    def write_novelty(self, graph: Graph, rows: str, cleaned: str) -> str:
        """For wide rows, the mean square of the scaled features.

        For narrow rows, 1 if most values are missing or well outside those seen, as when the units differ.
        """
        if self._wide:
            return graph.op("Div", graph.op("ReduceSumSquare", cleaned, [1]), float(len(self._centre)))
        least, most = self._seen
        seen = graph.op("And", graph.op("GreaterOrEqual", rows, least), graph.op("LessOrEqual", rows, most))
        share = graph.op("ReduceMean", graph.op("Where", seen, 1.0, 0.0), [1])
        return graph.op("Where", graph.op("Less", share, self._least_seen), 1.0, 0.0)

    def _learn_filling(self, rows: Floats) -> None:
        least, most = np.nanmin(rows, axis=0), np.nanmax(rows, axis=0)
        self._seen = least - 0.2 * (most - least), most + 0.2 * (most - least)
        self._least_seen = 0.5 * float(np.median(np.isfinite(rows).mean(axis=1)))
        self._unit = np.where(most > least, np.nanstd(rows, axis=0), 1)
        self._donors = rows[:: -(-len(rows) // MOST_DONORS)]
        self._fill: Floats = np.zeros(rows.shape[1])
        if self._impute != "zero":
            usual = USUAL[self._impute]
            self._fill = np.array([usual(column[~np.isnan(column)]) for column in rows.T])

    def _write_neighbours(self, graph: Graph, rows: str) -> str:
        """For each value, its mean in the nearest rows that have it; nearest by the values that both have."""
        donors = self._donors.T
        gaps = graph.op("Div", graph.op("Sub", graph.op("Unsqueeze", rows, [2]), donors), self._unit[:, None])
        unknown = graph.op("IsNaN", gaps)
        squares = graph.op("ReduceSumSquare", graph.op("Where", unknown, 0.0, gaps), [1])
        shared = graph.op("ReduceSum", graph.op("Where", unknown, 0.0, 1.0), [1])
        distance = graph.op("Where", graph.op("Equal", shared, 0.0), FAR, graph.op("Div", squares, shared))
        distance = graph.op("Add", distance, FAR * np.isnan(donors))
        nearest = graph.op("TopK", distance, [min(NEIGHBOURS, donors.shape[1])], largest=0, output=1)
        values = np.where(np.isnan(donors), self._fill[:, None], donors).ravel()
        starts = np.arange(0, donors.size, donors.shape[1])[:, None]
        return graph.op(
            "ReduceMean", graph.op("Gather", values, graph.op("Add", nearest, starts)), [2], keepdims=0
        )


def _mode(values: Floats) -> float:
    distinct, counts = np.unique(values, return_counts=True)
    return float(distinct[counts.argmax()])


USUAL: dict[str, Callable[[Floats], Any]] = {
    "mean": np.mean,
    "knn": np.mean,
    "median": np.median,
    "mode": _mode,
}
"""What fills a gap. The neighbours fall back on it where none has the value."""


def _fences(rows: Floats) -> tuple[Floats, Floats]:
    """A column whose quartiles coincide is clipped to its range, or the fences would erase it."""
    low, high = np.quantile(rows, [0.25, 0.75], axis=0)
    return (
        np.where(high > low, low - FENCE * (high - low), rows.min(axis=0)),
        np.where(high > low, high + FENCE * (high - low), rows.max(axis=0)),
    )
