"""One lot's figures: the station's verdicts, and the labels that people have put in their place."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from catchsort.core.types import LABELS, Task
from catchsort.core.verdict import UNKNOWN
from catchsort.dashboard.ingest.ledger import tally_kind
from catchsort.dashboard.labelling.labels import FAIR
from catchsort.dashboard.queries.share import Bounds, Evidence, Judges, Labelled, wilson


class LabelCount(NamedTuple):
    """How many of a lot's photos have this label and verdict."""

    task: Task
    label: str
    verdict: str | None
    doubt: str | None
    queue: str
    photos: int


class LotLabel(NamedTuple):
    label: str
    animals: int | None
    """How many it covers if the lot was continued afterwards. None for all."""


@dataclass
class Lot:
    station: int
    station_name: str
    name: str
    """Empty for the animals outside any lot."""
    id: int | None = None
    """None until something is known of it."""
    began: float | None = None
    ended: float | None = None
    demo: bool = False
    clock_unsure: bool = False
    tank: str | None = None
    notes: str | None = None
    latitude: float | None = None
    longitude: float | None = None
    end_latitude: float | None = None
    end_longitude: float | None = None
    reported: int = 0
    """The station's own count."""
    tallies: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    """Counts by task, `lane`, `reason` and `gate`; of the judged, by `model` and `judged` sick."""
    judges: Judges = ()
    labels: list[LabelCount] = field(default_factory=list)
    lot_labels: dict[Task, LotLabel] = field(default_factory=dict)

    @property
    def total(self) -> int:
        return self.tallies["health"].total()

    @property
    def judged(self) -> int:
        return self.tallies["model"].total()

    @property
    def unjudged(self) -> int:
        """Animals whose health neither a model nor a person has judged."""
        labelled = self.evidence.labelled
        return max(
            0, min(self.total - self.judged - sum(labelled.unjudged), self.total - sum(labelled.every))
        )

    @property
    def tasks(self) -> list[Task]:
        """Health, sex, and each further task that has a verdict or a label here."""
        judged = {kind.partition(" ")[2] for kind, counts in self.tallies.items() if counts} - {""}
        return list(
            dict.fromkeys([*LABELS, *sorted({*judged, *self.lot_labels, *(n.task for n in self.labels)})])
        )

    def verdicts(self, task: Task) -> Counter[str]:
        return self.tallies.get(tally_kind(task), Counter())

    def own_labels(self, task: Task) -> Counter[str]:
        counts: Counter[str] = Counter()
        for each in self.labels:
            if each.task == task:
                counts[each.label] += each.photos
        return counts

    def labelled(self, task: Task) -> Counter[str]:
        """Animals by their own label, or else by the lot's."""
        counts = self.own_labels(task)
        if whole := self.lot_labels.get(task):
            counts[whole.label] += max(0, (whole.animals or self.total) - counts.total())
        return counts

    def classes(self, task: Task) -> Counter[str]:
        """Animals by their label, or else by their verdict."""
        if (labelled := self.labelled(task)).total() >= self.total:
            return labelled
        counts = self.verdicts(task).copy()
        for each in self.labels:
            if each.task == task:
                counts[each.verdict or UNKNOWN] -= each.photos
                counts[each.label] += each.photos
        del counts[UNKNOWN]
        for label, count in (labelled - self.own_labels(task)).items():  # a lot's label on its first part
            counts[label] += min(count, self.total - counts.total())
        counts[UNKNOWN] = self.total - counts.total()
        return +counts

    @cached_property
    def evidence(self) -> Evidence:
        health, every = [each for each in self.labels if each.task == "health"], self.labelled("health")
        judged = [each for each in health if each.verdict != UNKNOWN and not each.doubt]
        labelled = Labelled(
            every=(every["sick"], every["healthy"]),
            unjudged=_sick_and_healthy([each for each in health if each not in judged]),
            random=_sick_and_healthy([each for each in health if each.queue == "random"]),
            called_sick=_sick_and_healthy([n for n in judged if n.verdict == "sick" and n.queue in FAIR]),
        )
        return Evidence(self.total, self.judged, self.tallies["judged"]["sick"], self.judges, labelled)

    @cached_property
    def share(self) -> Bounds | None:
        return self.evidence.share()

    @property
    def female_share(self) -> Bounds | None:
        sexes = self.classes("sex")
        if not (known := sexes["female"] + sexes["male"]):
            return None
        share = wilson(sexes["female"], known)
        return Bounds(*[share.value] * 3) if self.labelled("sex").total() >= self.total else share


def _sick_and_healthy(counts: list[LabelCount]) -> tuple[int, int]:
    sick = sum(each.photos for each in counts if each.label == "sick")
    return sick, sum(each.photos for each in counts) - sick
