"""What every head offers: it learns one task from rows of features, and writes itself into a graph."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from catchsort.core.types import Floats
from catchsort_export.graph import Graph
from catchsort_train.options import FitOptions

WIDE = 1000
"""With more features than this, a head takes the settings that suit an autoencoder's or a network's."""


@dataclass(frozen=True)
class Rows:
    """Labelled rows of features."""

    features: Floats
    labels: Floats
    groups: Floats
    """Rows with one number are of one animal, and stay together in any inner split."""
    balance: bool

    def subset(self, chosen: Floats) -> "Rows":
        return Rows(self.features[chosen], self.labels[chosen], self.groups[chosen], self.balance)

    @property
    def weights(self) -> Floats:
        if not self.balance:
            return np.ones(len(self.labels))
        weights: Floats = len(self.labels) / 2 / np.bincount(self.labels)[self.labels]
        return weights

    @property
    def wide(self) -> bool:
        return bool(self.features.shape[1] > WIDE)


class Fitted(Protocol):
    def predict(self, features: Floats) -> Floats:
        """The probability of the second label."""
        ...

    def write(self, graph: Graph, features: str) -> str:
        """The same in ONNX, as one column."""
        ...


@dataclass(frozen=True)
class Head:
    fit: Callable[..., Fitted]
    """Takes `Rows`, `FitOptions` and one point of the grid as keywords."""
    grid: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    """The settings to search. The first of each is the default, and wins a tie."""
    by_distance: bool = False
    """It sees only inner products and keeps training rows, so it can search on wide rows but takes fewer."""
    slow: bool = False
    """Its search costs far more than it gains, so only a thorough fit makes one."""

    def fit_default(self, rows: Rows, options: FitOptions) -> Fitted:
        return self.fit(rows, options, **{name: values[0] for name, values in self.grid.items()})
