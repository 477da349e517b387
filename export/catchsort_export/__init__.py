"""ONNX conversion, quantization and verification."""

import catchsort  # noqa: F401 (turns telemetry off before onnxruntime loads)
