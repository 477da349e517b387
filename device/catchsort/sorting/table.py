"""Sorting by hand at a table: which lane to show for each animal, and what to ask the operator to do."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from catchsort.core.animal import Animal, Measurements, Prompt
from catchsort.core.observation import Observation
from catchsort.core.reasons import Reason
from catchsort.core.types import Task
from catchsort.core.verdict import CHECK, REJECT, Call, Verdict
from catchsort.settings import LaneSettings
from catchsort.sorting.lanes import Choice, choose_lane

_UNMEASURED = {Reason.LENGTH_UNKNOWN, Reason.WIDTH_UNKNOWN, Reason.AREA_UNKNOWN, Reason.WEIGHT_UNKNOWN}


@dataclass(frozen=True)
class Judged:
    """One look at an animal, or all of them taken together."""

    animal: Animal
    verdict: Verdict
    size: Measurements


@dataclass
class OnTable:
    """An animal from when it is counted until it is gone."""

    animal: Animal
    """As it last lay."""
    looks: list[Judged] = field(default_factory=list)
    choice: Choice | None = None
    """None until it has its event."""
    prompt: Prompt | None = None
    judging: bool = True
    gone: bool = False


class TableSorter:
    """Gives each animal one result, however many looks that takes. It has no threads and no clock."""

    def __init__(self, lanes: LaneSettings, underside: Collection[Task] = ()) -> None:
        self.lanes = lanes
        self.underside = underside
        """The tasks that show on one side of an animal only."""
        self._animals: dict[int, OnTable] = {}
        self._results: list[tuple[Judged, Choice]] = []

    @property
    def animals(self) -> list[OnTable]:
        """Those in view, oldest first."""
        return [one for one in self._animals.values() if not one.gone]

    @property
    def lane(self) -> str | None:
        """What the pins show; None is rest. One lamp speaks for all in view, so it shows the worst."""
        lanes = {one.choice.lane if one.choice else CHECK for one in self.animals}
        if REJECT in lanes:
            return REJECT
        return lanes.pop() if len(lanes) == 1 and CHECK not in lanes else None

    def see(self, observation: Observation) -> list[Animal]:
        """Takes in one frame, and returns the looks to judge. Each must be given back to `judged`."""
        wanted = list(observation.animals)
        self._animals |= {animal.track: OnTable(animal) for animal in wanted}
        for animal in observation.retaken:
            if one := self._animals.get(animal.track):
                one.animal = animal
                if one.choice is None and not one.judging:
                    one.judging = True
                    wanted.append(animal)
        if observation.detections is not None:
            self._keep({detection.track for detection in observation.detections})
        return wanted

    def judged(self, animal: Animal, verdict: Verdict, size: Measurements) -> None:
        one = self._animals[animal.track]
        one.looks.append(Judged(animal, verdict, size))
        one.judging = False
        self._review(one)

    def stop(self) -> None:
        """Settles every animal on what has been seen of it."""
        self._keep(())

    def results(self) -> list[tuple[Judged, Choice]]:
        """Those that became final since the last call: one for each animal."""
        results, self._results = self._results, []
        return results

    def _keep(self, tracks: Collection[int]) -> None:
        for track, one in list(self._animals.items()):
            if track not in tracks:
                one.gone = True
                self._review(one)

    def _review(self, one: OnTable) -> None:
        if one.judging:
            return
        if one.choice is None:
            whole = _together(one.looks)
            choice = choose_lane(whole.verdict, whole.size, self.lanes)
            one.prompt = None if one.gone else self._prompt(one.looks, whole.verdict, choice)
            if one.prompt is None:
                one.choice = choice
                self._results.append((whole, choice))
        if one.gone:
            del self._animals[one.animal.track]

    def _prompt(self, looks: Sequence[Judged], verdict: Verdict, choice: Choice) -> Prompt | None:
        if choice.lane == REJECT:
            return None
        if looks[-1].animal.held and (verdict.doubt or choice.reason in _UNMEASURED):
            return "let go"
        # Letting go of an animal gives another look at the same side.
        turned = any(new.animal.held or not old.animal.held for old, new in pairwise(looks))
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
