"""A model's outputs, and arithmetic on their probabilities.

Health and sex have one probability for each row, that of the second label. A further task has a column for
each class. `class_odds` brings both into one form.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from catchsort.core.types import LABELS, Floats, Task
from catchsort.model.spec import GUARDS, ModelSpec, output_name

SUREST = 1e-7


@dataclass(frozen=True)
class Prediction:
    """One row for each row of input."""

    probability: dict[Task, Floats]
    novelty: dict[Task, Floats]
    """Empty for a model that cannot tell what is foreign."""
    guards: dict[str, Floats]
    """Those of `GUARDS` that the model has."""
    evidence: Floats | None = None

    @classmethod
    def of(cls, outputs: Mapping[str, Floats], spec: ModelSpec) -> "Prediction":
        """From the graph's outputs, by name."""
        return cls(
            {
                task: outputs[task].ravel() if task in LABELS else outputs[output_name(task)]
                for task in spec.tasks
            },
            dict(zip(spec.tasks, outputs["novelty"].T, strict=True)) if "novelty" in outputs else {},
            {name: outputs[name] for name in GUARDS if name in outputs},
            outputs.get("evidence"),
        )

    def calibrated(self, spec: ModelSpec) -> "Prediction":
        """With each task's temperature applied."""
        probability = {
            task: from_class_odds(class_odds(values) / spec.tasks[task].temperature, like=values)
            for task, values in self.probability.items()
        }
        return replace(self, probability=probability)

    def row(self, index: int) -> "Prediction":
        own = slice(index, index + 1)
        probability, novelty, guards = (
            {name: values[own] for name, values in part.items()}
            for part in (self.probability, self.novelty, self.guards)
        )
        return Prediction(probability, novelty, guards, None if self.evidence is None else self.evidence[own])


def log_odds(probability: Floats) -> Floats:
    clipped = np.minimum(np.maximum(probability, SUREST, dtype=np.float64), 1 - SUREST)
    odds: Floats = np.log(clipped / (1 - clipped))
    return odds


def from_log_odds(odds: Floats | float) -> Floats:
    probability: Floats = 0.5 + 0.5 * np.tanh(odds / 2)
    return probability


def class_odds(probability: Floats) -> Floats:
    """Rows x classes of log probabilities, each row up to a constant."""
    if probability.ndim == 2:
        return np.asarray(np.log(np.maximum(probability, SUREST, dtype=np.float64)))
    odds = np.zeros((len(probability), 2))
    odds[:, 1] = log_odds(probability)
    return odds


def from_class_odds(odds: Floats, *, like: Floats) -> Floats:
    """Probabilities in the same form as `like`."""
    return from_log_odds(odds[:, 1] - odds[:, 0]) if like.ndim == 1 else softmax(odds)


def softmax(odds: Floats) -> Floats:
    weights = np.exp(odds - odds.max(axis=-1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def likeliest(probability: Floats) -> Floats:
    """Each row's class."""
    return np.asarray(probability.argmax(axis=1) if probability.ndim == 2 else probability >= 0.5, int)
