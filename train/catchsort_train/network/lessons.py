"""The views that a network learns from. Each follows from the seed and its number alone."""

import math
from collections.abc import Sequence
from typing import cast

import numpy as np
import torch
from torch import Tensor

from catchsort.core.system.threads import map_in_threads
from catchsort.core.types import Floats, View
from catchsort.model.spec import CLUMP, GUARDS, OUTLIER
from catchsort.model.views.inputs import prepare
from catchsort_export.augment import varied_row
from catchsort_export.progress import report
from catchsort_train.data.prepared import LOOKS, Prepared
from catchsort_train.network.classifier import Classifier
from catchsort_train.network.composed import outlier, stacked
from catchsort_train.network.processes import Processes
from catchsort_train.options import FitOptions

COMPOSED_SHARES = {CLUMP: 1 / 4, OUTLIER: 1 / 8}
"""Composed views for each photo in a batch."""
LEAST_CUT_OUT = 8
CHUNK = 8


class Lessons:
    """The photos come first, each in any number of looks of which the first is the photo as it is.

    The composed views follow, in one look each.
    """

    def __init__(self, data: Prepared, options: FitOptions, looks: int, *, guarded: bool) -> None:
        self._views, self._spec, self._options = cast(Sequence[View], data.cases.items), data.input, options
        self.photos, self.looks = len(self._views), max(LOOKS, looks)
        cut_out = np.flatnonzero(
            [view.mask is not None and bool(view.mask.max() > 127) for view in self._views]
        )
        self.guards = GUARDS if guarded and len(cut_out) >= max(LEAST_CUT_OUT, self.photos / 2) else ()
        counts = [math.ceil(COMPOSED_SHARES[guard] * self.photos * looks) for guard in self.guards]
        self.kinds = np.repeat(["", *self.guards], [self.photos, *counts])
        """For each view, the guard that should catch it, or ""."""
        self.sources = np.tile(np.arange(len(self.kinds))[:, None], 2)
        """The two photos that each view is made from, so that none of a held-back animal is learnt."""
        if self.guards:
            self.sources[self.photos :] = np.random.default_rng(options.seed).choice(
                cut_out, (sum(counts), 2)
            )
            self.sources[self.kinds == OUTLIER, 1] = self.sources[self.kinds == OUTLIER, 0]
        self._kept: Tensor | None = None

    def keep(self, network: Classifier, processes: Processes) -> bool:
        """Runs the frozen layers on every look, once for all the fits to come. True if that was now."""
        if self._kept is not None or not network.front_groups:
            return False
        views = np.concatenate(
            [np.tile(np.arange(self.photos), self.looks), np.arange(self.photos, len(self.kinds))]
        )
        looks = np.minimum(np.arange(len(views)) // self.photos, self.looks)
        network.eval().to(processes.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        rows = map_in_threads(
            self._row, list(zip(views.tolist(), looks.tolist(), strict=True)), "Preparing views"
        )
        for start in range(0, len(views), CHUNK):
            pixels = torch.from_numpy(np.stack([next(rows) for _ in views[start : start + CHUNK]]))
            with torch.no_grad(), processes.mixed_precision():
                features = network.front(pixels.to(processes.device))
            if start == 0:
                kept = torch.empty(
                    (len(views), *features.shape[1:]), dtype=torch.float16, memory_format=torch.channels_last
                )
            kept[start : start + CHUNK] = features
            if start % (64 * CHUNK) == 0:
                report("Preparing the photos", start / len(views))
        self._kept = kept
        return True

    def inputs(self, views: Floats, looks: Floats | int) -> Tensor:
        """What the network takes for these views: kept features if there are any, and otherwise pixels."""
        looks = np.broadcast_to(looks, views.shape)
        if self._kept is None:
            pairs = list(zip(views.tolist(), looks.tolist(), strict=True))
            return torch.from_numpy(np.stack(list(map_in_threads(self._row, pairs))))
        rounds = np.where(views < self.photos, looks % self.looks, self.looks - 1)
        return self._kept[torch.from_numpy(rounds * self.photos + views)]

    def _row(self, which: tuple[int, int]) -> Floats:
        number, look = which
        first, second = (self._views[source] for source in self.sources[number])
        if number < self.photos and look == 0:
            return prepare(first, self._spec)
        rng = np.random.default_rng([self._options.seed, number, look])
        if self.kinds[number]:
            first = stacked(first, second, rng) if self.kinds[number] == CLUMP else outlier(first, rng)
        return varied_row(first, self._spec, rng)
