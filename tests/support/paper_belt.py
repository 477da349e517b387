"""A belt of boxes that drives a real gate with no pictures, so that thousands of animals take seconds."""

import random
from dataclasses import dataclass, field

from catchsort.core.animal import Animal, Measurements
from catchsort.core.observation import Detection, Motion, Observation
from catchsort.core.reasons import Reason
from catchsort.core.verdict import Call, Verdict
from catchsort.settings import GateSettings, LaneSettings
from catchsort.simulator.closed_loop import PhysicalGate
from catchsort.sorting.gate import Gate
from catchsort.sorting.layout import Layout
from catchsort.sorting.outputs.recorded import RecordedOutputs
from catchsort.sorting.position.by_eye import ByEye
from catchsort.sorting.position.encoder import Encoder
from catchsort.sorting.sorter import Judged

VIEW, WIDTH, TICK = 600, 400, 0.002
"""A pixel is a millimetre."""
LAYOUT = Layout((0, 0, VIEW, WIDTH), "right", 1)
CALLS = {"pass": Call("healthy"), "reject": Call("sick"), "check": Call("healthy", reason=Reason.DOUBTFUL)}
PINS = {"pass": 17, "reject": 27}
FOUR = [
    {"from_mm": 100 * n, "to_mm": 100 * (n + 1), "pins": {"pass": 2 * n + 4, "reject": 2 * n + 5}}
    for n in range(4)
]


@dataclass(eq=False)
class Box:
    """It crosses the centre line when the belt has run `at`. With no lane it is seen, but never counted."""

    at: float
    lane: str | None = "pass"
    y: float = 200
    length: float = 100
    width: float = 40
    judged_after: float = 0.01
    seen: tuple[float, float] = (0, VIEW)
    shape: dict = field(default_factory=dict)
    """Its `core` and `strips`, if it does not fill its box."""
    crossed: float | None = None
    counted: bool = False
    result: object = None
    fate: object = None

    @property
    def outcome(self):
        return self.result.outcome.result(0)

    @property
    def told(self):
        return self.outcome.lane, self.outcome.reason, self.outcome.gate


@dataclass
class PaperBelt:
    """The functions take the time. `camera` gives None, "dropped" or "frozen"; `pace` a share of `speed`."""

    boxes: list[Box]
    gate: dict = field(default_factory=dict)
    speed: float = 500
    pace: object = lambda time: 1
    camera: object = lambda time: None
    plain: bool = False
    """Only what rides on the belt shows its travel."""
    encoder: object = None
    """Gives the share of the belt's travel that an encoder counts."""
    running: object = None
    chute: bool = False
    hidden: tuple = ()
    noise: float = 0
    each_tick: object = lambda belt: None

    def __post_init__(self):
        pins = {} if "sections" in self.gate else {"pins": PINS}
        self.settings = GateSettings.model_validate({"distance_mm": 500, **pins, **self.gate})
        self.now, self.movements, self.travel = 0.0, [], 0.0
        self.outputs = RecordedOutputs(len(self.settings.wiring), lambda: self.now, self.movements.append)
        self.odometer = (
            Encoder() if self.encoder else ByEye(self.running and (lambda: self.running(self.now)))
        )
        self.sorter = Gate(self.settings, LaneSettings(), self.outputs, None if self.chute else self.odometer)
        self.sorter.restart(scaled=True)
        self._motion, self._looked_at, self._error = Motion(), 0.0, 0.0
        self._waiting, self._random = [], random.Random(0)

    def run(self, seconds=None):
        end = max(box.at for box in self.boxes) + self.settings.distance_mm + 600
        self._coming = sorted(enumerate(self.boxes, 1), key=lambda each: each[1].at)
        self._in_view, times, travel, pulses, step_at = [], [], [], 0.0, 0.0
        while self.now < seconds if seconds else self.travel < end:
            self.now = len(times) * TICK
            moved = self.speed * self.pace(self.now) * TICK
            self.travel += moved
            times.append(self.now), travel.append(self.travel)
            if self.encoder and abs(pulses := pulses + moved * self.encoder(self.now)) >= 1:
                self.odometer.advance(self.now, int(pulses))
                pulses -= int(pulses)
            while self._coming and self._coming[0][1].at - self.travel < VIEW:
                self._in_view.append(self._coming.pop(0))
            for _, box in self._in_view:
                box.crossed = box.crossed or (self.now if self.travel >= box.at else None)
            looked = len(times) % 25 == 0 and self._look()
            self.each_tick(self)
            if self._judge() or looked or self.now >= step_at:
                step_at = self.now + (self.sorter.step(self.now) or 0.1)
        self.sorter.halt(Reason.STOPPED)
        physical = PhysicalGate(self.settings, self.movements, times, travel)
        for box in self.boxes:
            box.fate = box.crossed and physical.fate(box.crossed, box.y, box.length)
        return self

    def moves(self, section=0):
        return [(round(1000 * each.time), each.lane) for each in self.movements if each.section == section]

    def _look(self):
        self._in_view = [each for each in self._in_view if self.travel - each[1].at < VIEW]
        if (state := self.camera(self.now)) == "dropped":
            return False
        if state == "frozen":
            self._motion = Motion(self._motion.travel, 0, True)
            self.sorter.see(self.now, Observation((), self._detections, (), self._motion), LAYOUT)
            return True
        detections, animals = [], []
        for track, box in self._in_view:
            x = VIEW / 2 + self.travel - box.at
            left, right = max(x - box.length / 2, box.seen[0]), min(x + box.length / 2, box.seen[1])
            if left < right:
                detections.append(Detection(track, (left, box.y - box.width / 2, right - left, box.width)))
                if box.lane and box.crossed and not box.counted and self.now - box.crossed < 0.3:
                    box.counted = True
                    animals.append(self._animal(track, box))
        measured = bool(detections) or not self.plain
        if measured and self.now - self._looked_at < 0.3:
            speed = self.speed * self.pace(self.now - 0.025)
            self._motion = Motion(self.travel + self._error + self._random.gauss(0, self.noise), speed, True)
        else:
            carried = self._motion.travel + self._motion.speed * (self.now - self._looked_at)
            self._motion, self._error = Motion(carried, self._motion.speed, False), carried - self.travel
        self._looked_at, self._detections = self.now, tuple(detections)
        self.sorter.see(
            self.now, Observation(tuple(animals), self._detections, self.hidden, self._motion), LAYOUT
        )
        return True

    def _animal(self, track, box):
        reach = (box.length / 2, box.width / 2) * 2
        animal = Animal(
            0, box.crossed, VIEW // 2, box.y, (), track=track, reach=reach, speed=self.speed, **box.shape
        )
        self._waiting.append((self.now + box.judged_after, animal, box))
        return animal

    def _judge(self):
        if not (self._waiting and self._waiting[0][0] <= self.now):
            return False
        _, animal, box = self._waiting.pop(0)
        self.sorter.judged(Judged(animal, Verdict({"health": CALLS[box.lane]}), Measurements()))
        (box.result,) = self.sorter.results()
        return True
