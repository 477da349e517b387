"""Training batches. Each follows from the seed and its step alone, so a resumed run sees the same ones."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn

from catchsort.core.types import LABELS, Floats
from catchsort.model.scores.scoring import NO_LABEL
from catchsort.model.spec import CLUMP, OUTLIER, output_name
from catchsort_train.data.prepared import Prepared
from catchsort_train.network.lessons import COMPOSED_SHARES, Lessons
from catchsort_train.network.processes import Processes
from catchsort_train.options import FitOptions

SMOOTHING = 0.04
"""Labels err, and a network that is never asked for certainty keeps its doubts readable."""

Targets = dict[str, tuple[Tensor, Tensor]]
"""For each head, each view's wanted probabilities (views x classes) and its weight."""


class Batches:
    """The chosen photos, and the views that are composed of them alone."""

    def __init__(
        self,
        lessons: Lessons,
        targets: Targets,
        chosen: Floats,
        options: FitOptions,
        size: int,
        processes: Processes,
    ) -> None:
        self._lessons, self._targets, self._options, self._processes = lessons, targets, options, processes
        size = max(min(size, len(chosen)), 2 * processes.size)
        self.per_epoch = max(1, round(len(chosen) / size))
        allowed = np.isin(lessons.sources, chosen).all(axis=1)
        self._pools = [(chosen, size)] + [
            (pool, max(1, round(COMPOSED_SHARES[guard] * size)))
            for guard in lessons.guards
            if len(pool := np.flatnonzero(allowed & (lessons.kinds == guard)))
        ]

    def __getitem__(self, step: int) -> tuple[Tensor, Targets]:
        """This process's share of a step."""
        epoch, place = divmod(step, self.per_epoch)
        rng = np.random.default_rng([self._options.seed, epoch])
        parts = [
            rng.permutation(pool).take(range(place * size, (place + 1) * size), mode="wrap")
            for pool, size in self._pools
        ]
        views = np.concatenate(parts)[self._processes.rank :: self._processes.size]
        # Each photo starts at another look, or one epoch would hold all the unvaried ones.
        looks = (epoch + views % self._lessons.looks) * self._options.augment
        targets = {head: (wanted[views], weights[views]) for head, (wanted, weights) in self._targets.items()}
        return self._lessons.inputs(views, looks), targets


def head_widths(data: Prepared, lessons: Lessons, *, aided: bool) -> dict[str, int]:
    tasks = data.tasks | (data.aids if aided else {})
    widths = {output_name(task): 1 if task in LABELS else len(classes) for task, classes in tasks.items()}
    return widths | dict.fromkeys(lessons.guards, 1)


def targets_for(data: Prepared, lessons: Lessons, chosen: Floats, *, balance: bool) -> Targets:
    """For all the views, and for every head that a network may have."""
    targets, composed = {}, len(lessons.kinds) - lessons.photos
    for task, classes in (data.tasks | data.aids).items():
        labels = np.pad(data.cases.labels[task], (0, composed), constant_values=NO_LABEL)
        counts = np.bincount(labels[chosen] + 1, minlength=len(classes) + 1)[1:]
        shares = counts.sum() / len(classes) / counts.clip(min=1) if balance else np.ones(len(classes))
        weights = np.where(labels == NO_LABEL, 0, shares[labels])
        if task == "sex":  # from a view that hides the sex, the network learns not to guess
            weights[: lessons.photos][
                ["sex" in sample.labels for sample in data.samples] & (labels[: lessons.photos] < 0)
            ] = 1
        targets[output_name(task)] = (
            _smoothed(labels, len(classes)),
            _tensor(weights / max(weights[chosen].mean(), 1e-6)),
        )
    for guard in lessons.guards:
        weights = np.where(lessons.kinds == guard, 0.5 / COMPOSED_SHARES[guard], 0.5)
        if guard == OUTLIER:  # two animals are not one, but need not count as foreign
            weights[lessons.kinds == CLUMP] = 0
        targets[guard] = _smoothed((lessons.kinds == guard).astype(int), 2), _tensor(weights)
    return targets


def excess_loss(odds: Tensor, columns: Mapping[str, slice], targets: Targets) -> Tensor:
    """Cross-entropy less what soft targets cost even a perfect network, so a stopping rule can be met."""
    losses = []
    for head, own in columns.items():
        wanted, weights = (tensor.to(odds.device) for tensor in targets[head])
        given = nn.functional.pad(odds[:, own], (wanted.shape[1] - odds[:, own].shape[1], 0)).log_softmax(1)
        losses.append((weights * nn.functional.kl_div(given, wanted, reduction="none").sum(1)).mean())
    return torch.stack(losses).mean()


def _smoothed(labels: Floats, classes: int) -> Tensor:
    sure = np.eye(classes)[labels] * (1 - SMOOTHING) + SMOOTHING / classes
    return _tensor(np.where(labels[:, None] == NO_LABEL, 1 / classes, sure))


def _tensor(values: Floats) -> Tensor:
    return torch.tensor(values, dtype=torch.float32)
