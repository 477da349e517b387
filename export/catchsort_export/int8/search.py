"""Chooses what to quantize by measuring each choice: its speed and how many verdicts its noise would turn."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import onnx
from onnx import helper

from catchsort.core.types import Floats, Task
from catchsort.model.runtime import Model, log_odds
from catchsort.model.spec import Target
from catchsort_export.int8.graph import Graph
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
            return float(sum(error.var() for error in errors.values() if len(error))) / len(block)

        return sorted(blocks, key=noise_per_layer, reverse=True)

    def _plan(self, names: frozenset[str]) -> Plan:
        return Plan(names, tensorrt=self._target == "jetson")

    def _measure(self, names: frozenset[str]) -> Candidate:
        plan = self._plan(names)
        graph = self._quantizer.quantize(plan)
        model = self._load(graph)
        errors = {task: error for task, error in self._trial.errors(model).items() if len(error)}
        drift = {task: float(np.median(error)) for task, error in errors.items()}
        risk = max(_risk(log_odds(self._trial.labelled(task)), errors[task] - drift[task]) for task in errors)
        time = milliseconds([model], self._trial.rows)[0]
        total = len(self._quantizer.layers)
        log.info(
            "%d of %d layers in INT8: %.2f ms, about %.1f%% of verdicts would turn",
            len(names),
            total,
            time,
            100 * risk,
        )
        return Candidate(_without_drift(graph, drift), plan, total, risk, time)


def _risk(odds: Floats, errors: Floats) -> float:
    """Every error tried on every view, which is far steadier than counting the few that did turn."""
    return float(np.mean((odds[:, None] + errors >= 0) != (odds[:, None] >= 0)))


def _without_drift(model: onnx.ModelProto, drift: dict[Task, float]) -> onnx.ModelProto:
    """Rounding shifts all log odds a little alike. p / (p + (1 - p) e^drift) shifts them back."""
    graph = Graph(model)
    for task, shift in drift.items():
        for node in graph.nodes:
            for names in (node.input, node.output):
                names[:] = [f"{task}/raw" if name == task else name for name in names]
        factor = np.exp(shift)
        steps: Sequence[tuple[str, list[str], str]] = [
            ("Mul", [f"{task}/raw", graph.add_constant(f"{task}/slope", 1 - factor)], f"{task}/part"),
            ("Add", [f"{task}/part", graph.add_constant(f"{task}/factor", factor)], f"{task}/total"),
            ("Div", [f"{task}/raw", f"{task}/total"], task),
        ]
        graph.nodes += [helper.make_node(kind, inputs, [output]) for kind, inputs, output in steps]
    return graph.to_model()
