"""The inputs that the rows share, each made when it is first needed, and the rows that they give."""

import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.measure import CACHE, CATCHSORT, run
from catchsort.simulator.belt import Belt
from catchsort.simulator.recording import record
from catchsort.simulator.scene import Scene
from catchsort_export.run_folder import RunFolder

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
    target: str = ""
    met: bool | None = None
    """None for a row that has no target."""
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
    runs: Path
    """Trained networks and their exports, which are kept between runs."""
    seconds: int
    epochs: int | None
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

    def trained(self, recipe: str) -> tuple[RunFolder, Path]:
        """A run on the shrimp that holds a fifth back, and its export."""
        folder, exported = RunFolder(self.runs / recipe), self.runs / f"{recipe}.onnx"
        if not folder.float_model.exists():
            run(
                [
                    CATCHSORT,
                    "train",
                    self.data / "shrimp",
                    "--model",
                    recipe,
                    "--fold",
                    0,
                    "--out",
                    folder.path,
                ]
            )
        if not exported.exists():
            run([CATCHSORT, "export", folder.path, "--target", "x86", "--out", exported])
        return folder, exported

    def folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))
