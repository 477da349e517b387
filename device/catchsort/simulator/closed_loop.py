"""Where the animals of a simulated belt really go, given what the gate's outputs did."""

import bisect
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from catchsort.core.animal import Animal
from catchsort.core.types import Frame
from catchsort.core.verdict import CHECK
from catchsort.model.judge import Judge
from catchsort.playback import Playback
from catchsort.protocol.events import AnimalEvent
from catchsort.settings import GateSettings, Settings
from catchsort.simulator.belt import Belt, TrueAnimal
from catchsort.simulator.scoring import score
from catchsort.sorting.outputs.recorded import Movement
from catchsort.sorting.position.encoder import Encoder
from catchsort.sorting.schedule import PUSHED_AT

TICK_S = 0.002


@dataclass(frozen=True)
class Fate:
    lane: str
    """The one that was open in its section when its centre reached the gate."""
    exposed_to: frozenset[str]
    """Every lane that stood open, or ajar, under the middle half of its body."""


class PhysicalGate:
    """Each section takes `lead_ms` to follow its outputs. `travel` is in mm, at each of `times`."""

    def __init__(
        self,
        settings: GateSettings,
        movements: Iterable[Movement],
        times: Sequence[float],
        travel: Sequence[float],
    ) -> None:
        self._settings, self._times, self._travel = settings, np.asarray(times), np.asarray(travel)
        self._furthest = np.maximum.accumulate(self._travel)
        self._switched: list[list[float]] = [[-np.inf] for _ in settings.wiring]
        self._lanes = [[CHECK] for _ in settings.wiring]
        for movement in movements:
            self._switched[movement.section].append(movement.time)
            self._lanes[movement.section].append(movement.lane)

    def fate(self, crossed: float, across_mm: float, length_mm: float) -> Fate:
        """For an animal whose centre crossed the centre line at that time and place."""
        settings = self._settings
        spans = [section.span for section in settings.wiring]
        section = next((number for number, (low, high) in enumerate(spans) if low <= across_mm < high), None)
        centre = float(np.interp(crossed, self._times, self._travel)) + (settings.distance_mm or 0)
        mark = centre + (0 if settings.aim == "front" else PUSHED_AT * length_mm)
        first, taken, last = (
            self._reaches(place) for place in (centre - length_mm / 4, mark, centre + length_mm / 4)
        )
        if section is None or taken == np.inf:
            return Fate(CHECK, frozenset({CHECK}))
        switched, lanes, lead = self._switched[section], self._lanes[section], settings.lead_ms / 1000
        exposed = lanes[bisect.bisect(switched, first - lead) - 1 : bisect.bisect(switched, last)]
        return Fate(lanes[bisect.bisect(switched, taken - lead / 2) - 1], frozenset(exposed))

    def _reaches(self, travel: float) -> float:
        """When the belt first gets that far."""
        after = int(np.searchsorted(self._furthest, travel))
        if after == len(self._furthest):
            return float(np.inf)
        step = np.s_[max(after - 1, 0) : after + 1]
        return float(np.interp(travel, self._travel[step], self._times[step]))


@dataclass(frozen=True)
class Sorted:
    truth: TrueAnimal
    fate: Fate
    event: AnimalEvent | None
    """None if it was not counted."""


class ClosedLoop:
    """Plays a belt through the pipeline. If the settings name an encoder, its pulses come from the belt."""

    def __init__(self, belt: Belt, settings: Settings, judge: Judge) -> None:
        assert settings.gate is not None and settings.belt.mm_per_px is not None
        self._belt, self._gate, self._scale = belt, settings.gate, settings.belt.mm_per_px
        self._encoder = Encoder() if settings.gate.encoder else None
        self._ticks, self._pulses = 0, 0
        self.movements: list[Movement] = []
        self.playback = Playback(settings, judge, moved=self.movements.append, odometer=self._encoder)

    def run(self, camera: Callable[[Iterator[Frame]], Iterable[Frame]] = iter) -> list[Sorted]:
        """`camera` may spoil, repeat or drop the frames."""
        events: list[AnimalEvent] = []
        for frame in camera(iter(self._belt)):
            self._turn_wheel(frame.time)
            events += self.playback.play(frame)
        return self.sorted(events + self.playback.finish(), self.movements, frame.time)

    def sorted(
        self, events: Sequence[AnimalEvent], movements: Iterable[Movement], until: float
    ) -> list[Sorted]:
        """The true animals, each with its event and where those movements sent it."""
        belt, scale = self._belt, self._scale
        times = [frame / belt.scene.fps for frame in range(round(until * belt.scene.fps) + 1)]
        gate = PhysicalGate(self._gate, movements, times, [belt.travel_at(time) * scale for time in times])
        seen = [
            Animal(
                each.frame,
                datetime.fromisoformat(each.time.replace("Z", "+00:00")).timestamp(),
                each.x,
                each.y,
                (),
                number,
            )
            for number, each in enumerate(events)
        ]
        told = {truth: events[animal.track] for truth, animal in score(belt, seen).pairs}
        sideways = belt.scene.direction in ("left", "right")
        return [
            Sorted(
                each,
                gate.fate(each.time, (each.y if sideways else each.x) * scale, each.extent * scale),
                told.get(each),
            )
            for each in belt.truth
        ]

    def _turn_wheel(self, until: float) -> None:
        while self._encoder and self._gate.encoder and (time := self._ticks * TICK_S) <= until:
            self.playback.run_until(time)
            step = self._gate.encoder.mm_per_pulse
            pulses = int(self._belt.travel_at(time) * self._scale // step)
            self._encoder.advance(time, (pulses - self._pulses) * step)
            self._ticks, self._pulses = self._ticks + 1, pulses
