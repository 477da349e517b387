"""The result of one check."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    check: str
    result: Literal["ok", "warning", "failed", "skipped"]
    """A station sorts in spite of a warning, but not, or not well, in spite of a failure."""
    detail: str
    fix: str | None = None

    def __str__(self) -> str:
        result = self.result.upper() if self.result == "failed" else self.result
        line = f"{self.check:<8}{result:<9}{self.detail}"
        return line if self.fix is None else f"{line}\n{'':<17}Fix: {self.fix}"
