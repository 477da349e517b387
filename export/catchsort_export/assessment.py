"""Sets a model's thresholds, and says in plain words what it will do. `train` and `export` lead with this."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtrc

from catchsort.core.types import Floats, Task
from catchsort.core.verdict import PASS, Verdict
from catchsort.model.calls import model_verdict
from catchsort.model.judge import Judge
from catchsort.model.prediction import Prediction
from catchsort.model.runtime import Model
from catchsort.model.scores.lane_counts import (
    ClassLanes,
    LaneCounts,
    lane_counts,
    lane_sentences,
    lanes_by_class,
    per_100,
)
from catchsort.model.scores.metrics import Scores, score
from catchsort.model.scores.scoring import NO_LABEL, called_right, probabilities
from catchsort.model.spec import ModelSpec
from catchsort_export.cases import Cases, one_per_animal
from catchsort_export.run_folder import RunData
from catchsort_export.thresholds import Shortfall, calibrate
from catchsort_export.unseen import Unseen

GOOD, USABLE = 60, 30
"""Of 100 healthy animals, how many must pass."""
FEWEST_SCORED = 15
"""Animals of each class. On fewer, a share can be out by a quarter."""
BY_CHANCE = 0.05


@dataclass(frozen=True)
class Assessment:
    """All figures are for single photos of animals that were not fitted on."""

    summary: list[str]
    scores: dict[Task, Scores]
    lanes: LaneCounts | None
    by_class: list[ClassLanes]
    shortfall: Shortfall | None


def assess(model: Model, run: RunData, unseen: Unseen, miss_rate: float) -> tuple[ModelSpec, Assessment]:
    """The model's spec with thresholds set on `unseen`, and how it then does."""
    spec, shortfall = calibrate(model.spec, unseen, miss_rate)
    scored: Cases | Unseen
    if len(run.held_back):
        scored, verdicts = run.held_back, _verdicts(model.with_spec(spec), run.held_back)
    else:
        scored = unseen.subset(unseen.plain)
        prediction = Prediction.of(scored.outputs, spec).calibrated(spec)
        verdicts = [model_verdict(spec, prediction.row(row)) for row in range(len(scored.animals))]
    tasks, scores, summary = {}, {}, []
    for task, own in spec.tasks.items():
        truth, probability = scored.labels[task], probabilities(verdicts, task)
        scores[task] = score(truth[truth != NO_LABEL], probability[truth != NO_LABEL])
        chosen = one_per_animal(truth, scored.animals)
        stored = score(truth[chosen], probability[chosen])
        tasks[task] = own.model_copy(update={"scores": {k: v for k, v in stored.items() if v is not None}})
        if task != "health":
            summary.append(_task_sentence(task, called_right(verdicts, task, truth, own.labels)))
    lanes, by_class = None, []
    if health := spec.tasks.get("health"):
        lanes = lane_counts(scored.labels["health"].tolist(), [verdict.lane for verdict in verdicts])
        by_class = lanes_by_class(scored.labels["health"], verdicts, scored.columns, health.miss_rate)
        animals = [len(set(np.asarray(scored.animals)[scored.labels["health"] == label])) for label in (0, 1)]
        summary[:0] = [
            *lane_sentences(lanes, by_class, health.miss_rate),
            fitness(lanes, by_class, health.miss_rate, *animals),
        ]
    summary.append(_label_next(spec, scored.labels, np.asarray(scored.animals), by_class, shortfall))
    return spec.model_copy(update={"tasks": tasks}), Assessment(summary, scores, lanes, by_class, shortfall)


def _verdicts(model: Model, cases: Cases) -> list[Verdict]:
    judge, items = Judge([model]), cases.items
    return (
        judge.judge_rows(items) if isinstance(items, np.ndarray) else [judge.judge([view]) for view in items]
    )


def _task_sentence(task: Task, calls: dict[str, int]) -> str:
    if not any(calls.values()):
        return f"The {task} was learnt, but no animal could score it: label some photos one by one."
    right, wrong, unknown = (per_100(calls, name) for name in ("right", "wrong", "unknown"))
    return f"Of 100 animals, the {task} is right for {right}, wrong for {wrong} and unknown for {unknown}."


def fitness(
    lanes: LaneCounts, by_class: list[ClassLanes], miss_rate: float | None, healthy: int, sick: int
) -> str:
    """`lanes` counts photos, of so many `healthy` and `sick` animals."""
    passing, missed = (per_100(lanes[name], PASS) for name in ("healthy", "sick"))
    if miss_rate is None:
        return "Not ready to sort with: nothing passes until more sick animals are labelled."
    if bdtrc(round(sick * missed / 100) - 1, sick, miss_rate) < BY_CHANCE:
        return "Not good enough to sort with: more sick animals passed than it promises."
    if min(healthy, sick) < FEWEST_SCORED:
        return f"Too few animals to tell whether it is good enough: {healthy} healthy and {sick} sick."
    if passing < USABLE:
        return "Not good enough to sort with yet: few healthy animals pass."
    broken = " or ".join(own.name for own in by_class if own.breaks_promise)
    proviso = f", except for keeping out {broken}." if broken else "."
    if passing < GOOD:
        return f"Good enough to sort with if you can look over what does not pass{proviso}"
    return f"Good enough to sort with{proviso}"


def _label_next(
    spec: ModelSpec,
    labels: dict[Task, Floats],
    animals: Floats,
    by_class: list[ClassLanes],
    shortfall: Shortfall | None,
) -> str:
    if shortfall:
        return f"Label next: at least {shortfall.more_needed} more sick animals, chosen at random."
    if broken := [own.name for own in by_class if own.breaks_promise]:
        return (
            f"Label next: more sick animals with {' or '.join(broken)}, and healthy ones that look like them."
        )
    counts = Counter(
        {
            f"{task} {name}": len(set(animals[labels[task] == label].tolist()))
            for task, own in spec.tasks.items()
            for label, name in enumerate(own.labels)
        }
    )
    rarest = counts.most_common()[-1][0].removeprefix("health ")
    return f"Label next: more animals of the rarest class ({rarest}), and those that go to a check by hand."
