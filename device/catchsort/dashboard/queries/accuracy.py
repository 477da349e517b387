"""How often each model is right: as measured at export, and in the field on the labelled random sample."""

import time
from collections import Counter
from dataclasses import dataclass, field

from catchsort.core.types import Task
from catchsort.core.verdict import CHECK, REJECT, UNKNOWN
from catchsort.dashboard.database import Database
from catchsort.dashboard.labelling.labels import MODEL_UNSURE
from catchsort.dashboard.labelling.tasks import UNSURE
from catchsort.dashboard.queries.share import Bounds, ErrorRates, wilson

ENOUGH_IN_FIELD = 30
"""With this many field labels of a class, the belt's own error rate replaces the one from export."""
FRESH_S = 2
"""How often to look for new labels."""
FEWEST_MISSES = 3
"""One or two missed animals never count as a broken promise, however few were labelled."""

_SURE = f"verdict != '{UNKNOWN}' AND (task != 'health' OR ifnull(e.reason, '') NOT IN {MODEL_UNSURE})"
_SAMPLE = (
    "labels l CROSS JOIN photos p ON p.id = l.photo CROSS JOIN events e ON e.id = p.event"
    f" WHERE l.queue = 'random' AND label != '{UNSURE}' AND verdict IS NOT NULL"
)


@dataclass
class FieldScore:
    task: Task
    model: str
    promised: float | None = None
    """The share of sick animals that a health model promises not to let through."""
    counts: Counter[tuple[str, str, bool]] = field(default_factory=Counter)
    """Of whole, single animals: by label, by verdict and by whether the model was sure."""
    left_out: int = 0
    """Clumps and animals that were only partly seen."""
    sick: int = 0
    missed: int = 0
    """Of all those labelled sick, the ones that the station let through as healthy."""

    def count(self, label: str | None = None, verdict: str | None = None, sure: bool | None = None) -> int:
        wanted = label, verdict, sure
        return sum(
            count
            for key, count in self.counts.items()
            if all(want in (None, have) for want, have in zip(wanted, key, strict=True))
        )

    @property
    def right_when_sure(self) -> Bounds | None:
        right = sum(
            count for (label, verdict, sure), count in self.counts.items() if sure and label == verdict
        )
        return wilson(right, sure) if (sure := self.count(sure=True)) else None

    @property
    def miss_rate(self) -> Bounds | None:
        return wilson(self.missed, self.sick) if self.sick else None

    @property
    def promise_broken(self) -> bool:
        rate, promised = self.miss_rate, self.promised
        return (
            promised is not None and rate is not None and self.missed >= FEWEST_MISSES and rate.low > promised
        )


class Accuracy:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._health: dict[str, FieldScore] = {}
        self._labels: tuple[object, ...] = ()
        self._read_at = -float(FRESH_S)

    def field_scores(self, task: Task) -> list[FieldScore]:
        """The most recently labelled model first. Events do not name the model of a further task."""
        model = (
            f"e.{task}_model" if task in ("health", "sex") else "coalesce(e.health_model, e.sex_model, '')"
        )
        scores: dict[str, FieldScore] = {}
        for name, label, verdict, sure, doubt, passed, count in self._database.rows(
            f"SELECT {model}, label, verdict, {_SURE}, l.doubt,"
            f" e.lane NOT IN ('{CHECK}', '{REJECT}'), count(*)"
            f" FROM {_SAMPLE} AND task = ? AND {model} IS NOT NULL"
            " GROUP BY 1, 2, 3, 4, 5, 6 ORDER BY max(at) DESC",
            (task,),
        ):
            score = scores.setdefault(name, FieldScore(task, name))
            if doubt:
                score.left_out += count
            else:
                score.counts[label, verdict, bool(sure)] += count
            if (task, label) == ("health", "sick"):
                score.sick += count
                score.missed += count if passed and verdict == "healthy" else 0
                score.promised = self._database.value("SELECT miss_rate FROM models WHERE id = ?", (name,))
        return list(scores.values())

    def health_score(self, model: str) -> FieldScore:
        """As of a moment ago, since every lot on every page asks."""
        if time.monotonic() - self._read_at >= FRESH_S:
            self._read_at = time.monotonic()
            state = "SELECT count(*), total(at), (SELECT count(miss_rate) FROM models) FROM labels"
            if (labels := tuple(self._database.rows(state)[0])) != self._labels:
                self._health = {score.model: score for score in self.field_scores("health")}
                self._labels = labels
        return self._health.get(model) or FieldScore("health", model)

    def error_rates(self, model: str) -> ErrorRates:
        score = self.health_score(model)
        row = self._database.row("SELECT * FROM models WHERE id = ? AND sensitivity IS NOT NULL", (model,))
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
