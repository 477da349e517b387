"""Takes frames to sightings, and keeps the gate told where the belt is."""

import dataclasses
import threading
import time
from collections.abc import Callable, Sequence

from catchsort.core.animal import Animal
from catchsort.core.errors import SettingsError
from catchsort.core.types import Box, Direction, Frame, Image
from catchsort.protocol.commands import Setup
from catchsort.sorting.gate import BeltReading, Gate
from catchsort.station.judging import Seen
from catchsort.station.remote.choices import SavedChoices
from catchsort.station.vitals import Pace
from catchsort.vision.viewport import Viewport
from catchsort.vision.watcher import BeltWatcher


class Watching:
    """Nothing here waits for a disk, a network or a model."""

    def __init__(
        self, kept: SavedChoices, gate: Gate | None, pace: Pace, seen: Callable[[Seen], None]
    ) -> None:
        self._kept, self._gate, self._pace, self._seen = kept, gate, pace, seen
        self._watcher: BeltWatcher | None = None
        self._made_for: tuple[Box | None, Direction | None, tuple[int, ...]] | None = None
        self._image: Image | None = None
        self._busy = threading.Lock()
        self.speed = 0.0
        self.fault: str | None = None

    @property
    def direction(self) -> Direction | None:
        watcher = self._watcher
        return watcher.direction if watcher else None

    def snapshot(self) -> tuple[Image, Sequence[Box]] | None:
        """The newest frame and what is on the belt in it. For any thread."""
        with self._busy:
            image, watcher = self._image, self._watcher
            return None if image is None else (image, watcher.boxes if watcher else ())

    def see(self, frame: Frame, *, blind: bool) -> None:
        """`blind` marks a frame from a camera that has a fault."""
        began, setup = time.monotonic(), self._kept.setup
        if self._made_for != (setup.region, setup.direction, frame.image.shape):
            self._begin(setup, frame.image)
        watcher = self._watcher
        with self._busy:
            self._image = frame.image
            if watcher is None:
                return
            watcher.views, watcher.measure = self._pace.views, setup.mm_per_px is not None
            sightings = watcher.update(frame)
        self.speed = watcher.speed
        if self._gate is not None:
            known = watcher.position_known and not blind
            self._gate.follow(BeltReading(frame.time, watcher.travel, self.speed, known))
        for sighting in sightings:
            self._pass_on(dataclasses.replace(sighting, doubt="partly seen") if blind else sighting)
        self._pace.watched(time.monotonic() - began)

    def flush(self) -> None:
        """Pass on the animals that have crossed the line and were waiting for a better view."""
        for sighting in self._watcher.flush() if self._watcher else ():
            self._pass_on(sighting)
        self._watcher = self._made_for = None

    def _begin(self, setup: Setup, image: Image) -> None:
        self.flush()
        if self._gate is not None:
            self._gate.restart_odometer()
        self._made_for = setup.region, setup.direction, image.shape
        try:
            check_region(setup.region, image)
        except SettingsError as error:
            self.fault = str(error)
        else:
            self._watcher = BeltWatcher(
                region=setup.region, direction=setup.direction, views=self._pace.views
            )
            self.fault = None

    def _pass_on(self, sighting: Animal) -> None:
        mm_per_px, direction = self._kept.setup.mm_per_px, self.direction
        assert direction is not None  # the watcher reports no animal before it knows
        passage = self._gate.admit(sighting, direction, mm_per_px) if self._gate else None
        self._seen(Seen(sighting, self._kept.lot, mm_per_px, passage, time.monotonic()))


def check_region(region: Box | None, image: Image) -> None:
    """Raises SettingsError for a region that the watcher would refuse."""
    Viewport(image.shape, region, "right")
