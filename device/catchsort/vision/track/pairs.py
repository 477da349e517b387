"""Every way to pair things in one look with things in the next."""

from collections.abc import Sequence
from typing import Any, Protocol

import lap
import numpy as np

from catchsort.core.types import Floats
from catchsort.vision.viewport import Edges


class Shape(Protocol):
    centre: complex
    area: float
    edges: Edges


class Pairs:
    """Arrays with a row for each old shape and a column for each new one."""

    def __init__(self, old: Sequence[Shape], new: Sequence[Shape], along: int) -> None:
        was, now = _table(old)[:, :, None], _table(new)[:, None]
        change = now - was
        was_cut, now_cut = (was[3] <= 0) | (was[5] >= along), (now[3] <= 0) | (now[5] >= along)
        entering, leaving = np.minimum(was[3], now[3]) <= 0, np.maximum(was[5], now[5]) >= along
        self.whole = ~(was_cut | now_cut)
        # Where an end of the view cuts a shape, only its other end shows how it moved.
        self.dx = np.where(entering == leaving, change[0], np.where(entering, change[5], change[3]))
        self.dy = change[1]
        self.growth = np.where(np.where(change[2] > 0, was_cut, now_cut), 0, change[2])
        """The logarithm of the new area over the old; zero where a cut explains it."""
        self.size = np.exp(np.maximum(was[2], now[2]) / 2)
        """The square root of the larger area."""
        self._change = change

    @property
    def rigid(self) -> Floats:
        """Where both could be one thing that has only been carried along."""
        _, dy, growth, left, top, right, bottom = self._change
        slack = 1 + 0.03 * self.size
        alike = np.maximum(np.maximum(np.abs(top), np.abs(bottom)), np.abs(right - left) - 1) <= slack
        return np.asarray(self.whole & alike & (np.abs(dy) < 0.6 * slack) & (np.abs(growth) < 0.15))


def assign(cost: Floats, limit: float) -> list[int]:
    """For each row, its column in the pairing of least total cost; -1 where none costs under the limit."""
    if not cost.size:
        return [-1] * len(cost)
    columns: Any = lap.lapjv(np.minimum(cost, 2 * limit), extend_cost=True, cost_limit=limit)[1]
    return list(columns.tolist())


def _table(shapes: Sequence[Shape]) -> Floats:
    table = np.array([(one.centre.real, one.centre.imag, one.area, *one.edges) for one in shapes]).reshape(
        -1, 7
    )
    table[:, 2] = np.log(table[:, 2])
    return table.T
