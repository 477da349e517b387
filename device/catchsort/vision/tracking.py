"""Matches the blobs of one look with those of the last."""

from dataclasses import dataclass

import numpy as np

from catchsort.vision.blobs import Blobs

_MOST_STEP = 0.42
"""Between looks, as a share of the view's length."""


@dataclass(frozen=True)
class Ride:
    step: float
    unanimous: bool
    """Several blobs made this same step, so none of them is crawling."""


class Pairs:
    """Every way to pair an old blob (rows) with a new one (columns)."""

    def __init__(self, old: Blobs, new: Blobs) -> None:
        self._old, self._new = old, new
        along = new.shape[1]
        entering = (old.left == 0)[:, None] | (new.left == 0)
        leaving = (old.right == along)[:, None] | (new.right == along)
        self._whole = ~(entering | leaving)
        # Where the edge of the view cuts a blob, only its other end shows how it moved.
        ends = np.where(entering, new.right - old.right[:, None], new.left - old.left[:, None])
        self._dx = np.where(self._whole, new.x - old.x[:, None], ends)
        self._dy = new.y - old.y[:, None]
        self._size = np.sqrt(new.area)
        growth = np.abs(np.log(new.area / old.area[:, None]))
        self._unlike = np.abs(self._dy) / (1.5 + 0.2 * self._size) + growth * np.where(self._whole, 4, 1.5)
        self._unlike[entering & leaving] = np.inf

    def common_step(self, expected: float) -> float:
        """The step along the belt that explains the most blobs, leaning towards the expected one."""
        along = self._new.shape[1]
        moving = self._old.riding[:, None] | (np.abs(self._dx) > 0.7)
        rows, columns = np.nonzero((self._unlike < 1.2) & moving & (np.abs(self._dx) < _MOST_STEP * along))
        if not len(rows):
            return expected
        steps = self._dx[rows, columns]
        weights = (
            self._size[columns] * (1.3 - self._unlike[rows, columns]) * (0.3 + self._whole[rows, columns])
        )
        trials = steps[:: len(steps) // 100 + 1]
        support = (np.abs(trials[:, None] - steps) < 1.5) @ weights
        return float(trials[np.argmax(support / (1 + np.abs(trials - expected) / (0.04 * along)))])

    def link(self, step: float) -> Ride | None:
        """Gives the new blobs their history, and tells how those that ride on the belt moved."""
        old, new = self._old, self._new
        reach = 2 + 0.3 * self._size
        off = np.minimum(np.abs(self._dx - step), np.abs(self._dx - old.step.real[:, None]) + 0.5) / reach
        cost = off + self._unlike
        columns = np.arange(len(new))
        parents = cost.argmin(axis=0)
        new.steady = (cost[parents, columns] < 1.5) & (cost.argmin(axis=1)[parents] == columns)
        whole = self._whole[parents, columns]
        own = self._dx[parents, columns] + 1j * self._dy[parents, columns] * whole
        new.step = np.where(new.steady, own, step)
        new.successors = np.full(len(old), -1)
        new.successors[parents[new.steady]] = columns[new.steady]
        new.own_travel = (old.own_travel[parents] + new.step) * new.steady
        new.slip = (old.slip[parents] + abs(step)) * (
            new.steady & whole & (np.abs(own.real) < 0.3 * abs(step))
        )

        wide = np.minimum(old.right[:, None] + step, new.right) - np.maximum(
            old.left[:, None] + step, new.left
        )
        high = np.minimum(old.bottom[:, None], new.bottom) - np.maximum(old.top[:, None], new.top)
        shared = np.maximum(wide, 0) * np.maximum(high, 0)
        sources = np.where(new.steady, parents, shared.argmax(axis=0))
        known = new.steady | (shared[sources, columns] > 0)
        new.travel = (old.travel[sources] + new.step.real) * known
        new.looks = old.looks[sources] * known + 1

        riders = new.steady & new.riding & whole & (np.abs(own.real - step) < reach)
        if not riders.any():
            return None
        weights = self._size[riders] / (0.05 + self._unlike[parents, columns][riders]) ** 2
        mean = float(own.real[riders] @ weights / weights.sum())
        agreeing = int(np.count_nonzero(np.abs(own.real[riders] - mean) < 0.4))
        return Ride(mean, agreeing >= max(2, 0.7 * len(weights)))
