"""Times a network alone on one thread. As a program, on a float ONNX file and a `.npy` row of input."""

import json
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import openvino
from numpy.typing import NDArray

from benchmarks.measure import ms_per_call


def onnxruntime_ms(model: Path, batch: NDArray[np.generic]) -> float:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    feed = {session.get_inputs()[0].name: batch}
    return ms_per_call(lambda: session.run(None, feed))


def openvino_ms(model: Path, batch: NDArray[np.generic]) -> float:
    """At its default precision, which is bfloat16 where the CPU has it."""
    core = openvino.Core()
    network = core.read_model(model)
    network.reshape(list(batch.shape))
    settings = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": "1"}
    request = core.compile_model(network, "CPU", settings).create_infer_request()
    return ms_per_call(lambda: request.infer([batch], share_inputs=True, share_outputs=True))


def main(model: Path, row: Path) -> None:
    batch = np.load(row)[None]
    times = {"onnxruntime": onnxruntime_ms(model, batch), "OpenVINO": openvino_ms(model, batch)}
    print(json.dumps({"ms": times}))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
