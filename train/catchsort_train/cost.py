"""A run's size and speed after export, from a trial that skips export's long checks."""

import json
import time
from dataclasses import asdict, dataclass

import numpy as np
import onnx

from catchsort.model.runtime import Model
from catchsort_export.cases import Cases
from catchsort_export.int8.quantizer import Quantizer
from catchsort_export.int8.rewrite import Plan
from catchsort_export.run_folder import RunFolder
from catchsort_export.stamp import stamp

CALIBRATION_ROWS = 4
TIMINGS = 9


@dataclass(frozen=True)
class Cost:
    precision: str
    megabytes: float
    milliseconds: float
    """For one view on one core, with its framing or its texture features."""
    float_megabytes: float
    float_milliseconds: float


def trial_export(run: RunFolder) -> Cost:
    cache = run.path / "cost.json"
    if cache.exists() and cache.stat().st_mtime > run.float_model.stat().st_mtime:
        return Cost(**json.loads(cache.read_text()))
    model, cases = Model(run.float_model), run.load_cases("calibration")
    plain = run.float_model.stat().st_size / 1e6, _milliseconds(model, cases)
    cost = Cost("float", *plain, *plain)
    if model.spec.input.kind == "pixels":
        rows, _ = cases.varied(model.spec.input, CALIBRATION_ROWS, seed=0)
        quantizer = Quantizer(onnx.load(run.float_model), rows, rough=True)
        graph = stamp(
            quantizer.quantize(Plan(frozenset(layer.name for layer in quantizer.layers))), model.spec
        )
        cost = Cost(
            "int8", len(graph) / 1e6, _milliseconds(Model(run.float_model, graph=graph), cases), *plain
        )
    cache.write_text(json.dumps(asdict(cost)))
    return cost


def _milliseconds(model: Model, cases: Cases) -> float:
    """This thread's own CPU time, so that other work on the machine barely counts."""
    times = []
    for index in np.resize(np.arange(len(cases)), TIMINGS):
        one = cases.subset(np.array([index]))
        start = time.thread_time()
        model.predict(one.rows(model.spec.input))
        times.append(time.thread_time() - start)
    return 1000 * float(np.median(times))
