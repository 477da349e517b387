"""Writes a model's metadata and checksum into its file."""

import onnx

from catchsort.model.checksum import with_checksum
from catchsort.model.spec import METADATA_KEY, ModelSpec

OPSET = 18
IR_VERSION = 10
"""JetPack 6 stops at onnxruntime 1.23, which rejects anything above 11."""


def stamp(graph: onnx.ModelProto, spec: ModelSpec) -> bytes:
    """The bytes of a model file."""
    graph.ir_version = IR_VERSION
    onnx.helper.set_model_props(graph, {METADATA_KEY: spec.model_dump_json()})
    return with_checksum(graph.SerializeToString())
