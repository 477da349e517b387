"""From a PyTorch module to an ONNX graph."""

import logging
import math
import warnings
from collections.abc import Sequence
from typing import Any

import onnx
import torch
from onnxscript import opset18 as op

from catchsort.model.spec import INPUT
from catchsort_export.stamp import OPSET


def to_onnx(module: torch.nn.Module, example: torch.Tensor, outputs: Sequence[str]) -> onnx.ModelProto:
    """The module's graph for any batch size. `example` is one row of input, without the batch axis."""
    # The exporter's notes on its own internals mean nothing to a user.
    for name in ("torch.onnx", "onnxscript", "onnx_ir"):
        logging.getLogger(name).setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            module.eval(),
            (torch.stack([example, example]),),
            input_names=[INPUT],
            output_names=list(outputs),
            opset_version=OPSET,
            dynamic_shapes=({0: torch.export.Dim.DYNAMIC},),
            custom_translation_table={torch.ops.aten.gelu.default: _gelu},
            external_data=False,
            verbose=False,
        )
    assert program is not None
    graph: onnx.ModelProto = program.model_proto
    # Stack traces would carry the host's file names to every station.
    for part in (
        graph.graph,
        *graph.graph.node,
        *graph.graph.input,
        *graph.graph.output,
        *graph.graph.value_info,
    ):
        part.ClearField("metadata_props")
    return graph


def _gelu(self: Any, approximate: str = "none") -> Any:
    """In the order that onnxruntime fuses into one kernel, which the exporter's own order is not."""

    def constant(value: float) -> Any:
        return op.Constant(value_float=value)

    def times(tensor: Any, value: float) -> Any:
        return op.Mul(tensor, constant(value))

    if approximate == "tanh":  # MaxViT asks for this
        cube = op.Mul(self, op.Mul(self, self))
        curve = op.Tanh(times(op.Add(self, times(cube, 0.044715)), (2 / math.pi) ** 0.5))
    else:
        curve = op.Erf(op.Div(self, constant(2**0.5)))
    return times(op.Mul(self, op.Add(curve, constant(1.0))), 0.5)
