"""The labelled photos as a data set for training: in a folder or a zip, with a label table or as COCO."""

import json
import re
import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path, PureWindowsPath

from catchsort.core.types import Task
from catchsort.core.verdict import UNKNOWN
from catchsort.dashboard.database import Database
from catchsort.dashboard.labelling.coco import Coco
from catchsort.dashboard.labelling.labels import LOT_LABEL_COVERS, MODEL_UNSURE, verdict
from catchsort.dashboard.labelling.tasks import UNSURE, Tasks
from catchsort.dashboard.photos import Photos
from catchsort.dashboard.streaming import csv_bytes

ORIGIN = "animal", "lot", "chosen", "station", "by_lot"

_LABELS = f"""
SELECT photo, task, label, iif(queue = 'random', 'random', 'doubtful') AS chosen
    FROM labels JOIN photos p ON p.id = photo WHERE label != '{UNSURE}' AND NOT demo
UNION ALL SELECT p.id, task, label, 'lot' FROM lot_labels w CROSS JOIN photos p ON {LOT_LABEL_COVERS}
    WHERE NOT demo AND NOT EXISTS (SELECT 1 FROM labels WHERE photo = p.id AND task = w.task)
"""
"""For each task a photo's own label, or else its lot's. What a demo model saw may be drawn: it stays out."""


@dataclass(frozen=True)
class Example:
    """One photo of the data set."""

    photo: int
    animal: str
    """The event's id."""
    station: str
    lot: str
    labels: dict[Task, str]
    chosen: str
    """`random`, `doubtful` or `lot`: of the health label, or without one of the photo's own."""
    by_lot: tuple[Task, ...]
    """The tasks whose label was given to the whole lot."""
    verdicts: dict[Task, str]
    """What the station said, for the labelled tasks that its models had."""
    sure: bool
    """Whether it was sure of the animal's health."""
    doubt: str | None
    models: tuple[str | None, str | None]
    """The ids of the station's health and sex models."""

    @property
    def file(self) -> str:
        """Named after the event, unless its id is not one that a station makes and could be anything."""
        name = self.animal if re.fullmatch("[0-9a-f]{32}", self.animal) else f"{self.photo:07}"
        return f"photos/{name}.jpg"

    def cells(self, tasks: Sequence[Task]) -> list[str]:
        """For the tasks' columns, and then for ORIGIN."""
        labels = [self.labels.get(task, "") for task in tasks]
        return [*labels, self.animal, self.lot, self.chosen, self.station, " ".join(self.by_lot)]


class Dataset:
    def __init__(self, database: Database, photos: Photos, tasks: Tasks) -> None:
        self._database, self._photos, self._tasks = database, photos, tasks

    def counts(self) -> Counter[tuple[Task, str, str]]:
        """Labels by task, class and how their photos were chosen."""
        rows = self._database.rows(f"SELECT task, label, chosen, count(*) FROM ({_LABELS}) GROUP BY 1, 2, 3")
        return Counter({(task, label, chosen): count for task, label, chosen, count in rows})

    def size(self) -> int:
        """In photos."""
        return int(self._database.value(f"SELECT count(DISTINCT photo) FROM ({_LABELS})"))

    def demo_labels(self) -> bool:
        """Whether any labels are left out because a demo model was in use."""
        return bool(
            self._database.value(
                "SELECT 1 FROM lots WHERE demo AND (EXISTS (SELECT 1 FROM labels WHERE lot = lots.id)"
                " OR EXISTS (SELECT 1 FROM lot_labels WHERE lot = lots.id))"
            )
        )

    def examples(self) -> list[Example]:
        rows = self._database.connection.execute(
            "SELECT e.*, photo, task, label, l.chosen AS how, lots.name AS lot_name, stations.name AS station"
            f" FROM ({_LABELS}) l JOIN photos p ON p.id = photo JOIN events e ON e.id = p.event"
            " JOIN lots ON lots.id = p.lot JOIN stations ON stations.id = lots.station"
            " ORDER BY photo, task != 'health', how = 'lot', how = 'random'"
        )
        return [_example(list(group)) for _, group in groupby(rows, lambda row: row["photo"])]

    def write(self, folder: Path, examples: Sequence[Example] | None = None) -> list[Example]:
        """Write all the examples, or those given, as `train` takes them. Returns those that it holds."""
        examples = self.examples() if examples is None else examples
        (folder / "photos").mkdir(parents=True, exist_ok=True)
        written = set()
        for name, content in self.files(examples):
            (folder / name).write_bytes(content)
            written.add(name)
        return [example for example in examples if example.file in written]

    def files(self, examples: Sequence[Example], *, coco: bool = False) -> Iterator[tuple[str, bytes]]:
        """Each file's name and content, one at a time."""
        tasks, annotations = list(self._tasks.all()), Coco()
        table = [["file", *tasks, *ORIGIN]]
        for example in examples:
            if jpeg := self._photos.picture(example.photo):
                yield example.file, jpeg
                table.append([example.file, *example.cells(tasks)])
                if coco:
                    annotations.add(example.file, jpeg, dict(zip(table[0][1:], table[-1][1:], strict=True)))
        if coco:
            yield "_annotations.coco.json", json.dumps(annotations.document()).encode()
        else:
            yield "labels.csv", csv_bytes(table)


def _example(rows: Sequence[sqlite3.Row]) -> Example:
    """From a row for each of one photo's labels."""
    first = rows[0]
    labels = {row["task"]: row["label"] for row in rows}
    models = first["health_model"], first["sex_model"]
    said = {task: verdict(first, task) for task in labels} if any(models) else {}
    return Example(
        photo=first["photo"],
        animal=first["id"],
        station=first["station"],
        lot=first["lot_name"],
        labels=labels,
        chosen=first["how"],
        by_lot=tuple(row["task"] for row in rows if row["how"] == "lot"),
        verdicts={task: name for task, name in said.items() if name is not None},
        sure=first["health"] != UNKNOWN and first["reason"] not in MODEL_UNSURE,
        doubt=first["doubt"],
        models=models,
    )


def find_animal(database: Database, name: str) -> str | None:
    """The id of the event that a photo's name in a data set stands for. An event's id stands for itself."""
    stem = PureWindowsPath(name.strip()).name.partition(".")[0]  # it takes either kind of slash
    number = int(stem) if re.fullmatch("[0-9]{7,18}", stem) else None
    animal: str | None = database.value(
        "SELECT id FROM events WHERE id = ?"
        " UNION ALL SELECT event FROM photos WHERE id = ? AND lot IS NOT NULL",
        (stem.lower(), number),
    )
    return animal
