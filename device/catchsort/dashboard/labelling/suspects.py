"""The labels that training found most likely to be wrong, from the `suspects.csv` in its run folder."""

from pathlib import Path

from catchsort.core.errors import DataError
from catchsort.core.types import Task
from catchsort.dashboard.database import Database
from catchsort.dashboard.labelling.dataset import find_animal
from catchsort.dashboard.labelling.labels import next_time
from catchsort.data.tables import read_table

COLUMNS = "file", "task", "label", "suggested"
MOST = 5000


class Suspects:
    def __init__(self, database: Database) -> None:
        self._database = database

    def load(self, path: Path) -> int:
        """Take the place of the earlier list. Returns how many of its labels are found here, unchanged."""
        found = [(find_animal(self._database, file), *rest) for file, *rest in _rows(path)[:MOST]]
        with self._database.writing() as db:
            now = next_time(db)
            db.execute("DELETE FROM suspects")
            return db.executemany(
                "INSERT OR IGNORE INTO suspects SELECT photo, task, label, ?4, ?5, ?6"
                " FROM photos p JOIN labels ON photo = p.id WHERE event = ?1 AND task = ?2 AND label = ?3",
                [(*row, rank, now) for rank, row in enumerate(found)],
            ).rowcount

    def suggested(self, photo: int, task: Task) -> str | None:
        query = "SELECT suggested FROM suspects WHERE photo = ? AND task = ?"
        name: str | None = self._database.value(query, (photo, task))
        return name


def _rows(path: Path) -> list[tuple[str, ...]]:
    if path.read_bytes().strip().count(b"\n") == 0:  # only the header: training suspects no label
        return []
    table = read_table(path, COLUMNS)
    if not all(map(table.has, COLUMNS)):
        raise DataError(f"That is not a suspects.csv from training: it lacks one of {', '.join(COLUMNS)}.")
    return list(zip(*map(table.texts, COLUMNS), strict=True))
