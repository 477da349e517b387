"""The sorter of a belt or a chute: it opens each animal's lane, and says where the animal really went."""

import math
import threading
from collections import deque

from catchsort.core.animal import Animal
from catchsort.core.observation import Motion, Observation
from catchsort.core.reasons import Reason
from catchsort.core.verdict import CHECK, PASS
from catchsort.settings import GateSettings, LaneSettings
from catchsort.sorting.belt_map import BeltMap, Thing
from catchsort.sorting.lanes import Choice, choose_lane
from catchsort.sorting.layout import Layout
from catchsort.sorting.outputs.base import Outputs
from catchsort.sorting.passage import Passage
from catchsort.sorting.position.arrival import Arrival, DownChute, WithBelt
from catchsort.sorting.position.odometer import Odometer, Position
from catchsort.sorting.schedule import Opening, Schedule, mark
from catchsort.sorting.sorter import Judged, Result
from catchsort.sorting.trouble import Trouble

LATE_S = 0.01
STILL_MM_S, MOVED_MM = 10.0, 5.0
UNSURE_MM = 8.0
LONGEST_WAIT_S = {True: 0.02, False: 0.1}
"""Between steps while anything is near the gate: shorter where a wire may tell of a change of speed."""
LOOK_AHEAD_S, LOOK_AHEAD_BODIES = 0.15, 3
MOST_THINGS = 1000
SPECK_OF_VIEW = 0.04
"""What is smaller than this share of the view, and was not counted, holds up no test of the gate."""
CLEAR_FOR_S = 10.0
"""With no scale, how long the view must have been empty for the belt up to the gate to be taken as empty."""


class Gate:
    """`odometer` is None on a chute, where each animal has its own speed."""

    def __init__(
        self, settings: GateSettings, lanes: LaneSettings, outputs: Outputs, odometer: Odometer | None
    ) -> None:
        assert settings.distance_mm is not None
        self._settings, self._rules, self.outputs = settings, lanes, outputs
        self._arrival: Arrival
        if odometer is None:
            self._arrival = odometer = DownChute(settings.distance_mm)
        else:
            self._arrival = WithBelt(settings.distance_mm, odometer)
        self._odometer, self._map, self._trouble = odometer, BeltMap(self._arrival), Trouble()
        self._lock = threading.Lock()
        self._layout: Layout | None = None
        self.unfit: Reason | None = None
        self._halted: Reason | None = None
        self._unjudged: deque[Passage] = deque()
        self._results: list[Result] = []
        self._near: list[Thing] = []
        self._openings: list[Opening] | None = None
        """None when the schedule must be made again."""
        self._now = self._planned_at = self._moved_at = self._unmapped_at = -math.inf
        self._moved_from = self._longest = 0.0
        self._breaks = 0

    def faults(self, now: float) -> list[str]:
        unfit, layout = self.unfit and self.unfit.value, self._layout
        if self.unfit is Reason.UNPREDICTABLE and layout is not None:
            farthest = self._arrival.farthest_views * layout.view_mm
            unfit = f"the gate is too far down the chute: gate.distance_mm may be {farthest:.0f} at most"
        return [*filter(None, [unfit, self.outputs.fault, self._odometer.fault]), *self._trouble.faults(now)]

    def loaded(self, now: float) -> bool:
        with self._lock:
            moving = now - self._moved_at < self._settings.longest_stop_s
            speck = SPECK_OF_VIEW * self._layout.view_mm if self._layout else 0
            riding = moving and any(max(one.body.length, one.body.width) > speck for one in self._map.things)
            return now - self._unmapped_at < CLEAR_FOR_S or riding or bool(self._waiting())

    def restart(self, *, scaled: bool) -> None:
        with self._lock:
            self._use(None)
            self.unfit = None if scaled else Reason.NO_SCALE

    def see(self, time: float, observation: Observation, layout: Layout | None) -> list[Animal]:
        with self._lock:
            if changed := layout != self._layout:
                self._use(layout)
                self._moved_at = time
            if layout is None:
                self._unmapped_at = time if observation.detections else self._unmapped_at
            elif observation.detections is not None:
                motion, scale = observation.motion, layout.mm_per_px
                measured = motion.measured and not changed  # a new counter's travel starts afresh
                self._odometer.see(time, Motion(motion.travel * scale, motion.speed * scale, measured))
                self._map.see(time, observation, layout, self._odometer.position(time).blind)
                self._openings = None
            # Animals are on the map before they are judged, so that none slips through with a neighbour.
            self._unjudged.extend(map(self._admit, observation.animals))
        return list(observation.animals)

    def judged(self, judged: Judged) -> None:
        choice = choose_lane(judged.verdict, judged.size, self._rules)
        if choice.lane != CHECK and choice.lane not in self._settings.lanes:  # a rule's lane always is
            choice = Choice(CHECK, Reason.NO_PASS_LANE if choice.lane == PASS else Reason.NO_REJECT_LANE)
        with self._lock:
            passage = self._unjudged.popleft()
            passage.choice, self._openings = choice, None
            self._trouble.judged(choice.reason, self._now)
            self._results.append(Result(judged, choice, passage.settled))
            self._settle(passage)

    def results(self) -> list[Result]:
        with self._lock:
            results, self._results = self._results, []
        return results

    def halt(self, why: Reason | None) -> None:
        with self._lock:
            self._halted = why
            if why is not None:
                self._fail(why)
                self.outputs.set([None] * len(self._settings.wiring))

    def step(self, now: float) -> float | None:
        with self._lock:
            self._now, position = now, self._odometer.position(now)
            self._note_crossings(position)
            self._notice_trouble(position)
            if self._openings is None or now - self._planned_at > LOOK_AHEAD_S:
                self._openings, self._planned_at = self._plan(position), now
            lanes, wait = self._lanes(self._openings, position)
            self.outputs.set(lanes)
            longest = LONGEST_WAIT_S[self._odometer.wired]
            return min(wait, longest) if self._near or self.outputs.fault else None

    def _use(self, layout: Layout | None) -> None:
        """What has left the view lies well ahead of any animal still to come, so the map can start afresh."""
        self._fail(Reason.POSITION_LOST)
        if self._map.things:
            self._unmapped_at = self._now
        self._layout, self._map, self._openings = layout, BeltMap(self._arrival), None
        if layout is not None:
            too_far = (self._settings.distance_mm or 0) > self._arrival.farthest_views * layout.view_mm
            self.unfit = Reason.UNPREDICTABLE if too_far else None

    def _admit(self, animal: Animal) -> Passage:
        passage, failure = Passage(), self._halted or self.unfit
        if self._layout is None:
            failure = failure or Reason.POSITION_LOST
        else:
            body = self._map.admit(
                animal, passage, self._layout, self._odometer.position(animal.time).blind
            ).body
            self._longest, self._openings = max(body.length, 0.9 * self._longest), None
        if failure:
            self._end(passage, failure)
        return passage

    def _waiting(self) -> list[tuple[Thing, Passage]]:
        """The animals whose lane can still change."""
        return [
            (thing, thing.passage) for thing in self._map.things if thing.passage and not thing.passage.over
        ]

    def _plan(self, position: Position) -> list[Opening]:
        settings, travel = self._settings, position.travel
        moving = max(position.speed, 0) * (settings.lead_ms + settings.hold_ms) / 1000
        gone = [
            thing
            for thing in self._map.things
            if thing.extent.back + thing.extent.slack + moving + settings.blind_travel_mm < travel
            and (thing.passage is None or thing.passage.over)
        ]
        self._map.remove(gone)
        for thing in (excess := self._map.things[:-MOST_THINGS]):  # animals walk over a belt that stands
            if thing.passage is not None:
                self._end(thing.passage, Reason.TOO_MANY)
        self._map.remove(excess)
        ahead = LOOK_AHEAD_BODIES * (self._longest + moving) + max(position.speed, 0) * LOOK_AHEAD_S
        self._near = self._map.within(travel + ahead)
        return Schedule(settings, self._near, position.speed, position.blind).openings

    def _lanes(self, openings: list[Opening], position: Position) -> tuple[list[str | None], float]:
        """The lane for each section, and the seconds until that changes if the belt keeps its speed."""
        lanes: list[str | None] = [None] * len(self._settings.wiring)
        travel, speed = position.travel, position.speed
        if speed < STILL_MM_S:  # nothing needs a lane, and what reads as a stop may be a fault
            return lanes, math.inf
        jitter, edges, driven = speed * LATE_S, [math.inf], self.outputs.lanes
        # Where two windows overlap, the nearer animal has the last word.
        for opening in sorted(openings, key=lambda each: -abs(each.thing.body.centre - travel)):
            passage, body = opening.thing.passage, opening.thing.body
            assert passage is not None
            if not passage.opened and opening.start <= travel <= opening.latest and position.fresh:
                passage.opened, passage.late = True, travel - opening.start > jitter
            elif travel < opening.start - max(jitter, body.length / 4):  # the belt has backed up
                passage.opened = False
            edges.append(mark(body, self._settings))
            for section, (start, end) in opening.windows.items():
                edges += start, end
                held = jitter if driven[section] == opening.lane else 0
                if passage.opened and start - held <= travel < end:
                    lanes[section] = opening.lane
        return lanes, (min(edge for edge in edges if edge > travel) - travel) / speed

    def _note_crossings(self, position: Position) -> None:
        """An animal takes the lane that is open in its section, whatever was planned for it."""
        shut_at = self._now + self._settings.lead_ms / 1000
        overrun = position.overrun and self._odometer.position(shut_at).overrun
        for thing, passage in self._waiting():
            line = self._taken_at(thing, passage, overrun)
            if position.travel < line:
                if passage.taken is not None:  # the reckoning had run ahead of a belt that slowed
                    passage.taken = self._openings = None
                continue
            if passage.taken is None:
                passage.taken = self._open_lane(thing)
                passage.late = passage.late or not passage.opened or bool(overrun)
                if passage.choice is None:
                    passage.obstacle = Reason.NOT_JUDGED
                elif not position.fresh:
                    passage.obstacle = passage.obstacle or Reason.POSITION_LOST
            if overrun or position.measured >= line or position.travel >= thing.body.back + thing.body.length:
                self._end(passage, None)

    def _notice_trouble(self, position: Position) -> None:
        self._moved_from = min(self._moved_from, position.travel)
        if position.travel - self._moved_from > MOVED_MM:
            self._moved_from, self._moved_at = position.travel, self._now
        if self.outputs.fault:
            self._fail(Reason.GATE_FAULT)
        elif position.breaks != self._breaks:
            self._fail(Reason.POSITION_LOST)
        elif self._now - self._moved_at > self._settings.longest_stop_s:
            self._fail(Reason.BELT_STOPPED)  # live animals walk away from where they were seen
        self._breaks = position.breaks
        for thing, passage in self._waiting():
            if passage.opened:
                continue
            if position.blind - thing.blind > self._settings.blind_travel_mm:
                self._end(passage, Reason.POSITION_LOST)
            elif (
                thing.body.slack > thing.body.length / 2
                and thing.body.front - thing.body.slack < position.travel
            ):
                self._end(passage, Reason.UNPREDICTABLE)

    def _fail(self, why: Reason) -> None:
        """Send every animal on its way to `check`, but for one that the gate can no longer shut out."""
        for thing, passage in self._waiting():
            if passage.opened and passage.taken is None and why is not Reason.GATE_FAULT:
                travel, speed = self._odometer.position(self._now)[:2]
                if travel + speed * (self._settings.lead_ms / 1000 + LATE_S) >= self._taken_at(
                    thing, passage
                ):
                    passage.taken, passage.late = self._open_lane(thing), True
            self._end(passage, why)

    def _taken_at(self, thing: Thing, passage: Passage, overrun: float = 0) -> float:
        """A belt may halt near the mark, or run on unseen. What may be in `pass` is recorded there."""
        passing = passage.opened and self._open_lane(thing) == PASS
        return mark(thing.body, self._settings) - passing * max(UNSURE_MM, overrun)

    def _open_lane(self, thing: Thing) -> str:
        sections = zip(self._settings.wiring, self.outputs.lanes, strict=True)
        lanes = [lane or CHECK for section, lane in sections if thing.core.reaches(section.span)]
        return lanes[len(lanes) // 2] if lanes else CHECK

    def _end(self, passage: Passage, failure: Reason | None) -> None:
        if not passage.over:
            passage.failure, passage.over, self._openings = failure, True, None
            self._settle(passage)

    def _settle(self, passage: Passage) -> None:
        if (outcome := passage.outcome) is not None:
            self._trouble.sorted(outcome, self._now)
            passage.settled.set_result(outcome)
