"""Sorting by hand at a table: which lane to show for each animal, and what to ask the operator to do."""

import threading
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from catchsort.core.animal import Animal, Measurements, Prompt
from catchsort.core.observation import Observation
from catchsort.core.reasons import Reason
from catchsort.core.types import Task
from catchsort.core.verdict import CHECK, REJECT, Call, Verdict
from catchsort.protocol.events import TableAnimal
from catchsort.settings import LaneSettings
from catchsort.sorting.lanes import Choice, choose_lane
from catchsort.sorting.layout import Layout
from catchsort.sorting.outputs.base import Outputs
from catchsort.sorting.sorter import Judged, Result

BLIND_S = 1.0
"""With no picture for this long, what the lamp speaks of may be gone."""
LET_GO_S = 1.0
"""How long the record of an animal in a hand waits for its size. Its lane shows at once."""
_UNMEASURED = {Reason.LENGTH_UNKNOWN, Reason.WIDTH_UNKNOWN, Reason.AREA_UNKNOWN, Reason.WEIGHT_UNKNOWN}


@dataclass
class _OnTable:
    """An animal from when it is counted until it is gone."""

    animal: Animal
    """As it last lay."""
    fresh: bool = True
    """Nothing has judged it as it lies now."""
    judging: bool = False
    gone: bool = False
    looks: list[Judged] = field(default_factory=list)
    prompt: Prompt | None = None
    result: Result | None = None
    recorded: bool = False

    def shown(self, width: int, height: int) -> TableAnimal:
        x, y = round(self.animal.x / width, 3), round(self.animal.y / height, 3)
        if self.result is None:
            return TableAnimal(x=x, y=y, prompt=self.prompt)
        choice, size = self.result.choice, self.result.judged.size
        reason = choice.reason and choice.reason.value
        return TableAnimal(
            x=x, y=y, lane=choice.lane, reason=reason, length_mm=size.length_mm, weight_g=size.weight_g
        )


class TableSorter:
    """A `Sorter` that gives each animal one result, however many looks that takes."""

    unfit: Reason | None = None

    def __init__(self, lanes: LaneSettings, outputs: Outputs | None = None) -> None:
        self.outputs = outputs
        self.underside: Collection[Task] = ()
        """The tasks that show on one side of an animal only."""
        self._lanes = lanes
        self._animals: dict[int, _OnTable] = {}
        self._results: list[Result] = []
        self._lock = threading.Lock()
        self._halted = self._scaled = False
        self._seen_at = 0.0

    def shown(self, width: int, height: int) -> list[TableAnimal]:
        """The animals in view, oldest first, for the status. The sizes are the frame's."""
        with self._lock:
            return [one.shown(width, height) for one in self._animals.values() if not one.gone]

    def faults(self, now: float) -> list[str]:
        return [self.outputs.fault] if self.outputs and self.outputs.fault else []

    def loaded(self, now: float) -> bool:
        return bool(self._animals)

    def restart(self, *, scaled: bool) -> None:
        """Settles every animal on what has been seen of it."""
        with self._lock:
            self._scaled = scaled
            self._keep(())

    def see(self, time: float, observation: Observation, layout: Layout | None) -> list[Animal]:
        with self._lock:
            self._animals |= {animal.track: _OnTable(animal) for animal in observation.animals}
            for animal in observation.retaken:
                if one := self._animals.get(animal.track):
                    one.animal, one.fresh = animal, True
            due = [one for one in self._animals.values() if one.fresh and not (one.judging or one.recorded)]
            for one in due:
                one.fresh, one.judging = False, True
            if observation.detections is not None:
                self._seen_at = time
                self._keep({detection.track for detection in observation.detections})
            return [one.animal for one in due]

    def judged(self, judged: Judged) -> None:
        with self._lock:
            one = self._animals[judged.animal.track]
            one.looks.append(judged)
            one.judging = False
            self._review(one)

    def results(self) -> list[Result]:
        with self._lock:
            results, self._results = self._results, []
            return results

    def halt(self, why: Reason | None) -> None:
        self._halted = why is not None
        if why is Reason.STOPPED:
            self.restart(scaled=False)
        self.step(self._seen_at)

    def step(self, now: float) -> float | None:
        with self._lock:
            lane = None if self._halted or now - self._seen_at >= BLIND_S else self._lane()
            if self.outputs is not None:
                self.outputs.set([lane] * len(self.outputs.lanes))
            return None if lane is None else self._seen_at + BLIND_S - now

    def _lane(self) -> str | None:
        """One lamp speaks for all that is in view: `reject` if any is, else a lane only if all share it."""
        lanes = {
            one.result.choice.lane if one.result else CHECK for one in self._animals.values() if not one.gone
        }
        if REJECT in lanes:
            return REJECT
        return lanes.pop() if len(lanes) == 1 and CHECK not in lanes else None

    def _keep(self, tracks: Collection[int]) -> None:
        for track, one in list(self._animals.items()):
            one.gone |= track not in tracks
            if one.gone or one.result:
                self._review(one)

    def _review(self, one: _OnTable) -> None:
        if one.judging:
            return
        if not one.recorded:
            whole = _together(one.looks)
            choice = choose_lane(whole.verdict, whole.size, self._lanes)
            one.prompt = None if one.gone else self._prompt(one.looks, whole.verdict, choice)
            one.result = None if one.prompt else Result(whole, choice)
            in_hand = self._scaled and not one.gone and all(look.animal.held for look in one.looks)
            if one.result and not (in_hand and self._seen_at < whole.animal.time + LET_GO_S):
                one.recorded = True
                self._results.append(one.result)
        if one.gone:
            del self._animals[one.animal.track]

    def _prompt(self, looks: Sequence[Judged], verdict: Verdict, choice: Choice) -> Prompt | None:
        if REJECT in (choice.lane, verdict.lane):
            return None
        if looks[-1].animal.held and (verdict.doubt or choice.reason in _UNMEASURED):
            return "let go"
        # A look at an animal in a hand may have been taken on its way to being turned.
        turned = sum(not look.animal.held for look in looks) > 1
        unsure = any(verdict[task].reason for task in self.underside)
        return "turn over" if unsure and not turned and not verdict.doubt else None


def _together(looks: Sequence[Judged]) -> Judged:
    """Looks in doubt count only if there is no other. The time and place are those of the first."""
    usable = [look for look in looks if not look.verdict.doubt] or [looks[-1]]
    best = max(usable, key=lambda look: _precedence("health", look.verdict["health"]))
    calls = {task: _call(task, [look.verdict[task] for look in usable]) for task in best.verdict.calls}
    verdict = replace(best.verdict, calls=calls, foreign=all(look.verdict.foreign for look in usable))
    size = next((look.size for look in usable if look.size.length_mm), Measurements())
    views = (*best.animal.views, *(view for look in usable if look is not best for view in look.animal.views))
    return Judged(replace(looks[0].animal, views=views, doubt=best.animal.doubt), verdict, size)


def _call(task: Task, calls: Sequence[Call]) -> Call:
    call = max(calls, key=lambda call: _precedence(task, call))
    if task != "health" and any(other.reason is None and other.label != call.label for other in calls):
        return Call(probability=call.probability, reason=Reason.DOUBTFUL, model=call.model)
    return call


def _precedence(task: Task, call: Call) -> tuple[bool, bool, bool]:
    """Disease can show on one side only: sick outranks a doubt, and a doubt outranks healthy."""
    sure = call.reason is None
    if task != "health":
        return sure, call.reason is Reason.DOUBTFUL, False
    return sure and call.label == "sick", call.reason is Reason.DOUBTFUL, sure
