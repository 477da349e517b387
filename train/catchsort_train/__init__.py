"""Data sets, recipes, evaluation and reports."""

import catchsort  # noqa: F401 (turns telemetry off before onnxruntime loads)
