"""Where healthy and sick animals went, in all and for each class of a further column."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from catchsort.core.types import LABELS, Floats
from catchsort.core.verdict import CHECK, LANES, PASS, REJECT, Verdict
from catchsort.model.scores.scoring import NO_LABEL

LaneCounts = dict[str, dict[str, int]]
"""For `healthy` and for `sick`, how many went to each lane."""


@dataclass(frozen=True)
class ClassLanes:
    """The animals that have one value in one column, such as one disease."""

    column: str
    value: str
    lanes: LaneCounts
    accuracy: float
    """The share that leaned to the right side on health."""
    breaks_promise: bool
    """More of its sick passed than the model's miss rate allows, and more than one."""

    @property
    def name(self) -> str:
        return f'{self.column} "{self.value}"'


def lane_counts(health: Sequence[int], lanes: Sequence[str]) -> LaneCounts:
    counts = Counter(zip(health, lanes, strict=True))
    return {
        name: {lane: counts[label, lane] for lane in LANES} for label, name in enumerate(LABELS["health"])
    }


def lanes_by_class(
    health: Floats, verdicts: Sequence[Verdict], columns: Mapping[str, Floats], miss_rate: float | None
) -> list[ClassLanes]:
    lanes = np.array([verdict.lane for verdict in verdicts])
    leaning = np.array([(verdict["health"].probability or 0) >= 0.5 for verdict in verdicts])
    found = []
    for column, values in columns.items():
        for value in sorted(set(values[health != NO_LABEL].tolist()) - {""}):
            own = (values == value) & (health != NO_LABEL)
            counts = lane_counts(health[own].tolist(), lanes[own].tolist())
            broken = counts["sick"][PASS] > max(1, (miss_rate or 1) * sum(counts["sick"].values()))
            found.append(ClassLanes(column, value, counts, float(np.mean((leaning == health)[own])), broken))
    return found


def lane_sentences(lanes: LaneCounts, classes: Sequence[ClassLanes], miss_rate: float | None) -> list[str]:
    """What happens to 100 healthy and 100 sick animals, and which classes break the promise."""
    sentences = [
        f"Of 100 {name} animals, {per_100(own, PASS)} pass, {per_100(own, CHECK)} go to a check by hand "
        f"and {per_100(own, REJECT)} are rejected."
        for name, own in lanes.items()
        if any(own.values())
    ]
    return sentences + [
        f"The promise that at most {100 * (miss_rate or 0):g} in 100 sick animals pass does not hold for "
        f"{own.name}: {own.lanes['sick'][PASS]} of {sum(own.lanes['sick'].values())} passed."
        for own in classes
        if own.breaks_promise
    ]


def per_100(lanes: Mapping[str, int], lane: str) -> int:
    return round(100 * lanes[lane] / max(1, sum(lanes.values())))


def lane_table(counts: LaneCounts, classes: Sequence[ClassLanes] = ()) -> str:
    rows = dict(counts)
    for own in classes:
        rows |= {f"{name}, {own.name}": lanes for name, lanes in own.lanes.items() if any(lanes.values())}
    width = max(18, *map(len, rows))
    lines = [f"{'lanes':<{width + 2}}" + "".join(f"{lane:>12}" for lane in LANES)]
    for name, lanes in rows.items():
        cells = (f"{count} ({per_100(lanes, lane)}%)" for lane, count in lanes.items())
        lines.append(f"  {name:<{width}}" + "".join(f"{cell:>12}" for cell in cells))
    return "\n".join(lines)
