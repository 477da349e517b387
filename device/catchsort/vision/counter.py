"""Counts the animals that cross the centre line of a belt or a chute."""

from catchsort.core.animal import Animal
from catchsort.core.observation import Detection, Motion, Observation
from catchsort.core.types import Box, Direction, Frame
from catchsort.vision.viewport import Viewport
from catchsort.vision.watcher import BeltWatcher


class LineCounter:
    """A `Counter` for frames of one size."""

    def __init__(
        self, *, region: Box | None = None, direction: Direction | None = None, views: int = 2
    ) -> None:
        self.views = views
        self._watcher = BeltWatcher(region=region, direction=direction, views=views)

    @property
    def direction(self) -> Direction | None:
        return self._watcher.direction

    @property
    def warnings(self) -> tuple[str, ...]:
        return ()

    def update(self, frame: Frame) -> Observation:
        watcher = self._watcher
        watcher.views = self.views
        animals = tuple(watcher.update(frame))
        motion = Motion(watcher.travel, watcher.speed, watcher.position_known)
        detections = tuple(Detection(watcher.track_of(i), box) for i, box in enumerate(watcher.boxes))
        return Observation(animals, detections, (), motion)

    def flush(self) -> tuple[Animal, ...]:
        return tuple(self._watcher.flush())


def check_region(region: Box | None, width: int, height: int, direction: Direction | None = None) -> None:
    """Raises SettingsError for a region in which animals cannot be counted."""
    Viewport((height, width), region, direction or "right")
