"""What an operator's commands may do to a running station."""

import base64
from collections.abc import Callable, Collection, Sequence

import cv2

from catchsort.cameras import Camera
from catchsort.core.errors import CameraError, GateError, ModelError
from catchsort.core.types import Box, Image
from catchsort.model.judge import Judge
from catchsort.pipeline import Pipeline
from catchsort.protocol.commands import CHUNK_BYTES, SETUP_FIELDS, GateSection, Setup, Snapshot
from catchsort.settings import Settings
from catchsort.station.gate_driver import GateDriver
from catchsort.station.judging import Judging
from catchsort.station.remote.choices import SavedChoices

SNAPSHOT_WIDTH = 1280


class Controls:
    """A method that cannot do what is asked raises a CatchsortError, whose message the operator reads.

    `changed` has the status published at once.
    """

    def __init__(
        self,
        settings: Settings,
        camera: Camera,
        choices: SavedChoices,
        pipeline: Pipeline,
        judging: Judging,
        gate: GateDriver | None,
        changed: Callable[[], None],
    ) -> None:
        self._settings, self._camera, self._choices, self._pipeline = settings, camera, choices, pipeline
        self._judging, self._gate, self.changed = judging, gate, changed

    def set_lot(self, lot: str | None) -> None:
        self._choices.set_lot(lot)
        self.changed()

    def snapshot(self) -> tuple[Image, Sequence[Box]]:
        if (latest := self._pipeline.latest) is None:
            raise CameraError(f"The camera has given no picture: {self._camera.fault or 'it is starting'}.")
        return latest

    def view(self) -> Snapshot:
        """What the Set-up page shows."""
        (image, boxes), setup, gate = self.snapshot(), self.setup(), self._settings.gate
        camera_fault = self._camera.fault
        return Snapshot(
            jpeg=base64.b64encode(_small_jpeg(image)).decode(),
            width=image.shape[1],
            height=image.shape[0],
            boxes=[(int(x), int(y), int(w), int(h)) for x, y, w, h in boxes],
            setup=setup.model_copy(update={"direction": setup.direction or self._pipeline.direction}),
            gate_lanes=gate.lanes if gate else [],
            learns_direction=setup.direction is None,
            fault=f"camera: {camera_fault}" if camera_fault else self._choices.fault,
        )

    def setup(self) -> Setup:
        return self._choices.setup

    def apply_setup(
        self, setup: Setup, fields: Collection[str] = SETUP_FIELDS, size: tuple[int, int] | None = None
    ) -> None:
        self._choices.apply(setup, fields, size)
        self.changed()

    def sections(self) -> list[GateSection]:
        wiring = self._settings.gate.wiring if self._settings.gate else ()
        return [GateSection(from_mm=each.from_mm, to_mm=each.to_mm, lanes=each.lanes) for each in wiring]

    def test_gate(self, lane: str, section: int | None = None) -> None:
        if self._gate is None or self._settings.gate is None:
            raise GateError("This station has no gate.")
        if lane not in self._settings.gate.lanes:
            raise GateError(f"The gate has no lane called {lane}.")
        if section is not None and not 0 <= section < len(self._settings.gate.wiring):
            raise GateError("The gate has no such section.")
        self._gate.test(lane, section)

    def switch_judge(self, judge: Judge) -> None:
        outputs = self._pipeline.sorter.outputs
        if judge.demo and outputs is not None and outputs.real:
            raise ModelError("This is a demo model, and the station has a real gate.")
        self._judging.switch(judge)
        self.changed()


def _small_jpeg(image: Image) -> bytes:
    """Small enough for any broker that can carry a model."""
    scale = min(1.0, SNAPSHOT_WIDTH / image.shape[1])
    while True:
        small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        jpeg = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 70])[1].tobytes()
        if len(jpeg) <= CHUNK_BYTES:
            return jpeg
        scale *= 0.95 * (CHUNK_BYTES / len(jpeg)) ** 0.5
