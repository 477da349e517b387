"""What an operator's commands may do to a running station."""

from collections.abc import Callable, Sequence

from catchsort.cameras import Camera
from catchsort.core.errors import CameraError, GateError, ModelError
from catchsort.core.types import Box, Image
from catchsort.model.judge import Judge
from catchsort.pipeline import Pipeline
from catchsort.protocol.commands import Setup
from catchsort.settings import Settings
from catchsort.station.gate_driver import GateDriver
from catchsort.station.judging import Judging
from catchsort.station.remote.choices import SavedChoices


class Controls:
    """`changed` has the status published at once."""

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
        self._judging, self._gate, self._changed = judging, gate, changed

    def set_lot(self, lot: str | None) -> None:
        self._choices.set_lot(lot)
        self._changed()

    def snapshot(self) -> tuple[Image, Sequence[Box]]:
        if (latest := self._pipeline.latest) is None:
            raise CameraError(f"The camera has given no picture: {self._camera.fault or 'it is starting'}.")
        return latest

    def setup(self) -> Setup:
        setup = self._choices.setup
        return setup.model_copy(update={"direction": setup.direction or self._pipeline.direction})

    def apply_setup(self, setup: Setup) -> None:
        self._choices.apply(setup)

    def gate_lanes(self) -> Sequence[str]:
        return self._settings.gate.lanes if self._settings.gate else []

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
        self._changed()
