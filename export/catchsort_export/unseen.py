"""What a model made of animals that it was not fitted on. All its thresholds and limits come from these."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from catchsort.core.types import Floats, Task
from catchsort.model.prediction import from_log_odds, log_odds
from catchsort.model.runtime import Model
from catchsort.model.scores.scoring import NO_LABEL
from catchsort.model.spec import GUARDS
from catchsort_export.cases import Cases, flatten, one_per_animal, take, unflatten

_TABLES, _ARRAYS = ("outputs", "labels", "columns"), ("animals", "plain", "fair")


@dataclass(frozen=True)
class Unseen:
    """A row for each look at an animal."""

    outputs: dict[str, Floats]
    """The graph's, by name, before any temperature."""
    labels: dict[Task, Floats]
    columns: dict[str, Floats]
    animals: Floats
    plain: Floats
    """True for a photo as it was taken, and False for one varied as another belt might show it."""
    fair: Floats
    """True where the row may set the pass threshold."""

    @classmethod
    def of(cls, cases: Cases, outputs: Mapping[str, Floats], *, plain: bool, fair: Floats | bool) -> "Unseen":
        kept = {name: values for name, values in outputs.items() if name != "evidence"}
        every = np.ones(len(cases), bool)
        return cls(
            kept, cases.labels, cases.columns, np.array(cases.animals, str), every & plain, every & fair
        )

    @classmethod
    def join(cls, parts: Sequence["Unseen"]) -> "Unseen":
        def table(name: str) -> dict[str, Floats]:
            tables = [getattr(part, name) for part in parts]
            return {key: np.concatenate([own[key] for own in tables]) for key in tables[0]}

        def array(name: str) -> Floats:
            return np.concatenate([getattr(part, name) for part in parts])

        return cls(table("outputs"), table("labels"), table("columns"), *map(array, _ARRAYS))

    @classmethod
    def set_aside(cls, model: Model, aside: Cases, fitted: Cases, views: int) -> "Unseen":
        """For a run that kept animals apart. Fitted ones stand in for the limits of a task that has none."""
        parts, spec = [], model.spec
        if len(aside):
            # With so few animals, each one's worst photo would set the threshold.
            fair = np.isin(np.arange(len(aside)), one_per_animal(aside.labels["health"], aside.animals))
            parts.append(cls.of(aside, model.outputs(aside.rows(spec.input)), plain=True, fair=fair))
        for task in spec.tasks:
            cases = aside if np.any(aside.labels[task] != NO_LABEL) else fitted
            own = cases.subset(np.flatnonzero(cases.labels[task] != NO_LABEL))
            rows, chosen = own.varied(spec.input, min(views, 20 * len(own)), seed=1)
            varied = cls.of(own.subset(chosen), model.outputs(rows), plain=False, fair=False)
            unlabelled = dict.fromkeys(varied.labels, np.full(len(rows), NO_LABEL))
            parts.append(replace(varied, labels=unlabelled | {task: varied.labels[task]}))
        return cls.join(parts)

    def subset(self, chosen: Floats) -> "Unseen":
        outputs, labels, columns = (take(getattr(self, name), chosen) for name in _TABLES)
        return Unseen(outputs, labels, columns, self.animals[chosen], self.plain[chosen], self.fair[chosen])

    def shifted(self, before: Mapping[str, Floats], after: Mapping[str, Floats]) -> "Unseen":
        """As a quantized model would give them, from what it and the float model made of the same views."""
        outputs = dict(self.outputs)
        if "novelty" in outputs:
            ratio = (after["novelty"] + 1e-6) / (before["novelty"] + 1e-6)
            outputs["novelty"] = outputs["novelty"] * np.median(ratio, axis=0)
        for name in outputs.keys() & GUARDS:
            drift = np.median(log_odds(after[name]) - log_odds(before[name]))
            outputs[name] = from_log_odds(log_odds(outputs[name]) + drift)
        return replace(self, outputs=outputs)

    def save(self, path: Path) -> None:
        arrays = {name: getattr(self, name) for name in _ARRAYS}
        for name in _TABLES:
            arrays |= flatten(name, getattr(self, name))
        np.savez(path, allow_pickle=False, **arrays)

    @classmethod
    def load(cls, path: Path) -> "Unseen":
        with np.load(path) as stored:
            outputs, labels, columns = (unflatten(name, stored) for name in _TABLES)
            return cls(outputs, labels, columns, *(stored[name] for name in _ARRAYS))
