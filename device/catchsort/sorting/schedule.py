"""Decides over which stretch of travel each section opens which lane. No threads, pins or clocks here.

An animal needs its lane open for its core. A lane stays shut to the whole of anything that was not judged
fit for it, and to the core of any animal that is going elsewhere. So a doubtful pair sends its own two to
`check`, and their neighbours only if the gate cannot move between them either.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from catchsort.core.reasons import Reason
from catchsort.core.verdict import CHECK, REJECT
from catchsort.settings import GateSettings
from catchsort.sorting.belt_map import Thing
from catchsort.sorting.layout import Footprint

SPECK = 0.15
"""Something shorter than this share of an animal is no reason to hold it back."""
PUSHED_AT = 0.2
"""How far behind its centre, as a share of its length, a pusher has done with an animal."""


@dataclass(frozen=True)
class Opening:
    """Places are those at which the outputs are switched, so they lie ahead by the gate's lead."""

    thing: Thing
    lane: str
    start: float
    latest: float
    """Opened after this, the lane would miss the animal."""
    windows: dict[int, tuple[float, float]]
    """For each section, from where to where it is open."""


class Schedule:
    """Holds for one speed of the belt. `blind` is the odometer's blind travel so far."""

    def __init__(self, settings: GateSettings, things: Sequence[Thing], speed: float, blind: float) -> None:
        self._settings, self._blind = settings, blind
        self._lead, self._hold = (max(speed, 0) * ms / 1000 for ms in (settings.lead_ms, settings.hold_ms))
        self._spans = [section.span for section in settings.wiring]
        self._lanes = {thing: _lane(thing) for thing in things}
        self._stretches = {thing: self._stretch(thing, thing.extent) for thing in things}
        while (openings := self._try()) is None:
            pass
        self.openings = openings

    def _try(self) -> list[Opening] | None:
        """None if an animal had to be held back, which may hold back another."""
        wanting = [(thing, lane) for thing, lane in self._lanes.items() if lane != CHECK]
        found = [self._opening(thing, lane) for thing, lane in wanting]
        for (thing, _), opening in zip(wanting, found, strict=True):
            assert thing.passage is not None
            thing.passage.obstacle = opening if isinstance(opening, Reason) else None
            if isinstance(opening, Reason):
                self._lanes[thing] = CHECK
        openings = [opening for opening in found if isinstance(opening, Opening)]
        return openings if len(openings) == len(found) else None

    def _opening(self, thing: Thing, lane: str) -> Opening | Reason:
        assert thing.passage is not None
        body, core, lead, hold = thing.body, thing.core, self._lead, self._hold
        aim = body.front if self._settings.aim == "front" else body.centre
        first, last = max(aim, core.front) - lead, core.back + hold
        widest = aim - body.slack - lead, body.back + body.slack + hold
        barred = [
            (other, area)
            for other, (shut_by, free_from) in self._stretches.items()
            if shut_by < widest[1] and free_from > widest[0]
            for area in self._barred(other, thing, lane)
        ]
        windows = {}
        for section, span in enumerate(self._spans):
            if not body.reaches(span):
                continue
            start, end = widest
            for other, area in barred:
                if not area.reaches(span):
                    continue
                shut_by, free_from = self._stretch(other, area)
                if free_from <= first:
                    start = max(start, free_from)
                elif shut_by >= last or (thing.passage.opened and shut_by > first):
                    end = min(end, shut_by)
                elif core.reaches(span):
                    return Reason.NOT_CLEAR if other.passage is None else Reason.TOO_CLOSE
                else:
                    break  # only a limb lies in this section
            else:
                windows[section] = start, end
        if not any(core.reaches(self._spans[section]) for section in windows):
            return Reason.NO_SECTION
        start = min(start for start, _ in windows.values())
        return Opening(thing, lane, start, mark(body, self._settings) - lead, windows)

    def _stretch(self, thing: Thing, area: Footprint) -> tuple[float, float]:
        """From where to where a lane must be shut to keep this part of a thing out."""
        slack = area.slack + self._blind - thing.blind
        return area.front - slack - self._lead, area.back + slack + self._hold

    def _barred(self, other: Thing, thing: Thing, lane: str) -> list[Footprint]:
        """The parts of another thing that must not meet this animal's lane."""
        if self._lanes[other] == lane:
            return []
        if other.passage is None:
            size = max(other.extent.length, other.extent.width)
            harmless = lane == REJECT or size < SPECK * max(thing.body.length, thing.body.width)
            return [] if harmless else [other.extent]
        fit = lane == REJECT or (other.passage.choice is not None and other.passage.choice.lane == lane)
        return [other.core] if fit else other.cover


def mark(body: Footprint, settings: GateSettings) -> float:
    """The travel at which an animal has taken a lane."""
    return body.centre + (0 if settings.aim == "front" else PUSHED_AT * body.length)


def _lane(thing: Thing) -> str:
    passage = thing.passage
    if passage is None or passage.choice is None or passage.failure:
        return CHECK
    return passage.taken or passage.choice.lane
