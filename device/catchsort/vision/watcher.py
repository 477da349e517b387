"""Watches a belt, and reports each animal once as it crosses the centre line."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from typing import get_args

from catchsort.core.animal import Animal
from catchsort.core.types import Box, Direction, Frame
from catchsort.vision.lookout import Lookout
from catchsort.vision.stillness import Stillness

log = logging.getLogger(__name__)

_LIKELY = 0.08
"""The share of a view by which things must move one way before that is taken for the direction."""
_SURE = 1.5
"""The lead over the opposite way that settles it; a fifth of this rules out the other two."""
_SIDEWAYS = ("left", "right")


class BeltWatcher:
    """Distances are in the frame's pixels, and positive in the direction of travel.

    Without a direction it watches all four, and reports the one in which things have moved farthest.
    """

    def __init__(
        self,
        *,
        region: Box | None = None,
        direction: Direction | None = None,
        views: int = 2,
        measure: bool = True,
    ) -> None:
        self.direction = direction
        self.views = views
        """The most views that a sighting carries. Fewer cost less."""
        self.measure = measure
        """Whether sightings carry a length."""
        self._region = region
        self._directions: tuple[Direction, ...] = (direction,) if direction else get_args(Direction)
        self._lookouts: dict[Direction, Lookout] = {}
        self._withheld: dict[Direction, list[Animal]] = {way: [] for way in self._directions}
        self._shape: tuple[int, ...] = ()
        self._time = 0.0
        self._origin = 0.0
        self._turned = False
        self._stillness = Stillness()

    def update(self, frame: Frame) -> list[Animal]:
        """The animals that have crossed since the last call."""
        if frame.image.shape != self._shape or frame.time < self._time:
            self._origin = self.travel
            self._lookouts = {
                way: Lookout(frame, self._region, way, on_trial=len(self._directions) > 1)
                for way in self._directions
            }
            self._shape = frame.image.shape
        self._time = frame.time
        if self.direction is None and not self._stillness.broken(frame):
            return []
        views = max(1, self.views)
        return self._report(
            {way: one.update(frame, views, self.measure) for way, one in self._lookouts.items()}
        )

    def flush(self) -> list[Animal]:
        """At the end of a recording, the animals that crossed in its last frames."""
        views = max(1, self.views)
        return self._report({way: one.flush(views, self.measure) for way, one in self._lookouts.items()})

    def watch(self, frames: Iterable[Frame]) -> list[Animal]:
        """Every sighting in a whole recording."""
        return [sighting for frame in frames for sighting in self.update(frame)] + self.flush()

    @property
    def travel(self) -> float:
        """The odometer at the latest frame."""
        if (lookout := self._lookout) is None:
            return self._origin
        odometer = lookout.odometer
        return (
            self._origin
            + (odometer.travel + odometer.speed * (self._time - odometer.time)) * lookout.viewport.zoom
        )

    @property
    def speed(self) -> float:
        """In pixels a second; negative while the belt backs up."""
        return 0.0 if (lookout := self._lookout) is None else lookout.odometer.speed * lookout.viewport.zoom

    @property
    def position_known(self) -> bool:
        """False while `travel` cannot be trusted, which leaves animals past the camera unaccounted for."""
        return (lookout := self._lookout) is not None and lookout.odometer.known and not self._turned

    @property
    def boxes(self) -> list[Box]:
        """Around whatever is on the belt now."""
        if (lookout := self._lookout or next(iter(self._lookouts.values()), None)) is None:
            return []
        blobs, odometer = lookout.blobs, lookout.odometer
        ahead = odometer.speed * (self._time - odometer.time) * blobs.riding
        left, right = ((edge + ahead).clip(0, lookout.viewport.along) for edge in (blobs.left, blobs.right))
        return [
            lookout.viewport.frame_box(*box) for box in zip(left, blobs.top, right, blobs.bottom, strict=True)
        ]

    def track_of(self, blob: int) -> int:
        """The number of the animal in one of `boxes`; 0 until it has had a close-up."""
        return (self._lookout and self._lookout.census.track_of(blob)) or 0

    @property
    def _lookout(self) -> Lookout | None:
        return self._lookouts.get(self.direction) if self.direction else None

    def _report(self, found: dict[Direction, list[Animal]]) -> list[Animal]:
        self._turned = False
        for way, sightings in found.items():
            self._withheld[way] += sightings
        if len(self._directions) > 1:
            self._learn_direction()
        if self.direction is None:
            return []
        sightings, self._withheld[self.direction] = self._withheld[self.direction], []
        return [replace(one, travel=one.travel + self._origin, speed=self.speed) for one in sightings]

    def _learn_direction(self) -> None:
        proofs = {way: lookout.proof or 0.0 for way, lookout in self._lookouts.items()}
        leader = max(proofs, key=proofs.__getitem__, default=None)
        if leader is None or proofs[leader] < _LIKELY:
            return
        if leader != self.direction:
            log.info("Animals move %s in the picture", leader)
            self._turned = self.direction is not None
            self.direction = leader
        for way, proof in proofs.items():
            if proofs[leader] - proof > (_SURE if (way in _SIDEWAYS) == (leader in _SIDEWAYS) else _SURE / 5):
                del self._lookouts[way], self._withheld[way]
        self._directions = tuple(self._lookouts)
        if len(self._directions) == 1:
            self._lookouts[leader].proof = None
