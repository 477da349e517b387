"""Writes a trained network as an INT8 graph that takes pictures of any size."""

import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import onnx
import torch
from onnxruntime import quantization
from torch import nn

from catchsort.core.types import Floats


class _Calibration(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, pictures: Iterable[Floats]) -> None:
        self._feeds = ({"pixels": pixels[None]} for pixels in pictures)

    def get_next(self) -> dict[str, Floats] | None:
        return next(self._feeds, None)


def write_int8(network: nn.Module, pictures: list[Floats], target: Path, outputs: list[str]) -> None:
    """The input is named `pixels`. `pictures` are inputs from which each tensor's range is taken."""
    with tempfile.TemporaryDirectory() as folder:
        exact = Path(folder) / "float.onnx"
        torch.onnx.export(
            network.eval(),
            (torch.from_numpy(pictures[0][None]),),
            exact,
            input_names=["pixels"],
            output_names=outputs,
            dynamic_shapes=({2: torch.export.Dim.DYNAMIC, 3: torch.export.Dim.DYNAMIC},),
            opset_version=18,
            external_data=False,
            verbose=False,
        )
        quantization.quantize_static(
            exact,
            target,
            _Calibration(pictures),
            per_channel=True,
            reduce_range=True,  # full 8-bit weights overflow on x86 processors without VNNI
            activation_type=quantization.QuantType.QUInt8,
        )
    model = onnx.load(target)
    # The exporter's notes name source files of the machine that ran it.
    del model.graph.value_info[:]
    annotated: list[Any] = [model, model.graph, *model.graph.node, *model.graph.input, *model.graph.output]
    for item in annotated:
        del item.metadata_props[:]
    model.ir_version = 9  # the newest that onnxruntime 1.18 opens
    onnx.save(model, target)
