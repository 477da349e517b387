"""Compares a new model with the one in use, on labelled animals that neither learnt from.

The model in use cannot have learnt from an animal that it judged on the belt. Some of those are kept out of
the new model's training. They come from the random sample, since the doubtful ones are the old model's worst.
"""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from pydantic import BaseModel

from catchsort.core.types import Task
from catchsort.core.verdict import UNKNOWN
from catchsort.dashboard.labelling.dataset import Example

HELD_SHARE = 0.2
FEWEST = 10
CHANCE = 0.05

Outcome = Literal["wrong", "unsure", "right"]
RANK: dict[Outcome, int] = {"wrong": 0, "unsure": 1, "right": 2}


class Comparison(BaseModel):
    """For one task. The counts are by the animal's label, then by outcome."""

    current: dict[str, Counter[Outcome]] | None
    """None if the model in use does not judge this task."""
    new: dict[str, Counter[Outcome]]
    better: int = 0
    worse: int = 0

    @property
    def animals(self) -> int:
        return sum(counts.total() for counts in self.new.values())

    @property
    def clear(self) -> bool:
        """Whether the difference is more than chance, by a two-sided sign test."""
        differing = self.better + self.worse
        tail = sum(math.comb(differing, count) for count in range(min(self.better, self.worse) + 1))
        return bool(2 * tail / 2**differing < CHANCE)


def hold_back(examples: Sequence[Example], models: tuple[str | None, str | None]) -> list[Example]:
    """Up to a fifth of each class of the random sample. None if that is too few to tell anything."""
    classes: dict[str | None, list[Example]] = defaultdict(list)
    for example in examples:
        if example.chosen == "random":
            classes[example.labels.get("health")].append(example)
    held = []
    for members in classes.values():
        judged = [each for each in members if each.verdicts and each.models == models and not each.doubt]
        held += random.Random(0).sample(judged, min(len(judged), int(HELD_SHARE * len(members))))
    return held if len(held) >= FEWEST else []


def compare(
    held: Sequence[Example], classified: Sequence[Mapping[str, Any]], tasks: Sequence[Task]
) -> dict[Task, Comparison]:
    """`classified` has the new model's verdict on each of `held`. `tasks` are the station's."""
    comparisons: dict[Task, Comparison] = {}
    for example, line in zip(held, classified, strict=True):
        for task, label in example.labels.items():
            if task in example.by_lot or line.get(f"{task}_p") is None:
                continue
            counts = comparisons.setdefault(task, Comparison(current={} if task in tasks else None, new={}))
            new = _outcome(task, label, line[task], sure=line["reason"] is None)
            counts.new.setdefault(label, Counter())[new] += 1
            if counts.current is not None:
                old = _outcome(task, label, example.verdicts.get(task, UNKNOWN), sure=example.sure)
                counts.current.setdefault(label, Counter())[old] += 1
                counts.better += RANK[new] > RANK[old]
                counts.worse += RANK[new] < RANK[old]
    return comparisons


def _outcome(task: Task, label: str, said: str, *, sure: bool) -> Outcome:
    """Health alone names its likelier class when it is not sure."""
    if said == UNKNOWN or (task == "health" and not sure):
        return "unsure"
    return "right" if said == label else "wrong"
