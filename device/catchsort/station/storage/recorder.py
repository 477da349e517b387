"""Commits events in batches, behind a queue, and outlives a disk that takes none."""

import itertools
from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from catchsort.core.disk.database import is_locked
from catchsort.core.system.worker import Worker
from catchsort.protocol.photos import REJECTED, worth
from catchsort.settings import StorageSettings
from catchsort.sorting.record import Record
from catchsort.station.storage.disk import Disk
from catchsort.station.storage.event_log import IN_MEMORY, EventLog

COMMIT_EVERY_S = 0.4
SAVE_PROGRESS_EVERY_S = 1.0
STALLED_S = 3.0
BYPASS_AFTER_S = 2.0
BYPASS_BYTES = 20_000_000
LARGEST_BATCH, TRIAL_BATCH = 5000, 50
MOST_WAITING = 50_000
"""Events held in memory while neither the disk nor a broker takes any."""
MOST_WAITING_VIEWS = 250
"""Past this many waiting records, only rejects keep their pictures, and past twice as many, none."""


def has_room_for_view(record: Record, waiting: int) -> bool:
    return waiting < MOST_WAITING_VIEWS or (
        waiting < 2 * MOST_WAITING_VIEWS and worth(record.event) == REJECTED
    )


class Recorder(Worker):
    """`released` gets each batch of final records, numbered, once it is committed.

    While the disk fails and `deliverable()` is true, events bypass it in a database in memory. That has a
    stream of its own, since the numbers of the disk's stream would be used again after a power cut.
    """

    def __init__(
        self,
        folder: Path,
        settings: StorageSettings,
        monotonic: Callable[[], float],
        *,
        released: Callable[[list[Record]], None],
        deliverable: Callable[[], bool],
    ) -> None:
        super().__init__("recorder")
        self._monotonic, self._released, self._deliverable = monotonic, released, deliverable
        self._arrivals: deque[Record] = deque()
        self._unreleased: list[Record] = []
        self._bypass: EventLog | None = None
        self._left_on_disk: list[Record] = []
        self._stepped_at = self._written_at = self._monotonic()
        self._lost = 0
        self.firings: Counter[str] = Counter()
        self.count_warnings: tuple[str | None, Sequence[str]] = None, ()
        """The current lot, and the warnings to note in its totals."""
        self._disk = Disk(folder, settings, monotonic, lambda: {each.event.id for each in self._unreleased})

    @property
    def store(self) -> EventLog | None:
        """The one that events now go to."""
        return self._bypass or self._disk.store

    @property
    def waiting(self) -> int:
        """Events that are not yet released."""
        return len(self._arrivals) + len(self._unreleased)

    @property
    def unsaved(self) -> int:
        """After `stop`, the events that are lost."""
        return self._lost + self.waiting + (self._bypass.backlog if self._bypass else 0)

    @property
    def faults(self) -> list[str]:
        stalled = self._monotonic() - self._stepped_at > STALLED_S
        faults = [
            *self._disk.faults,
            "events cannot be stored: the disk has stalled" if stalled else None,
            "events were lost while the disk took none" if self._lost else None,
        ]
        return list(filter(None, faults))

    def add(self, record: Record) -> None:
        """Never waits."""
        if not has_room_for_view(record, self.waiting):
            record.view = record.evidence = None
        if self.waiting < MOST_WAITING:
            self._arrivals.append(record)
        else:
            self._lost += 1

    def step(self) -> float:
        began = self._stepped_at = self._monotonic()
        while self._arrivals:
            self._unreleased.append(self._arrivals[0])
            self._arrivals.popleft()
        if self._bypass is not None:
            self._step_bypass(self._bypass)
        if self._bypass is None:
            self._step_disk()
        return max(0, began + COMMIT_EVERY_S - self._monotonic())

    def finish(self) -> None:
        self._written_at, self._deliverable = float("-inf"), lambda: False
        for _ in range(2 + self.waiting // LARGEST_BATCH):
            self.step()
        if self._disk.store is not None:
            self._disk.store.close()

    def _step_disk(self) -> None:
        disk = self._disk
        if disk.attempt(self._commit):
            if disk.failure is None or disk.works_again():
                disk.tidy()
            return
        drained = disk.store is None or disk.store.backlog == 0
        locked = disk.failure is not None and is_locked(disk.failure)  # by a query, which will end
        lasting = self._monotonic() - disk.failing_since >= BYPASS_AFTER_S
        if lasting and drained and not locked and self._deliverable():
            held = disk.store.progress.stored - disk.store.progress.released if disk.store else 0
            self._left_on_disk, self._unreleased = self._unreleased[:held], self._unreleased[held:]
            self._bypass = EventLog(IN_MEMORY)

    def _step_bypass(self, bypass: EventLog) -> None:
        deliverable = self._deliverable()
        if (bypass.backlog == 0 or not deliverable) and self._disk.works_again():
            stranded = [Record(event) for event in bypass.undelivered()]
            self._unreleased = [*self._left_on_disk, *stranded, *self._unreleased]
            self._bypass = None
        elif deliverable and bypass.backlog < LARGEST_BATCH:
            self._commit(bypass)
            if bypass.used_bytes() > BYPASS_BYTES:
                bypass.prune()

    def _commit(self, store: EventLog) -> None:
        progress, on_disk = store.progress, store is not self._bypass
        # A record's number follows from its place in line, so a failed commit or a new stream leaves no gap.
        records = self._unreleased[: TRIAL_BATCH if on_disk and self._disk.failure else LARGEST_BATCH]
        final = len(list(itertools.takewhile(lambda record: record.final, records)))
        events = [
            record.event.model_copy(update={"stream": store.stream, "seq": seq})
            for seq, record in enumerate(records, progress.released + 1)
            if seq <= progress.released + final or seq > progress.stored
        ]
        store.warn(*self.count_warnings)
        if events or (store.changed and self._monotonic() - self._written_at >= SAVE_PROGRESS_EVERY_S):
            store.write(events[:final], events[final:])
            self._written_at = self._monotonic()
        if final:
            self.firings.update(event.gate for event in events[:final])
            self._released(
                [replace(each, event=event) for event, each in zip(events[:final], records, strict=False)]
            )
            del self._unreleased[:final]
