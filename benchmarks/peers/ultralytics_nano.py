"""Ultralytics' nano detector, segmenter or classifier in each export.

Arguments: `detect`, `segment` or `classify`, a video or a photo, and a folder for the exports.
The networks are built from their YAML with random weights, which is enough for timing.
"""

import json
import sys
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from benchmarks.peers.runtimes import onnxruntime_ms, openvino_ms

NETWORKS = {
    "detect": ("yolo26n.yaml", (192, 320)),
    "segment": ("yolo26n-seg.yaml", (640, 640)),
    "classify": ("yolo26n-cls.yaml", (160, 160)),
}
CALIBRATION_FRAMES = 8


def export(task: str, batches: list[NDArray[np.float32]], onnx: Path, int8: Path) -> None:
    import nncf
    import openvino
    from ultralytics import YOLO, nn

    name, size = NETWORKS[task]
    network = YOLO(name)
    # One kind of animal, or two classes: smaller heads than the YAML's 80 and 1,000.
    kind = {
        "detect": nn.DetectionModel,
        "segment": nn.tasks.SegmentationModel,
        "classify": nn.ClassificationModel,
    }
    network.model = kind[task](name, nc=2 if task == "classify" else 1)
    network.model.task, network.model.args = task, {"imgsz": size, "data": ""}
    network.model.pt_path = str(onnx.with_suffix(".pt"))
    network.export(format="onnx", imgsz=size, simplify=False)
    graph = openvino.Core().read_model(onnx)
    quantized = nncf.quantize(
        graph, nncf.Dataset(batches), subset_size=len(batches), fast_bias_correction=True
    )
    openvino.save_model(quantized, int8)


def main(task: str, source: str, folder: str) -> None:
    capture, (height, width) = cv2.VideoCapture(source), NETWORKS[task][1]
    capture.set(cv2.CAP_PROP_POS_FRAMES, capture.get(cv2.CAP_PROP_FRAME_COUNT) // 2)
    frames = (
        [cv2.imread(source)] if task == "segment" else [capture.read()[1] for _ in range(CALIBRATION_FRAMES)]
    )
    batches = [cv2.dnn.blobFromImage(frame, 1 / 255, (width, height), swapRB=True) for frame in frames]
    onnx, int8 = Path(folder, f"{task}-{width}.onnx"), Path(folder, f"{task}-{width}-int8.xml")
    if not int8.exists():
        export(task, batches, onnx, int8)
    times = {
        "onnxruntime": onnxruntime_ms(onnx, batches[0]),
        "OpenVINO": openvino_ms(onnx, batches[0]),
        "OpenVINO INT8": openvino_ms(int8, batches[0]),
    }
    print(json.dumps({"ms": times}))


if __name__ == "__main__":
    main(*sys.argv[1:])
