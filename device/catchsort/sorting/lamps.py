"""The sorter of a table: a lamp or buzzer shows the lane for as long as the animal lies there."""

import threading

from catchsort.core.animal import Animal
from catchsort.core.observation import Observation
from catchsort.core.reasons import Reason
from catchsort.sorting.layout import Layout
from catchsort.sorting.outputs.base import Outputs
from catchsort.sorting.sorter import Judged, Result
from catchsort.sorting.table import OnTable, TableSorter

BLIND_S = 1.0
"""With no frame for this long, what the lamp speaks of may be gone."""


class Lamps:
    unfit: Reason | None = None

    def __init__(self, table: TableSorter, outputs: Outputs | None) -> None:
        self.table, self.outputs = table, outputs
        self._lock = threading.Lock()
        self._halted = False
        self._seen_at = 0.0

    @property
    def animals(self) -> list[OnTable]:
        with self._lock:
            return self.table.animals

    def faults(self, now: float) -> list[str]:
        return [self.outputs.fault] if self.outputs and self.outputs.fault else []

    def loaded(self, now: float) -> bool:
        return bool(self.animals)

    def restart(self, *, scaled: bool) -> None:
        with self._lock:
            self.table.stop()

    def see(self, time: float, observation: Observation, layout: Layout | None) -> list[Animal]:
        with self._lock:
            self._seen_at = time
            return self.table.see(observation)

    def judged(self, judged: Judged) -> None:
        with self._lock:
            self.table.judged(judged.animal, judged.verdict, judged.size)

    def results(self) -> list[Result]:
        with self._lock:
            return [Result(judged, choice) for judged, choice in self.table.results()]

    def halt(self, why: Reason | None) -> None:
        self._halted = why is not None
        if why is Reason.STOPPED:
            self.restart(scaled=False)
        self.step(self._seen_at)

    def step(self, now: float) -> None:
        with self._lock:
            dark = self._halted or now - self._seen_at > BLIND_S
            if self.outputs is not None:
                self.outputs.set([None if dark else self.table.lane] * len(self.outputs.lanes))
