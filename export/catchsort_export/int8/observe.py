"""Runs calibration rows through a float graph and sums up what its tensors hold."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from catchsort.core.system.session import open_session
from catchsort.core.system.threads import usable_cores
from catchsort.core.types import Floats
from catchsort.model.spec import INPUT
from catchsort_export.graph import Graph, attribute
from catchsort_export.int8.layers import Layer, find_layers

BATCH = 4
PLACES = 48
"""Places sampled in each picture. Neighbours say much the same."""
WIDEST_COVARIANCE = 4608


def probe(graph: Graph, tensors: Sequence[str], rows: Floats) -> Iterator[dict[str, Floats]]:
    names = list(dict.fromkeys(tensors))
    session = open_session(graph.to_model(names).SerializeToString(), threads=usable_cores())
    for start in range(0, len(rows), BATCH):
        yield dict(zip(names, session.run(names, {INPUT: rows[start : start + BATCH]}), strict=True))


def channel_peaks(graph: Graph, axes: Mapping[str, int], rows: Floats) -> dict[str, Floats]:
    """For each tensor, the largest magnitude in each channel along the given axis."""
    peaks: dict[str, Floats] = {}
    for values in probe(graph, list(axes), rows) if axes else ():
        for name, value in values.items():
            others = tuple(axis for axis in range(value.ndim) if axis != axes[name] % value.ndim)
            peak = np.maximum(value.max(others), -value.min(others))
            peaks[name] = np.maximum(peaks.get(name, 0), peak)
    return peaks


@dataclass
class Inputs:
    """The mean and covariance of what a layer's weights multiply."""

    widest: int = WIDEST_COVARIANCE
    count: int = 0
    _sum: Floats = field(default_factory=lambda: np.zeros(1))
    _products: Floats | None = None
    _waiting: list[Floats] = field(default_factory=list)

    def add(self, samples: Floats) -> None:
        self.count += len(samples)
        self._sum = self._sum + samples.sum(axis=0)
        if samples.ndim == 2 and samples.shape[1] <= self.widest:
            self._waiting.append(samples)
            if sum(map(len, self._waiting)) >= samples.shape[1]:
                self._multiply_out()

    @property
    def mean(self) -> Floats:
        return self._sum / self.count

    def covariance(self) -> Floats | None:
        """None for a depthwise or a very wide layer."""
        self._multiply_out()
        return (
            None if self._products is None else self._products / self.count - np.outer(self.mean, self.mean)
        )

    def _multiply_out(self) -> None:
        if self._waiting:
            samples = np.concatenate(self._waiting)
            self._products = samples.T @ samples + (0 if self._products is None else self._products)
            self._waiting = []


@dataclass(frozen=True)
class Observed:
    ranges: dict[str, tuple[float, float]]
    inputs: dict[str, Inputs]
    """By layer."""


def observe(graph: Graph, tensors: Sequence[str], rows: Floats, *, rough: bool = False) -> Observed:
    """The range of each of `tensors`, and the inputs of every layer."""
    rng = np.random.default_rng(0)
    layers = find_layers(graph)
    inputs = {layer.name: Inputs(widest=0) if rough else Inputs() for layer in layers}
    ranges = dict.fromkeys(tensors, (0.0, 0.0))
    for values in probe(graph, [*tensors, *(layer.node.input[0] for layer in layers)], rows):
        for name, (low, high) in ranges.items():
            ranges[name] = min(low, float(values[name].min())), max(high, float(values[name].max()))
        for layer in layers:
            inputs[layer.name].add(_sample(layer, values[layer.node.input[0]], rng))
    return Observed(ranges, inputs)


def _sample(layer: Layer, value: Floats, rng: np.random.Generator) -> Floats:
    """Samples x inputs; for a depthwise layer, samples x channels x window."""
    if not layer.is_conv:
        flat = value.reshape(-1, value.shape[-1])
        return flat[rng.permutation(len(flat))[: PLACES * len(value)]]
    top, left, bottom, right = attribute(layer.node, "pads", [0] * 4)
    down, across = attribute(layer.node, "strides", [1, 1])
    padded = (
        np.pad(value, [(0, 0), (0, 0), (top, bottom), (left, right)])
        if top + bottom + left + right
        else value
    )
    windows = sliding_window_view(padded, layer.weight.shape[2:], axis=(2, 3))[:, :, ::down, ::across]
    shape = len(value), *windows.shape[2:4]
    picture, y, x = np.unravel_index(rng.permutation(np.prod(shape))[: PLACES * len(value)], shape)
    samples: Floats = windows[picture, :, y, x]
    return samples.reshape(*samples.shape[: 2 if layer.is_depthwise else 1], -1)
