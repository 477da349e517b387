"""A map of all that is on its way to the gate: animals, things never counted, and belt never seen."""

from collections import deque
from dataclasses import dataclass, field

from catchsort.core.animal import Animal
from catchsort.core.observation import Observation
from catchsort.sorting.layout import Footprint, Layout, Patch
from catchsort.sorting.passage import Passage
from catchsort.sorting.position.arrival import Arrival

EDGE = 0.01
"""A box within this share of the view from its end may be cut off by it."""
LONG = 0.6
"""Belt that runs under something that covers this share of the view's length has not been seen."""
SAME_SIZE = 0.25
COVERED = 0.7
"""The share of a track that animals must cover for it to be taken for one of them."""
PATH = 8


@dataclass(eq=False)
class Thing:
    track: int
    body: Footprint
    core: Footprint
    """The middle half of the body. An animal goes where that goes."""
    extent: Footprint
    """The body and whatever was last seen joined to it."""
    blind: float
    """The odometer's blind travel when it was last seen."""
    first_look: int
    last_look: int
    path: deque[tuple[float, float]] = field(default_factory=lambda: deque(maxlen=PATH))
    passage: Passage | None = None
    """None unless it was counted as an animal."""
    strips: list[Footprint] = field(default_factory=list)
    """They cover the body more closely."""

    @property
    def cover(self) -> list[Footprint]:
        """All of it: each strip grown as the extent has outgrown the body."""
        front, back, low, high = (now - was for now, was in zip(self.extent[:4], self.body, strict=False))
        grown = [
            Footprint(one.front + front, one.back + back, one.low + low, one.high + high, *self.extent[4:])
            for one in self.strips
        ]
        return grown or [self.extent]


class BeltMap:
    def __init__(self, arrival: Arrival) -> None:
        self._arrival = arrival
        self._tracked: dict[int, Thing] = {}
        self._look = 0
        self.things: list[Thing] = []

    def see(self, time: float, observation: Observation, layout: Layout, blind: float) -> None:
        self._look += 1
        for detection in observation.detections or ():
            self._place(detection.track, time, layout.of_box(detection.box), layout, blind)
        for number, box in enumerate(observation.hidden, 1):
            # What passes behind a smaller blind spot is seen before it or after it.
            if (patch := layout.of_box(box)).front - patch.back > LONG * layout.view_mm:
                self._place(-number, time, patch, layout, blind)
        flickers = [
            thing
            for thing in self.things
            if thing.first_look == thing.last_look == self._look - 1 and self._would_show(thing, time, layout)
        ]
        self.remove(flickers)

    def admit(self, animal: Animal, passage: Passage, layout: Layout, blind: float) -> Thing:
        thing = self._tracked.get(animal.track)
        speed, path = animal.speed * layout.mm_per_px, thing.path if thing else ()
        body, core, *strips = (
            self._arrival.footprint(animal.time, layout.of_animal(animal, reach), path, speed)
            for reach in (animal.reach, animal.core, *animal.strips)
        )
        if thing is None or thing.passage is not None:
            thing = self._add(animal.track, body, blind)
        thing.body, thing.extent, thing.passage = body, body.around(thing.extent), passage
        thing.core, thing.strips = core if animal.core else body.core(), strips
        return thing

    def within(self, travel: float) -> list[Thing]:
        """What will have reached the gate by that travel. A track that was an animal's is left out."""
        near = [thing for thing in self.things if thing.extent.front - thing.extent.slack < travel]
        animals = [thing for thing in near if thing.passage is not None]
        return [thing for thing in near if thing.passage is not None or not _was_one_of(thing, animals)]

    def remove(self, gone: list[Thing]) -> None:
        for thing in gone:
            self.things.remove(thing)
            if self._tracked.get(thing.track) is thing:
                del self._tracked[thing.track]

    def _place(self, track: int, time: float, patch: Patch, layout: Layout, blind: float) -> None:
        edge = (0.5 - EDGE) * layout.view_mm
        whole = -edge < patch.back and patch.front < edge
        thing = self._tracked.get(track)
        if thing is not None and thing.passage is not None and blind - thing.blind > thing.body.length:
            thing = None  # after so long unseen, its track may have passed to another animal
        if thing is not None and whole:
            thing.path.append((time, patch.centre))
        seen = self._arrival.footprint(time, patch, thing.path if thing else ())
        if thing is None:
            self._add(track, seen, blind).path.extend([(time, patch.centre)] * whole)
            return
        thing.last_look, thing.blind = self._look, blind
        if patch.front - patch.back > LONG * layout.view_mm:
            seen = seen.around(thing.extent)
        elif patch.front >= edge:  # what has left the view is still there
            seen = seen._replace(front=min(seen.front, seen.back - thing.extent.length))
            seen = seen._replace(low=min(seen.low, thing.extent.low), high=max(seen.high, thing.extent.high))
        if thing.passage is None or (
            whole and not thing.passage.opened and self._has_strayed(thing.body, seen)
        ):
            thing.body, thing.core, thing.strips = seen, seen.core(), []
        thing.extent = thing.body.around(seen)

    def _add(self, track: int, body: Footprint, blind: float) -> Thing:
        thing = self._tracked[track] = Thing(track, body, body.core(), body, blind, self._look, self._look)
        self.things.append(thing)
        return thing

    def _has_strayed(self, body: Footprint, seen: Footprint) -> bool:
        """A box of another size is of two animals, or of part of one."""
        size = max(body.length, body.width)
        along = seen.front + seen.back - body.front - body.back
        across = seen.low + seen.high - body.low - body.high
        alike = abs(seen.length - body.length) + abs(seen.width - body.width) < SAME_SIZE * size
        return alike and max(abs(along), abs(across)) / 2 > self._arrival.drift * size

    def _would_show(self, thing: Thing, time: float, layout: Layout) -> bool:
        """Whether a thing that was seen once would still be in view, if it were more than a glint."""
        end = layout.view_mm / 2
        leaving = self._arrival.footprint(time, Patch(end, end, 0, 0, end), ())
        return thing.passage is None and thing.extent.front > leaving.front


def _was_one_of(thing: Thing, animals: list[Thing]) -> bool:
    """Whether it was an animal's earlier or later track, or a claw seen alone at an end of the view."""
    fleeting = len(thing.path) < 2
    covered = sum(
        thing.extent.shared_area(animal.extent)
        for animal in animals
        if fleeting or thing.last_look < animal.first_look or thing.first_look > animal.last_look
    )
    return covered > COVERED * thing.extent.length * thing.extent.width
