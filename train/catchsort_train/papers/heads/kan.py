"""A Kolmogorov-Arnold network: every weight is a learnt curve, a SiLU plus a cubic B-spline."""

import math
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from catchsort.core.types import Floats
from catchsort_export.graph import Graph
from catchsort_train.options import FitOptions
from catchsort_train.papers.heads.base import Rows

HIDDEN = (256, 128, 64, 32)
WIDE_HIDDEN = (16, 16)
"""256 curves on each of 12,800 features would be 23 million weights, for a few hundred photos."""
INTERVALS = 3
REACH = 3.0
"""The splines' grid spans this far either side of zero. Beyond it they fade out and the SiLU carries on."""
STEP = 2 * REACH / INTERVALS
CENTRES = np.arange(-1, INTERVALS + 2) * STEP - REACH
BATCH, EPOCHS, LEAST_STEPS = 64, 8, 80
FULL_RATE_INPUTS = 256
NOISE, WIDE_NOISE = 0.1, 0.5


def b_splines(values: Tensor) -> Tensor:
    """The cubic B-splines on the uniform grid: rows x splines x features."""
    distance = (values[:, None, :] - values.new_tensor(CENTRES)[:, None]).abs() / STEP
    return ((2 - distance).relu() ** 3 - 4 * (1 - distance).relu() ** 3) / 6


def write_b_splines(graph: Graph, values: str) -> tuple[str, float]:
    """The same, but for the factor returned. HardSigmoid scales, shifts and clips in one pass."""
    distance = graph.op("Abs", graph.op("Sub", graph.op("Unsqueeze", values, [1]), CENTRES[:, None]))
    inner = 0.5 ** (1 / 3)
    cubes = (
        graph.op("Pow", graph.op("HardSigmoid", distance, alpha=-height / reach, beta=height), 3.0)
        for height, reach in ((1.0, 2 * STEP), (inner, STEP))
    )
    return graph.op("Sub", *cubes), 4 / 3


class Layer(nn.Module):
    """It starts out linear: units come in opposite pairs, and silu(x) - silu(-x) = x."""

    def __init__(self, inputs: int, outputs: int, *, paired: bool) -> None:
        super().__init__()
        self.base = nn.Linear(inputs, outputs)
        self.splines = nn.Linear(len(CENTRES) * inputs, outputs, bias=False)
        half = nn.init.orthogonal_(torch.empty(outputs // 2, inputs // 2 if paired else inputs))
        half = torch.cat([half, -half], dim=1) if paired else half
        self.base.weight.data = torch.cat([half, -half]) if outputs > 1 else torch.zeros(1, inputs)
        nn.init.zeros_(self.base.bias)
        nn.init.zeros_(self.splines.weight)

    def forward(self, values: Tensor) -> Tensor:
        result: Tensor = self.base(nn.functional.silu(values)) + self.splines(b_splines(values).flatten(1))
        return result

    def write(self, graph: Graph, values: str) -> str:
        base, bias, splines = (
            part.detach().numpy() for part in (self.base.weight, self.base.bias, self.splines.weight)
        )
        bases, factor = write_b_splines(graph, values)
        smooth = graph.op("MatMul", graph.op("Mul", values, graph.op("Sigmoid", values)), base.T)
        curved = graph.op("MatMul", graph.op("Flatten", bases), factor * splines.T)
        return graph.op("Add", graph.op("Add", smooth, bias), curved)


class Kan:
    """Trained with Adam. Noise on the features keeps the curves from fitting single animals."""

    def __init__(self, rows: Rows, options: FitOptions, rate: float) -> None:
        torch.manual_seed(options.seed)
        widths = (
            rows.features.shape[1] * (1 if rows.wide else 2),
            *(WIDE_HIDDEN if rows.wide else HIDDEN),
            1,
        )
        self._layers = [
            Layer(*pair, paired=depth > 0 or not rows.wide) for depth, pair in enumerate(pairwise(widths))
        ]
        self._network = nn.Sequential(*self._layers)
        self._whitening = None if rows.wide else _whitening(rows.features)
        self._train(rows, rate, options.epochs)

    @torch.no_grad()
    def predict(self, features: Floats) -> Floats:
        batches = torch.split(self._inputs(features), 256)
        return np.asarray(torch.cat([self._network(batch)[:, 0] for batch in batches]).sigmoid())

    def write(self, graph: Graph, features: str) -> str:
        if self._whitening:
            features = graph.op("MatMul", graph.op("Sub", features, self._whitening[0]), self._whitening[1])
        for layer in self._layers:
            features = layer.write(graph, features)
        return graph.op("Sigmoid", features)

    def _inputs(self, features: Floats) -> Tensor:
        if self._whitening:
            features = (features - self._whitening[0]) @ self._whitening[1]
        return torch.tensor(features, dtype=torch.float32)

    def _train(self, rows: Rows, rate: float, epochs: int | None) -> None:
        inputs = self._inputs(rows.features)
        labels, weights = (torch.tensor(array, dtype=torch.float32) for array in (rows.labels, rows.weights))
        size = min(BATCH, len(labels))
        steps = (
            math.ceil(epochs * len(labels) / size)
            if epochs
            else max(LEAST_STEPS, EPOCHS * len(labels) // size)
        )
        noise, rate = (WIDE_NOISE, 10 * rate) if rows.wide else (NOISE, rate)
        # Adam moves every weight alike, so a wide layer's sum would move too far at the common rate.
        groups = [
            {
                "params": part.parameters(),
                "lr": share * rate * min(1, FULL_RATE_INPUTS / layer.base.in_features),
            }
            for layer in self._layers
            for part, share in ((layer.base, 1), (layer.splines, 0.1))
        ]
        optimizer = torch.optim.Adam(groups, fused=True)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
        order = torch.cat([torch.randperm(len(labels)) for _ in range(1 + steps * size // len(labels))])
        for chosen in torch.split(order[: steps * size], size):
            odds = self._network(inputs[chosen] + noise * torch.randn(size, inputs.shape[1]))[:, 0]
            loss = nn.functional.binary_cross_entropy_with_logits(odds, labels[chosen], weights[chosen])
            optimizer.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            optimizer.step()
            schedule.step()


def _whitening(features: Floats) -> tuple[Floats, Floats]:
    """Body measurements all follow size. Whitening them gives their proportions as much weight.

    Each result comes with its opposite, as the first layer expects.
    """
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(features.T)))
    matrix = axes / np.sqrt(variances + 0.005 * variances.mean() + 1e-9) @ axes.T
    return features.mean(axis=0), np.hstack([matrix, -matrix])
