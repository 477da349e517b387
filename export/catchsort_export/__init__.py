"""ONNX conversion, quantization and verification. `export` does what `catchsort export` does."""

from typing import TYPE_CHECKING, Any

import catchsort  # noqa: F401 (turns telemetry off before onnxruntime loads)

if TYPE_CHECKING:
    from catchsort_export.exporter import export

__all__ = ["export"]


def __getattr__(name: str) -> Any:
    """Imports on first use, so that `catchsort --help` does not wait for it."""
    if name != "export":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from catchsort_export.exporter import export

    return export
