"""The folder that `train` writes and `export` reads."""

import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from catchsort.core.errors import ModelError
from catchsort_export.cases import Cases

Part = Literal["calibration", "thresholds", "held-back"]
"""Animals that were fitted on, that only set thresholds, and that only score."""


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def float_model(self) -> Path:
        """Written last, so it marks a finished run. Its thresholds are not set: nothing passes."""
        return self.path / "float.onnx"

    @property
    def held_back(self) -> Path:
        return self.path / "held-back.csv"

    @property
    def predictions(self) -> Path:
        return self.path / "predictions.csv"

    def save_cases(self, part: Part, cases: Cases) -> None:
        self._cases(part).parent.mkdir(parents=True, exist_ok=True)
        cases.save(self._cases(part))

    def load_cases(self, part: Part) -> Cases:
        try:
            return Cases.load(self._cases(part))
        except (FileNotFoundError, zipfile.BadZipFile, KeyError, ValueError, EOFError) as error:
            raise ModelError(
                f"{self._cases(part)}: missing or damaged; run `catchsort train` again"
            ) from error

    def require_finished(self) -> None:
        if not self.float_model.is_file():
            raise ModelError(
                f"{self.path}: not a finished run; `catchsort train --out {self.path}` makes one"
            )

    def _cases(self, part: Part) -> Path:
        return self.path / "views" / f"{part}.npz"
