"""From a run to one model file: quantized, verified, calibrated and scored."""

import logging
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import get_args

import numpy as np
import onnx

from catchsort.core.disk.files import replacing
from catchsort.core.errors import ModelError, SettingsError
from catchsort.core.system.threads import usable_cores
from catchsort.core.types import Floats, Task
from catchsort.model.prediction import class_odds
from catchsort.model.runtime import OPTIONAL_OUTPUTS, Model
from catchsort.model.spec import FORMAT_VERSION, ModelSpec, Reference, Target
from catchsort.model.views.inputs import pack_rows
from catchsort_export.assessment import Assessment, assess
from catchsort_export.graph import Graph
from catchsort_export.int8.layers import find_layers
from catchsort_export.int8.quantizer import Quantizer
from catchsort_export.int8.search import Search
from catchsort_export.progress import Progress, report, reporting_to
from catchsort_export.run_folder import RunData, RunFolder
from catchsort_export.stamp import stamp
from catchsort_export.thresholds import DEFAULT_MISS_RATE, quality_limits
from catchsort_export.unseen import Unseen
from catchsort_export.verify import LEAST_AGREEMENT, Comparison, Trial, milliseconds

log = logging.getLogger(__name__)

TOLERANCE = {"float": 0.02, "int8": 0.15}
"""Processors round integer kernels differently, by about as much as quantization itself moves an output."""
REFERENCE_CHOICE = 200


@dataclass(frozen=True)
class ExportOptions:
    target: Target = "x86"
    quantize: bool = True
    miss_rate: float = DEFAULT_MISS_RATE
    views: int = 2000
    """Varied views to verify on. An eighth as many others calibrate, and a fifth choose the layers."""


@dataclass(frozen=True)
class Converted:
    """A graph that agrees with the float model, before it has thresholds."""

    graph: onnx.ModelProto
    spec: ModelSpec
    out_of_fold: Unseen | None
    """The run's, as this graph would give them."""
    layers: tuple[int, int] = (0, 0)
    """Quantized, and in all."""
    comparisons: dict[Task, Comparison] = field(default_factory=dict)


@dataclass(frozen=True)
class Figures(Assessment):
    recipe: str
    precision: str
    layers: tuple[int, int]
    size: int
    float_size: int
    milliseconds: float
    float_milliseconds: float
    """For one view on one core of this machine."""
    comparisons: dict[Task, Comparison]
    miss_rate: float | None
    """The promise that the model carries."""


def export(
    run: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    target: Target = "x86",
    quantize: bool = True,
    miss_rate: float = DEFAULT_MISS_RATE,
    progress: Progress | None = None,
) -> Figures:
    """Write a run as one verified model file. If that fails, a file already at `out` stays as it is."""
    folder, out = RunFolder(Path(run)), Path(out)
    if target not in get_args(Target):
        raise SettingsError(f"no target is called {target!r}; choose from {', '.join(get_args(Target))}")
    if not 0 < miss_rate <= 0.5:
        raise SettingsError(f"the miss rate must be above 0 and at most 0.5, not {miss_rate}")
    folder.require_finished()
    if out.resolve() == folder.float_model.resolve():
        raise SettingsError(f"{out} is the run's own float model; choose another --out")
    out.parent.mkdir(parents=True, exist_ok=True)
    with reporting_to(progress):
        model, figures = export_run(folder, ExportOptions(target, quantize, miss_rate))
        with replacing(out) as file:
            file.write(model)
        report("Done", 1)
    return figures


def export_run(folder: RunFolder, options: ExportOptions) -> tuple[bytes, Figures]:
    report("Reading the run")
    source, run = Model(folder.float_model, threads=usable_cores()), folder.load()
    converted = _convert(source, run, options)
    report("Setting the thresholds", 0.85)
    spec = converted.spec.model_copy(update={"quality": quality_limits(run.fitted, source.spec.input)})
    model = Model(source.path, threads=usable_cores(), graph=stamp(converted.graph, spec))
    unseen = converted.out_of_fold or Unseen.set_aside(model, run.aside, run.fitted, options.views // 4)
    spec, assessment = assess(model, run, unseen, options.miss_rate)
    shown = run.held_back if len(run.held_back) else run.fitted
    rows = shown.subset(np.arange(0, len(shown), -(-len(shown) // REFERENCE_CHOICE))).rows(spec.input)
    file = stamp(
        converted.graph, spec.model_copy(update={"reference": _reference(model.with_spec(spec), rows)})
    )
    times = milliseconds([Model(source.path, graph=file), Model(source.path)], rows)
    return file, Figures(
        **vars(assessment),
        recipe=spec.recipe,
        precision=spec.precision,
        layers=converted.layers,
        size=len(file),
        float_size=source.path.stat().st_size,
        milliseconds=times[0],
        float_milliseconds=times[1],
        comparisons=converted.comparisons,
        miss_rate=spec.tasks["health"].miss_rate if "health" in spec.tasks else None,
    )


def _convert(source: Model, run: RunData, options: ExportOptions) -> Converted:
    graph, unseen = onnx.load(source.path), run.out_of_fold
    spec = source.spec.model_copy(update={"target": options.target, "format_version": FORMAT_VERSION})
    if not options.quantize:
        return Converted(graph, spec, unseen)
    if spec.input.kind != "pixels" or not find_layers(Graph(graph)):
        log.info("This recipe has nothing that INT8 would speed up, so it stays in float")
        return Converted(graph, spec, unseen)

    def load(candidate: onnx.ModelProto, threads: int = 1) -> Model:
        return Model(source.path, threads=threads, graph=stamp(candidate, spec))

    report("Making the model smaller and faster", 0.05)
    quantizer = Quantizer(graph, run.fitted.varied(spec.input, max(16, options.views // 8), seed=0)[0])
    report("Checking it against the original", 0.3)
    choosing, checking = (cases if len(cases) else run.fitted for cases in (run.aside, run.held_back))
    trial = Trial.of(source, choosing, max(16, options.views // 5), 1, unseen)
    check = Trial.of(source, checking, options.views, 2, None if len(run.held_back) else unseen)
    best = None
    for candidate in Search(quantizer, trial, options.target, load).candidates():
        report("Checking it against the original", 0.7)
        model = load(candidate.graph, usable_cores())
        comparisons = check.compare(model)
        if all(comparison.acceptable for comparison in comparisons.values()):
            return Converted(
                candidate.graph,
                spec.model_copy(update={"precision": "int8"}),
                unseen and unseen.shifted(trial.expected, model.outputs(trial.rows)),
                (len(candidate.plan.layers), candidate.layers),
                comparisons,
            )
        best = min(comparison.agreement for comparison in comparisons.values())
        log.info("%.1f%% of verdicts agree with float: keeping more layers in float", 100 * best)
    if any(node.op_type.startswith("TreeEnsemble") for node in graph.graph.node):
        # More training would not help, as it does a network: a split turns on the least rounding.
        log.warning("This forest's verdicts turn on INT8's rounding, so it stays in float")
        return Converted(graph, spec, unseen)
    raise ModelError(
        f"INT8 loses accuracy here: no choice of layers agrees with float on {LEAST_AGREEMENT:.0%} of views"
        + ("" if best is None else f" at the same accuracy (the last agreed on {best:.1%})")
        + ". Nothing was written. Train for longer, or export with --float"
    )


def _reference(model: Model, rows: Floats) -> Reference:
    """Views from each side of each task: a runtime that computes wrongly moves some of them."""
    ranked = [np.argsort(class_odds(values)[:, -1]) for values in model.predict(rows).probability.values()]
    chosen = rows[
        np.unique([order[int(share * len(order))] for order in ranked for share in (0.05, 0.5, 0.95)])
    ]
    if chosen.dtype == np.uint8:
        # Coarse pixels compress to a fraction of the size.
        down, across = (np.arange(side) // 2 * 2 for side in chosen.shape[1:3])
        chosen = chosen[:, down][:, :, across] & 0xE0
    others = {name: values for name, values in model.outputs(chosen).items() if name in OPTIONAL_OUTPUTS}
    return Reference(
        inputs=pack_rows(chosen),
        outputs={task: values.ravel().tolist() for task, values in model.predict(chosen).probability.items()},
        others={name: values.astype(float).round(3).ravel().tolist() for name, values in others.items()},
        tolerance=TOLERANCE[model.spec.precision],
    )
