"""How often each model is right: as measured at export, and in the field on the labelled random sample."""

import time
from collections import Counter, defaultdict
from dataclasses import dataclass

from catchsort.core.types import LABELS, Task
from catchsort.dashboard.database import Database
from catchsort.dashboard.ingest.ledger import POOR_VIEWS
from catchsort.dashboard.queries.share import Bounds, ErrorRates, wilson

ENOUGH_IN_FIELD = 30
"""With this many field labels of a class, the belt's own error rate replaces the one from export."""
FRESH_S = 2
"""How often to look for new labels."""


@dataclass(frozen=True)
class FieldScore:
    task: Task
    model: str
    counts: Counter[tuple[str, str, bool]]
    """By the operator's label, the model's verdict and whether the station acted on it."""

    def count(self, label: str | None = None, verdict: str | None = None, sure: bool | None = None) -> int:
        wanted = label, verdict, sure
        return sum(
            count
            for key, count in self.counts.items()
            if all(want in (None, have) for want, have in zip(wanted, key, strict=True))
        )

    @property
    def right_when_sure(self) -> Bounds | None:
        right = sum(self.count(label, label, True) for label in LABELS[self.task])
        return wilson(right, sure) if (sure := self.count(sure=True)) else None


class Accuracy:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._field: dict[str, FieldScore] = {}
        self._labels: tuple[object, ...] = ()
        self._read_at = -float(FRESH_S)

    def field_scores(self, task: Task) -> list[FieldScore]:
        """The most recently labelled model first."""
        sure = "e.lane != 'check'" if task == "health" else "1"
        counts: dict[str, Counter[tuple[str, str, bool]]] = defaultdict(Counter)
        for model, label, verdict, acted, count in self._database.rows(
            f"SELECT e.{task}_model, p.{task}, e.{task}, {sure} AND e.{task} != 'unknown', count(*)"
            f" FROM photos p CROSS JOIN events e ON e.id = p.event WHERE p.{task}_at IS NOT NULL"
            f" AND p.chosen = 'random' AND p.{task} IN (?, ?) AND e.{task}_model IS NOT NULL"
            " AND ifnull(e.reason, '') NOT IN (?, ?)"
            f" GROUP BY 1, 2, 3, 4 ORDER BY max(p.{task}_at) DESC",
            (*LABELS[task], *POOR_VIEWS),
        ):
            counts[model][label, verdict, bool(acted)] = count
        return [FieldScore(task, model, found) for model, found in counts.items()]

    def error_rates(self, model: str) -> ErrorRates:
        if time.monotonic() - self._read_at >= FRESH_S:
            self._read_at = time.monotonic()
            labelled = "SELECT count(*), max(health_at) FROM photos WHERE health_at IS NOT NULL"
            if (labels := tuple(self._database.rows(labelled)[0])) != self._labels:
                self._field = {score.model: score for score in self.field_scores("health")}
                self._labels = labels
        score = self._field.get(model) or FieldScore("health", model, Counter())
        row = self._database.row("SELECT * FROM models WHERE id = ?", (model,))
        sick, caught = _pooled(score, "sick", (row["sick_n"], row["sensitivity"]) if row else (0, 0))
        healthy, false = _pooled(
            score, "healthy", (row["healthy_n"], 1 - row["specificity"]) if row else (0, 0)
        )
        return ErrorRates(sick, caught, healthy, false)


def _pooled(score: FieldScore, label: str, at_export: tuple[int, float]) -> tuple[float, float]:
    """Judged animals of one class, and those of them called sick."""
    called_sick = score.count(label, "sick")
    judged = called_sick + score.count(label, "healthy")
    animals, rate = at_export
    if judged >= ENOUGH_IN_FIELD:
        return judged, called_sick
    return (judged + animals, called_sick + animals * rate) if animals else (0, 0)
