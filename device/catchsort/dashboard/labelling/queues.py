"""Which photo each reviewer sees next."""

import threading
import time
from dataclasses import dataclass

from catchsort.core.types import Task
from catchsort.dashboard.database import Database
from catchsort.dashboard.labelling.labels import FAIR, LOT_LABEL_COVERS, Queue
from catchsort.dashboard.queries.lot import Lot
from catchsort.dashboard.queries.share import FEWEST_FOR_ALARM

HELD_S = 120
"""How long a photo on one reviewer's screen is kept from the others."""
OFFERED = 20

_OWN = "SELECT 1 FROM labels WHERE photo = p.id AND task = :task"
_BY_LOT = f"EXISTS (SELECT 1 FROM lot_labels w WHERE {LOT_LABEL_COVERS} AND task = :task)"


@dataclass(frozen=True)
class Source:
    photos: str
    order: str


SOURCES: dict[Queue, Source] = {
    "doubtful": Source(
        f"photos p WHERE chosen = 'doubtful' AND NOT EXISTS ({_OWN}) AND NOT {_BY_LOT}", "demo, id DESC"
    ),
    # Thresholds and scores need the whole sample, each photo judged alone: no other label takes one out.
    "random": Source(
        f"photos p WHERE chosen = 'random' AND NOT EXISTS ({_OWN} AND queue = 'random')",
        f"demo, {_BY_LOT}, id DESC",
    ),
    # Event ids are random, so the first few are a fair sample.
    "called-sick": Source(
        f"photos p WHERE lot = :lot AND called_sick AND NOT EXISTS ({_OWN} AND queue IN {FAIR})", "event"
    ),
    "suspect": Source(
        "suspects s JOIN labels l USING (photo, task, label) JOIN photos p ON p.id = s.photo"
        " WHERE s.task = :task AND l.at < s.at",
        "rank",
    ),
}


class Queues:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._lock = threading.Lock()
        self._held: dict[tuple[Task, str], tuple[int, float]] = {}
        """For each task and reviewer, the photo on their screen and since when."""

    def waiting(self, task: Task, queue: Queue, lot: int | None = None) -> int:
        query = f"SELECT count(*) FROM {SOURCES[queue].photos}"
        return int(self._database.value(query, {"task": task, "lot": lot}))

    def next_photo(self, task: Task, queue: Queue, reviewer: str, lot: int | None = None) -> int | None:
        """One that no other reviewer is looking at."""
        source = SOURCES[queue]
        with self._lock:
            now = time.monotonic()
            self._held = {key: held for key, held in self._held.items() if now - held[1] < HELD_S}
            self._held.pop((task, reviewer), None)
            taken = {photo for (other, _), (photo, _) in self._held.items() if other == task}
            rows = self._database.rows(
                f"SELECT p.id FROM {source.photos} ORDER BY {source.order} LIMIT {len(taken) + 1}",
                {"task": task, "lot": lot},
            )
            photo: int | None = next((photo for (photo,) in rows if photo not in taken), None)
            if photo is not None:
                self._held[task, reviewer] = photo, now
            return photo

    def to_settle(self, lot: Lot, level: float) -> int:
        """How many photos to offer when the lot's sick share looks above the level, but may not be."""
        share = lot.share
        if (
            lot.id is None
            or share is None
            or lot.judged < FEWEST_FOR_ALARM
            or not share.low <= level < share.value
        ):
            return 0
        return min(OFFERED, self.waiting("health", "called-sick", lot.id))

    def hold(self, task: Task, photo: int, reviewer: str) -> None:
        with self._lock:
            self._held[task, reviewer] = photo, time.monotonic()
