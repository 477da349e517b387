"""Chooses what to quantize by measuring each choice: its speed and how many verdicts its noise would turn."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import onnx

from catchsort.core.types import LABELS, Floats, Task
from catchsort.model.runtime import Model
from catchsort.model.spec import Target, output_name
from catchsort_export.graph import Graph
from catchsort_export.int8.quantizer import Quantizer
from catchsort_export.int8.rewrite import Plan
from catchsort_export.verify import Trial, milliseconds

log = logging.getLogger(__name__)

MOST_RISK = 0.02
"""Estimated on few animals, so it only spares verifying the hopeless."""
BLOCK_ENDS = (0.02, 0.06, 0.12, 0.22, 0.4, 0.7, 1.0)
"""Layers go back to float in runs, since each switch of type costs time. The early ones matter most."""
ROWS_FOR_BLOCKS = 48


@dataclass(frozen=True)
class Candidate:
    graph: onnx.ModelProto
    plan: Plan
    layers: int
    """How many the graph has, quantized or not."""
    risk: float
    """The share of verdicts that its noise is expected to turn."""
    milliseconds: float


class Search:
    def __init__(
        self, quantizer: Quantizer, trial: Trial, target: Target, load: Callable[[onnx.ModelProto], Model]
    ) -> None:
        self._quantizer, self._trial, self._target, self._load = quantizer, trial, target, load

    def candidates(self) -> Iterator[Candidate]:
        """Choices that promise to agree with float, each more cautious than the last."""
        first = [self._measure(names) for names in self._families()]
        if self._target == "x86":  # this machine's clock says nothing of a board's
            first.sort(key=lambda candidate: candidate.milliseconds)
        yield from (candidate for candidate in first if candidate.risk <= MOST_RISK)
        names = set(first[0].plan.layers)
        for block in self._noisiest_blocks(names)[:-1]:
            names -= block
            if (candidate := self._measure(frozenset(names))).risk <= MOST_RISK:
                yield candidate

    def _families(self) -> list[frozenset[str]]:
        """Everything; and where products dominate, those with or without the inner full convolutions."""
        layers = self._quantizer.layers
        families = [layers]
        if 2 * sum(layer.weight.size for layer in layers if not layer.is_conv) > sum(
            layer.weight.size for layer in layers
        ):
            families += [
                [layer for layer in layers[1:] if not layer.is_depthwise],
                [layer for layer in layers if not layer.is_conv],
            ]
        return list(dict.fromkeys(frozenset(layer.name for layer in family) for family in families))

    def _noisiest_blocks(self, names: set[str]) -> list[frozenset[str]]:
        ordered = [layer.name for layer in self._quantizer.layers if layer.name in names]
        ends = sorted({0, *(int(np.ceil(share * len(ordered))) for share in BLOCK_ENDS)})
        blocks = [frozenset(ordered[start:end]) for start, end in pairwise(ends)]
        few = self._trial.first(ROWS_FOR_BLOCKS)

        def noise_per_layer(block: frozenset[str]) -> float:
            errors = few.errors(self._load(self._quantizer.quantize(self._plan(block))))
            return float(sum(error.var(axis=0).sum() for error in errors.values() if len(error))) / len(block)

        return sorted(blocks, key=noise_per_layer, reverse=True)

    def _plan(self, names: frozenset[str]) -> Plan:
        return Plan(names, tensorrt=self._target == "jetson")

    def _measure(self, names: frozenset[str]) -> Candidate:
        plan = self._plan(names)
        graph = self._quantizer.quantize(plan)
        model = self._load(graph)
        errors = {task: error for task, error in self._trial.errors(model).items() if len(error)}
        drift = {task: np.median(error, axis=0) for task, error in errors.items()}
        odds = self._trial.expected_odds(model)
        risk = max(self._trial.risk(task, errors[task] - drift[task], odds[task]) for task in errors)
        time = milliseconds([model], self._trial.rows)[0]
        total = len(self._quantizer.layers)
        log.debug(
            "%d of %d layers in INT8: %.2f ms, about %.1f%% of verdicts would turn",
            len(names),
            total,
            time,
            100 * risk,
        )
        return Candidate(_without_drift(graph, drift), plan, total, risk, time)


def _without_drift(model: onnx.ModelProto, drift: dict[Task, Floats]) -> onnx.ModelProto:
    """Rounding shifts all log odds a little alike. Weighing each class by e^-drift shifts them back."""
    graph = Graph(model)
    for task, shift in drift.items():
        name = output_name(task)
        graph.rename(name, raw := f"{name}/raw")
        if task in LABELS:
            factor = float(np.exp(shift[1] - shift[0]))
            share, total = raw, graph.op("Add", graph.op("Mul", raw, 1 - factor), factor)
        else:
            share = graph.op("Mul", raw, np.exp(-shift))
            total = graph.op("ReduceSum", share, [1])
        graph.op("Div", share, total, name=name)
    return graph.to_model()
