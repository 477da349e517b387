"""Counts the animals that cross the centre line of a belt or a chute."""

import logging
from collections import deque
from collections.abc import Iterable
from dataclasses import replace

from catchsort.core.animal import Animal
from catchsort.core.observation import Motion, Observation
from catchsort.core.types import Box, Direction, Frame
from catchsort.vision.count import troubles
from catchsort.vision.count.flow import Flow
from catchsort.vision.track.heading import Heading
from catchsort.vision.viewport import check_region

__all__ = ["LineCounter", "check_region", "count"]

log = logging.getLogger(__name__)

_BACKLOG = 24
"""Looks that are gone through again once the direction is learnt, so that the first animals count."""
_SETTLED = 8
"""Once this many animals have been counted, a learnt direction stays."""
_AGAINST = 3
"""Tracks that must go another way before a direction is doubted; fewer while fewer have been counted."""
_BELT_RUN = 0.5
"""Lengths of the view that a belt must be seen to run, sideways, for that to be the direction."""
_THING = 0.002
"""The share of the view over which a blob is no mere speck."""
_PATIENCE = 3.0
"""Seconds with things in view after which a direction should have been learnt."""


class LineCounter:
    """A `Counter` for frames of one size. It keeps the last few frames, so they must not be overwritten."""

    def __init__(
        self,
        *,
        region: Box | None = None,
        direction: Direction | None = None,
        views: int = 2,
        gated: bool = False,
    ) -> None:
        """A `gated` belt is looked at more often, since its gate must know at once when it stops."""
        self.views, self._gated = views, gated
        self.direction = direction
        self.warnings: tuple[str, ...] = ()
        self._region, self._given = region, direction
        self._flow: Flow | None = None
        self._heading = Heading()
        self._backlog: deque[tuple[Frame, bool]] = deque()
        self._start: Frame | None = None
        """The frame from which the background is taken on starting again."""
        self._busy = 0.0
        self._by_belt = False
        """The direction was learnt from the belt itself."""

    def update(self, frame: Frame) -> Observation:
        if self._flow is None:
            check_region(self._region, frame.shape[1], frame.shape[0], self.direction)
            self._flow = Flow(frame, self._region, self.direction, gated=self._gated)
            self._start = None if self.direction else frame
            return Observation(detections=self._flow.detections)
        before = self._flow.look.frame.time
        animals = self._flow.update(frame, max(1, self.views))
        if animals is not None:
            self._heading.update(self._flow.tracker.tracks, self._flow.viewport)
            if self._given is None and self._flow.counted < _SETTLED:
                animals += self._learn_direction(self._flow, frame, frame.time - before)
            elif self._start:
                self._start = None
            self.warnings = self._warnings(self._flow, frame)
        flow = self._flow
        motion = flow.motion(frame.time) if self.direction else Motion()
        if animals is None:
            return Observation(hidden=flow.hidden, motion=replace(motion, measured=False))
        return Observation(tuple(animals), flow.detections, flow.hidden, motion)

    def flush(self) -> tuple[Animal, ...]:
        return tuple(self._flow.flush(max(1, self.views))) if self._flow else ()

    def _learn_direction(self, flow: Flow, frame: Frame, seconds: float) -> list[Animal]:
        """Starts again in the new direction, if there is one, and returns what that counts."""
        self._busy += seconds * any(blob.area > _THING * flow.look.mask.size for blob in flow.look.blobs[:1])
        if flow.counted:
            self._backlog.clear()
            self._start = frame
        else:
            self._remember(frame, empty=not flow.look.blobs)
        way = self._heading.leader(_AGAINST if self._by_belt else min(max(flow.counted, 1), _AGAINST))
        # Animals that ride packed together make no tracks to go by, but the belt shows its own way.
        if self.direction is None and way is None and abs(flow.belt_views) > _BELT_RUN:
            way, self._by_belt = "right" if flow.belt_views > 0 else "left", True
        elif self._by_belt and flow.belt_views > _BELT_RUN:
            return []
        if way is None or way == self.direction:
            return []
        log.info("Animals move %s in the picture", way)
        self.direction = way
        self._flow = flow = Flow(self._start or frame, self._region, way, gated=self._gated)
        animals = [one for past, _ in self._backlog for one in flow.update(past, max(1, self.views)) or ()]
        return animals

    def _remember(self, frame: Frame, *, empty: bool) -> None:
        self._backlog.append((frame, empty))
        if len(self._backlog) > _BACKLOG:
            oldest, was_empty = self._backlog.popleft()
            if was_empty or self._start is None or oldest.time - self._start.time > _PATIENCE:
                self._start = oldest

    def _warnings(self, flow: Flow, frame: Frame) -> tuple[str, ...]:
        if self.direction is None:
            return (troubles.NO_DIRECTION,) if self._busy > _PATIENCE else ()
        way = self._heading.leader(_AGAINST)
        if way and way != self.direction and not self._heading.supports(self.direction):
            return (troubles.wrong_direction(self.direction, way),)
        spots = [troubles.blocked(spot, frame.shape[1], frame.shape[0]) for spot in flow.hidden[:1]]
        return (*spots, *flow.troubles.warnings)


def count(
    frames: Iterable[Frame], *, region: Box | None = None, direction: Direction | None = None, views: int = 2
) -> list[Animal]:
    """Every animal in a whole recording."""
    counter = LineCounter(region=region, direction=direction, views=views)
    return [animal for frame in frames for animal in counter.update(frame).animals] + list(counter.flush())
