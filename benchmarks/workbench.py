"""The inputs that the rows share, each made when it is first needed, and the rows that they give."""

import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.measure import CACHE, run
from catchsort.simulator.belt import Belt
from catchsort.simulator.recording import record
from catchsort.simulator.scene import Scene

CODECS = {
    "H.264": ("mp4", "-c:v libx264 -preset veryfast -bf 0 -b:v 4M -pix_fmt yuv420p"),
    "MJPEG": ("avi", "-c:v mjpeg -q:v 3"),
}
"""As a network camera and a USB camera send them."""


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
        ours, theirs = (
            f"{ms / 1000:.0f} s" if ms > 9999 else f"{ms:.{0 if ms > 99 else 1}f} ms" for ms in times
        )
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
    _recorded: dict[Scene, tuple[Belt, Path]] = field(default_factory=dict)

    def scene(self, per_hour: int, **more: float) -> Scene:
        return Scene(animals=round(self.seconds * per_hour / 3600), per_hour=per_hour, **more)

    def video(self, scene: Scene, codec: str) -> tuple[Belt, Path]:
        """The belt, which knows its truth, and its recording."""
        if scene not in self._recorded:
            record(belt := Belt(scene), master := self.folder() / "belt.mp4")
            self._recorded[scene] = belt, master
        belt, master = self._recorded[scene]
        suffix, options = CODECS[codec]
        if not (video := master.with_name(f"camera.{suffix}")).exists():
            run(["ffmpeg", "-v", "error", "-i", master, *options.split(), video])
        return belt, video

    def folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))
