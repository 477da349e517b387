"""The stock INT8 quantizers. Arguments: a float ONNX file, a `.npz` of input rows, and a scratch folder.

The rows under `calibration` calibrate them, and each one's calls on those under `check` are held against
the float model's.
"""

import json
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import nncf
import numpy as np
import onnxruntime
import openvino
from numpy.typing import NDArray
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize_dynamic, quantize_static

from benchmarks.peers.runtimes import onnxruntime_ms, openvino_ms

Rows = NDArray[np.uint8]


class Calibration(CalibrationDataReader):
    def __init__(self, rows: Rows) -> None:
        self._feeds = ({"input": row[None]} for row in rows)

    def get_next(self) -> dict[str, Rows] | None:
        return next(self._feeds, None)


def onnxruntime_calls(model: Path, rows: Rows) -> NDArray[np.bool_]:
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    return np.array([session.run(["health"], {"input": row[None]})[0].item() >= 0.5 for row in rows])


def openvino_calls(model: Path, rows: Rows) -> NDArray[np.bool_]:
    compiled = openvino.Core().compile_model(model, "CPU")
    return np.array([compiled(row[None])["health"].item() >= 0.5 for row in rows])


def with_nncf(model: Path, out: Path, rows: Rows) -> None:
    network = openvino.Core().read_model(model)
    network.reshape([1, *rows.shape[1:]])
    openvino.save_model(nncf.quantize(network, nncf.Dataset(list(rows[:, None])), subset_size=len(rows)), out)


def main(model: Path, inputs: Path, scratch: Path) -> None:
    calibration, check = (np.load(inputs)[name] for name in ("calibration", "check"))
    per_channel = {"per_channel": True, "reduce_range": True}  # as its docs advise for a CPU without VNNI
    quantizers: dict[str, Callable[[Path, Path], None]] = {
        "`quantize_static`": partial(quantize_static, calibration_data_reader=Calibration(calibration)),
        "`quantize_static` per channel": partial(
            quantize_static,
            calibration_data_reader=Calibration(calibration),
            activation_type=QuantType.QUInt8,
            **per_channel,
        ),
        "`quantize_dynamic` on MatMul": partial(
            quantize_dynamic, op_types_to_quantize=["MatMul"], **per_channel
        ),
        "NNCF": partial(with_nncf, rows=calibration),
    }
    wanted, times, agreement = onnxruntime_calls(model, check), {}, {}
    for name, quantize in quantizers.items():
        suffix, ms, calls = (
            (".xml", openvino_ms, openvino_calls)
            if name == "NNCF"
            else (".onnx", onnxruntime_ms, onnxruntime_calls)
        )
        quantize(model, out := scratch / f"stock{suffix}")
        times[name], agreement[name] = ms(out, check[:1]), float(np.mean(calls(out, check) == wanted))
    print(json.dumps({"ms": times, "agreement": agreement}))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
