"""What the remote handlers may do to a running station."""

import contextlib
import sqlite3
from collections.abc import Sequence

from pydantic import ValidationError

from catchsort.core.errors import CameraError, GateError, ModelError, StateError
from catchsort.core.types import Box, Image
from catchsort.model.judge import Judge
from catchsort.protocol.commands import Setup
from catchsort.protocol.events import AnimalEvent
from catchsort.station.stages import Stages
from catchsort.station.watching import check_region


class Controls:
    """Implements `StationControl`."""

    def __init__(self, stages: Stages) -> None:
        self._stages = stages

    def set_lot(self, lot: str | None) -> None:
        self._stages.kept.change(lot=lot)
        self._stages.reporter.wake()

    def snapshot(self) -> tuple[Image, Sequence[Box]]:
        if (latest := self._stages.watching.snapshot()) is None:
            raise CameraError(
                f"The camera has given no picture: {self._stages.camera.fault or 'it is starting'}."
            )
        return latest

    def setup(self) -> Setup:
        setup = self._stages.kept.setup
        return setup.model_copy(update={"direction": setup.direction or self._stages.watching.direction})

    def apply_setup(self, setup: Setup) -> None:
        if setup.region is not None:
            check_region(setup.region, self.snapshot()[0])
        self._stages.kept.change(setup=setup)

    def gate_lanes(self) -> Sequence[str]:
        gate = self._stages.settings.gate
        return list(gate.pins) if gate else []

    def test_gate(self, lane: str) -> None:
        if self._stages.gate is None:
            raise GateError("This station has no gate.")
        self._stages.gate.test(lane)

    def switch_judge(self, judge: Judge) -> None:
        gate = self._stages.gate
        if judge.demo and gate is not None and gate.real:
            raise ModelError("This is a demo model, and the station has a real gate.")
        self._stages.judging.switch(judge)
        self._stages.reporter.wake()

    def stored_events(self, stream: str, first: int, last: int) -> Sequence[AnimalEvent]:
        store = self._stages.store()
        if store is None or store.progress.stream != stream:
            return []
        try:
            rows = store.read(first, last)
        except sqlite3.Error as error:
            raise StateError(f"The station cannot read its events: {error}.") from error
        events = []
        for _, payload in rows:
            with contextlib.suppress(ValidationError):  # one damaged row holds back no others
                events.append(AnimalEvent.model_validate_json(payload))
        return events

    def send_photos(self, stream: str, seqs: Sequence[int]) -> None:
        self._stages.photo_sender.ask_for(stream, seqs)
