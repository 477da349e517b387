"""What the pipeline asks of whatever acts on its verdicts: a gate, a table's lamps, or nothing."""

from concurrent.futures import Future
from dataclasses import dataclass
from typing import Protocol

from catchsort.core.animal import Animal, Measurements
from catchsort.core.observation import Observation
from catchsort.core.reasons import Reason
from catchsort.core.verdict import Verdict
from catchsort.settings import LaneSettings
from catchsort.sorting.lanes import Choice, choose_lane
from catchsort.sorting.layout import Layout
from catchsort.sorting.outputs.base import Outputs
from catchsort.sorting.passage import Outcome


@dataclass(frozen=True)
class Judged:
    animal: Animal
    verdict: Verdict
    size: Measurements


@dataclass(frozen=True)
class Result:
    """There is one for each animal."""

    judged: Judged
    choice: Choice
    outcome: "Future[Outcome] | None" = None
    """Where it really went, once a gate has dealt with it. None without one."""


class Sorter(Protocol):
    """It has no thread and no clock: whoever drives it calls `step`. Any thread may call any method."""

    @property
    def outputs(self) -> Outputs | None: ...

    @property
    def unfit(self) -> Reason | None:
        """Why no animal can be sorted with this set-up."""

    def faults(self, now: float) -> list[str]: ...

    def loaded(self, now: float) -> bool:
        """Whether moving the outputs for a test could send an animal the wrong way."""

    def restart(self, *, scaled: bool) -> None:
        """The set-up has changed, or the counter is a new one."""

    def see(self, time: float, observation: Observation, layout: Layout | None) -> list[Animal]:
        """Returns the animals to judge. `layout` is None until the direction and the scale are known."""

    def judged(self, judged: Judged) -> None:
        """For each animal that `see` returned, in that order."""

    def results(self) -> list[Result]:
        """Those that are new since the last call."""

    def halt(self, why: Reason | None) -> None:
        """Rest at once, and send every animal to `check` until this is called with None."""

    def step(self, now: float) -> float | None:
        """Set the outputs for this moment. Returns how long they can stay so; None is until a frame."""


class NoGate:
    """The sorter of a station with no gate: an animal's lane is the one that it should take."""

    outputs: Outputs | None = None
    unfit: Reason | None = None

    def __init__(self, lanes: LaneSettings) -> None:
        self._lanes = lanes
        self._results: list[Result] = []

    def faults(self, now: float) -> list[str]:
        return []

    def loaded(self, now: float) -> bool:
        return False

    def restart(self, *, scaled: bool) -> None:
        pass

    def see(self, time: float, observation: Observation, layout: Layout | None) -> list[Animal]:
        return list(observation.animals)

    def judged(self, judged: Judged) -> None:
        self._results.append(Result(judged, choose_lane(judged.verdict, judged.size, self._lanes)))

    def results(self) -> list[Result]:
        return [self._results.pop(0) for _ in range(len(self._results))]

    def halt(self, why: Reason | None) -> None:
        pass

    def step(self, now: float) -> None:
        pass
