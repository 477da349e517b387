"""Training batches. Each follows from the seed and its step alone, so a resumed run sees the same ones."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from catchsort.core.types import Floats, Task
from catchsort.model.inputs import prepare
from catchsort.model.spec import InputSpec
from catchsort_export.augment import varied_row
from catchsort_train.examples import Example
from catchsort_train.fitting import FitOptions
from catchsort_train.network.team import Team

SMOOTHING = 0.02
"""Labels err, and a network that is never asked for certainty keeps its doubts readable."""


class Batches(Dataset[tuple[Tensor, Tensor, Tensor]]):
    """For each step, this process's pixels, with a target and a weight for each task."""

    def __init__(
        self,
        examples: Sequence[Example],
        tasks: Sequence[Task],
        spec: InputSpec,
        options: FitOptions,
        size: int,
        team: Team,
    ) -> None:
        self._examples, self._spec, self._options, self._team = examples, spec, options, team
        self._size = max(min(size, len(examples)), 2 * team.size)
        self.per_epoch = max(1, round(len(examples) / self._size))
        targets, weights = zip(*(_targets(examples, task, options.balance) for task in tasks), strict=True)
        self._targets = torch.tensor(np.stack(targets, axis=1), dtype=torch.float32)
        self._weights = torch.tensor(np.stack(weights, axis=1), dtype=torch.float32)

    def __getitem__(self, step: int) -> tuple[Tensor, Tensor, Tensor]:
        epoch, place = divmod(step, self.per_epoch)
        order = np.random.default_rng([self._options.seed, epoch]).permutation(len(self._examples))
        batch = order.take(range(place * self._size, (place + 1) * self._size), mode="wrap")
        own = batch[self._team.rank :: self._team.size]
        rng = np.random.default_rng([self._options.seed, step, self._team.rank])
        views = (self._examples[index].view for index in own)
        rows = [
            varied_row(view, self._spec, rng) if self._options.augment else prepare(view, self._spec)
            for view in views
        ]
        return torch.from_numpy(np.stack(rows)), self._targets[own], self._weights[own]


def _targets(examples: Sequence[Example], task: Task, balance: bool) -> tuple[Floats, Floats]:
    labels = np.array([example.label(task) for example in examples])
    known = labels >= 0
    targets = np.where(known, SMOOTHING + labels * (1 - 2 * SMOOTHING), 0.5)
    weights = known.astype(float)
    if balance:
        weights[known] = (known.sum() / 2 / np.bincount(labels[known]))[labels[known]]
    if task == "sex":
        weights[[example.hides_sex for example in examples]] = 1
    return targets, weights / weights.mean()
