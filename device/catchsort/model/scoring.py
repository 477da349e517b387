"""Scores predictions against a data set's labels."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from catchsort.core.types import LABELS, Floats, Task
from catchsort.core.verdict import LANES
from catchsort.data.datasets import Sample
from catchsort.model.metrics import Scores, per_animal, score


def view_name(sample: Sample) -> str:
    return sample.columns.get("view", "").lower()


def shows(sample: Sample, shown_in: Sequence[str]) -> bool:
    """Whether the photo's view is one of those that show a task. A photo that names no view is taken to."""
    return not shown_in or view_name(sample) in ("", *shown_in)


def score_levels(
    samples: Sequence[Sample],
    task: Task,
    probability: Floats,
    shown_in: Sequence[str] = (),
    item: str = "photo",
) -> dict[str, Scores]:
    """Scores per `item` and per `animal` on the photos that show the task, then for each view apart."""
    truth = np.array([sample.labels.get(task, -1) for sample in samples])
    animals = np.array([sample.animal for sample in samples])
    views = np.array([view_name(sample) for sample in samples])
    scored = (truth >= 0) & [shows(sample, shown_in) for sample in samples]
    levels = {
        item: score(truth[scored], probability[scored]),
        "animal": score(*per_animal(truth[scored], probability[scored], list(animals[scored]))),
    }
    for view in sorted(set(views[truth >= 0]) - {""}):
        chosen = (truth >= 0) & (views == view)
        levels[f"view {view}"] = score(truth[chosen], probability[chosen])
    return levels


def lane_counts(health: Sequence[int], lanes: Sequence[str]) -> dict[str, dict[str, int]]:
    """How many healthy and how many sick went to each lane."""
    counts = Counter(zip(health, lanes, strict=True))
    return {
        name: {lane: counts[label, lane] for lane in LANES} for label, name in enumerate(LABELS["health"])
    }


def lane_table(counts: dict[str, dict[str, int]]) -> str:
    lines = [f"{'lanes':<20}" + "".join(f"{lane:>12}" for lane in LANES)]
    for name, lanes in counts.items():
        cells = (f"{count} ({count / max(1, sum(lanes.values())):.0%})" for count in lanes.values())
        lines.append(f"  {name:<18}" + "".join(f"{cell:>12}" for cell in cells))
    return "\n".join(lines)
