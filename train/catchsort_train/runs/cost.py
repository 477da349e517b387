"""A run's size and speed after export, from a trial that skips export's long checks."""

import json
from dataclasses import asdict, dataclass

import numpy as np
import onnx

from catchsort.model.runtime import Model
from catchsort.model.timing import seconds_each
from catchsort_export.cases import Cases
from catchsort_export.int8.quantizer import Quantizer
from catchsort_export.int8.rewrite import Plan
from catchsort_export.run_folder import RunFolder
from catchsort_export.stamp import stamp

CALIBRATION_ROWS = 4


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
    one = cases.subset(np.array([0]))
    return 1000 * seconds_each([lambda: model.predict(one.rows(model.spec.input))])[0]
