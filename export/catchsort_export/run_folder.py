"""The folder that `train` writes and `export` reads."""

import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar

from catchsort.core.errors import ModelError
from catchsort_export.cases import Cases
from catchsort_export.unseen import Unseen

Part = Literal["calibration", "thresholds", "held-back"]
"""Animals that were fitted on, that only set thresholds, and that only score. The last two may be empty."""
Loaded = TypeVar("Loaded")


@dataclass(frozen=True)
class RunData:
    fitted: Cases
    aside: Cases
    held_back: Cases
    out_of_fold: Unseen | None
    """For a run that was fitted on all its animals: each as judged by a like model fitted without it."""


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

    @property
    def suspects(self) -> Path:
        return self.path / "suspects.csv"

    @property
    def out_of_fold(self) -> Path:
        return self.path / "views" / "out-of-fold.npz"

    def save_cases(self, part: Part, cases: Cases) -> None:
        self._cases(part).parent.mkdir(parents=True, exist_ok=True)
        cases.save(self._cases(part))

    def load_cases(self, part: Part) -> Cases:
        return _load(Cases.load, self._cases(part))

    def load(self) -> RunData:
        fitted, aside, held_back = (
            self.load_cases(part) for part in ("calibration", "thresholds", "held-back")
        )
        cross_fitted = self.out_of_fold.exists() or not len(held_back)
        return RunData(
            fitted, aside, held_back, _load(Unseen.load, self.out_of_fold) if cross_fitted else None
        )

    def require_finished(self) -> None:
        if not self.float_model.is_file():
            raise ModelError(
                f"{self.path}: not a finished run; `catchsort train --out {self.path}` makes one"
            )

    def _cases(self, part: Part) -> Path:
        return self.path / "views" / f"{part}.npz"


def _load(read: Callable[[Path], Loaded], path: Path) -> Loaded:
    try:
        return read(path)
    except (FileNotFoundError, zipfile.BadZipFile, KeyError, ValueError, EOFError) as error:
        raise ModelError(
            f"{path}: missing or damaged; run `catchsort train` again into a new folder"
        ) from error
