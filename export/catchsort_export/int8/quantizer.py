"""Prepares a float graph once, then gives it in INT8 for any choice of layers."""

import onnx

from catchsort.core.types import Floats
from catchsort_export.graph import Graph
from catchsort_export.int8.equalise import equalise
from catchsort_export.int8.layers import find_layers
from catchsort_export.int8.merge import merge_pointwise
from catchsort_export.int8.observe import observe
from catchsort_export.int8.rewrite import Plan, fixed_tensors, rewrite
from catchsort_export.int8.rounding import round_weights


class Quantizer:
    def __init__(self, model: onnx.ModelProto, rows: Floats, *, rough: bool = False) -> None:
        """`rows` are the calibration inputs. `rough` rounds plainly: enough to show size and speed."""
        graph = Graph(model)
        merge_pointwise(graph)
        equalise(graph, rows)
        self.layers = find_layers(graph)
        observed = observe(
            graph,
            fixed_tensors(graph, {layer.name for layer in self.layers}, products=True),
            rows,
            rough=rough,
        )
        self._ranges = observed.ranges
        self._weights = {
            layer.name: round_weights(layer, observed.inputs.pop(layer.name)) for layer in self.layers
        }
        self._model = graph.to_model()

    def quantize(self, plan: Plan) -> onnx.ModelProto:
        return rewrite(self._model, plan, self._weights, self._ranges)
