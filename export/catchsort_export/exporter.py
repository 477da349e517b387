"""From a run to one model file: quantized, verified, calibrated and scored."""

import logging
from dataclasses import dataclass, field

import numpy as np
import onnx

from catchsort.core.errors import ModelError
from catchsort.core.threads import usable_cores
from catchsort.core.types import Floats, Task
from catchsort.core.verdict import Verdict
from catchsort.model.inputs import pack_rows
from catchsort.model.judge import Judge
from catchsort.model.metrics import Scores, score
from catchsort.model.runtime import Model
from catchsort.model.scoring import lane_counts
from catchsort.model.spec import ModelSpec, Reference, Target, TaskSpec
from catchsort_export.cases import NO_LABEL, Cases
from catchsort_export.int8.graph import Graph
from catchsort_export.int8.quantizer import Quantizer
from catchsort_export.int8.search import Search
from catchsort_export.run_folder import RunFolder
from catchsort_export.stamp import stamp
from catchsort_export.thresholds import DEFAULT_MISS_RATE, Shortfall, calibrate, quality_limits
from catchsort_export.verify import LEAST_AGREEMENT, Comparison, Trial, milliseconds

log = logging.getLogger(__name__)

TOLERANCE = {"float": 0.02, "int8": 0.15}
"""Processors round integer kernels differently, by about as much as quantization itself moves an output."""


@dataclass(frozen=True)
class ExportOptions:
    target: Target = "x86"
    quantize: bool = True
    miss_rate: float = DEFAULT_MISS_RATE
    views: int = 2000
    """Held-back views to verify on. An eighth as many others calibrate, and a fifth choose the layers."""


@dataclass(frozen=True)
class Converted:
    """A graph that agrees with the float model, before it has thresholds."""

    graph: onnx.ModelProto
    spec: ModelSpec
    layers: tuple[int, int] = (0, 0)
    """Quantized, and in all."""
    comparisons: dict[Task, Comparison] = field(default_factory=dict)


@dataclass(frozen=True)
class Figures:
    precision: str
    layers: tuple[int, int]
    size: int
    float_size: int
    milliseconds: float
    float_milliseconds: float
    """For one view on one core of this machine."""
    comparisons: dict[Task, Comparison]
    scores: dict[Task, Scores]
    """On held-back photos."""
    lanes: dict[str, dict[str, int]] | None
    shortfall: Shortfall | None


@dataclass(frozen=True)
class Exported:
    file: bytes
    spec: ModelSpec
    figures: Figures


def export_run(run: RunFolder, options: ExportOptions) -> Exported:
    run.require_finished()
    source = Model(run.float_model, threads=usable_cores())
    fitted, aside, held_back = (run.load_cases(part) for part in ("calibration", "thresholds", "held-back"))
    converted = _convert(source, fitted, aside, held_back, options)

    def load(spec: ModelSpec, threads: int = usable_cores()) -> Model:
        return Model(run.float_model, threads=threads, graph=stamp(converted.graph, spec))

    tasks, shortfall = calibrate(load(converted.spec), aside, fitted, options.miss_rate, options.views)
    quality = quality_limits(fitted, source.spec.input)
    spec = converted.spec.model_copy(update={"tasks": tasks, "quality": quality})
    model, rows = load(spec), held_back.rows(spec.input)
    verdicts = _verdicts(model, held_back)
    probability = {task: np.array([verdict[task].probability for verdict in verdicts]) for task in tasks}
    tasks = {task: _scored(task, tasks[task], held_back, probability[task]) for task in tasks}
    spec = spec.model_copy(update={"tasks": tasks, "reference": _reference(model, rows, probability)})
    file = stamp(converted.graph, spec)
    times = milliseconds([load(spec, 1), Model(run.float_model)], rows)
    labelled = {task: held_back.labels[task] != NO_LABEL for task in tasks}
    scores = {
        task: score(held_back.labels[task][known], probability[task][known])
        for task, known in labelled.items()
    }
    lanes = lane_counts(held_back.labels["health"].tolist(), [verdict.lane for verdict in verdicts])
    figures = Figures(
        spec.precision,
        converted.layers,
        len(file),
        run.float_model.stat().st_size,
        times[0],
        times[1],
        converted.comparisons,
        scores,
        lanes if "health" in tasks else None,
        shortfall,
    )
    return Exported(file, spec, figures)


def _convert(
    source: Model, fitted: Cases, aside: Cases, held_back: Cases, options: ExportOptions
) -> Converted:
    graph = onnx.load(source.path)
    spec = source.spec.model_copy(update={"target": options.target})
    if not options.quantize:
        return Converted(graph, spec)
    if spec.input.kind != "pixels" or not Graph(graph).layers():
        log.info("This recipe has nothing that INT8 would speed up, so it stays in float")
        return Converted(graph, spec)

    def load(candidate: onnx.ModelProto, threads: int = 1) -> Model:
        return Model(source.path, threads=threads, graph=stamp(candidate, spec))

    log.info("Calibrating")
    quantizer = Quantizer(graph, fitted.varied(spec.input, max(16, options.views // 8), seed=0)[0])
    # Fitted animals lie far from the boundary, so they would hide the verdicts that noise turns.
    trial = Trial.of(source, aside if len(aside) else fitted, max(16, options.views // 5), seed=1)
    check = Trial.of(source, held_back, options.views, seed=2)
    best = None
    for candidate in Search(quantizer, trial, options.target, load).candidates():
        comparisons = check.compare(load(candidate.graph, usable_cores()))
        if all(comparison.acceptable for comparison in comparisons.values()):
            layers = len(candidate.plan.layers), candidate.layers
            return Converted(
                candidate.graph, spec.model_copy(update={"precision": "int8"}), layers, comparisons
            )
        best = min(comparison.agreement for comparison in comparisons.values())
        log.info("Not good enough on held-back views: %.2f%% agree", 100 * best)
    if any(node.op_type.startswith("TreeEnsemble") for node in graph.graph.node):
        # More training would not help, as it does a network: a split turns on the least rounding.
        log.warning("This forest's verdicts turn on INT8's rounding, so it stays in float")
        return Converted(graph, spec)
    raise ModelError(
        f"INT8 loses accuracy here: no choice of layers agrees with float on {LEAST_AGREEMENT:.0%} of views"
        + ("" if best is None else f" at the same accuracy (the last agreed on {best:.1%})")
        + ". Nothing was written. Train for longer, or export with --float"
    )


def _scored(task: Task, spec: TaskSpec, held_back: Cases, probability: Floats) -> TaskSpec:
    chosen = held_back.one_per_animal(task)
    scores = score(held_back.labels[task][chosen], probability[chosen])
    return spec.model_copy(
        update={"scores": {name: value for name, value in scores.items() if value is not None}}
    )


def _reference(model: Model, rows: Floats, probability: dict[Task, Floats]) -> Reference:
    """Views from each side of each task: a runtime that computes wrongly moves some of them."""
    ranked = [np.argsort(values) for values in probability.values()]
    chosen = rows[
        np.unique([order[int(share * len(order))] for order in ranked for share in (0.05, 0.5, 0.95)])
    ]
    if chosen.dtype == np.uint8:
        # Coarse pixels compress to a fraction of the size.
        down, across = (np.arange(side) // 2 * 2 for side in chosen.shape[1:3])
        chosen = chosen[:, down][:, :, across] & 0xE0
    outputs = {task: values.tolist() for task, values in model.predict(chosen).probability.items()}
    return Reference(inputs=pack_rows(chosen), outputs=outputs, tolerance=TOLERANCE[model.spec.precision])


def _verdicts(model: Model, cases: Cases) -> list[Verdict]:
    judge, items = Judge([model]), cases.items
    return (
        judge.judge_rows(items) if isinstance(items, np.ndarray) else [judge.judge([view]) for view in items]
    )
