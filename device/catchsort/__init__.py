"""Sorts fish and crustaceans by camera. This package never imports torch or scikit-learn."""

import importlib
import os
from typing import TYPE_CHECKING, Any

# Unless told before they are imported, these libraries report usage to their makers.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
# FFmpeg reads this at its first use, even to write. Its failures reach the user as one CameraError instead.
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")

if TYPE_CHECKING:
    from catchsort.api import replay
    from catchsort.core.errors import CatchsortError
    from catchsort.core.verdict import Verdict
    from catchsort.model.classifier import Classifier
    from catchsort.protocol.events import AnimalEvent

__version__ = "0.2.0"
__all__ = ["AnimalEvent", "CatchsortError", "Classifier", "Verdict", "__version__", "replay"]

_HOMES = {
    "AnimalEvent": "protocol.events",
    "CatchsortError": "core.errors",
    "Classifier": "model.classifier",
    "Verdict": "core.verdict",
    "replay": "api",
}


def __getattr__(name: str) -> Any:
    """Each name is imported at its first use, so that `catchsort --help` does not wait for OpenCV."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
