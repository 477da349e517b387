"""The inputs that the rows share, each made when it is first needed, and the rows that they give."""

import json
import tempfile
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from benchmarks.measure import CACHE
from catchsort.simulator.belt import Belt
from catchsort.simulator.recording import record, truth_path
from catchsort.simulator.scene import Scene

PER_HOUR = 80_000
FPS = 60


@dataclass(frozen=True)
class Row:
    work: str
    against: str
    ours: str
    theirs: str
    target: str
    met: bool
    result: str = ""
    check: str = ""
    """What shows that the work was done right."""

    @classmethod
    def race(
        cls,
        work: str,
        against: str,
        times: tuple[float, float],
        target: float,
        check: str,
        correct: bool = True,
    ) -> "Row":
        """From Catchsort's time and the peer's, in milliseconds."""
        ours, theirs = (f"{ms / 1000:.0f} s" if ms > 9999 else f"{ms:.3g} ms" for ms in times)
        ratio = times[1] / times[0]
        return cls(
            work, against, ours, theirs, f"{target:g}x", correct and ratio >= target, f"{ratio:.2f}x", check
        )


@dataclass
class Workbench:
    model: Path
    data: Path
    convnext_run: Path | None
    convnext_model: Path | None
    seconds: int
    seeds: int
    peer_epochs: int
    scratch: Path
    exports: Path = field(default=CACHE / "bench")
    """The peers' exported networks, which are kept between runs."""

    @cached_property
    def scene(self) -> Scene:
        return Scene(animals=round(self.seconds * PER_HOUR / 3600), per_hour=PER_HOUR, fps=FPS)

    @cached_property
    def video(self) -> Path:
        record(Belt(self.scene), self.scratch / "belt.mp4")
        return self.scratch / "belt.mp4"

    @cached_property
    def truth(self) -> list[dict[str, Any]]:
        return [json.loads(line) for line in truth_path(self.video).read_text().splitlines()]

    def folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))
