"""What the models make of one animal."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from catchsort.core.animal import Doubt
from catchsort.core.reasons import Reason
from catchsort.core.types import LABELS, Floats, Task

LANES = PASS, CHECK, REJECT = "pass", "check", "reject"
UNKNOWN = "unknown"


@dataclass(frozen=True)
class Call:
    """The answer for one task."""

    label: str = UNKNOWN
    probability: float | None = None
    """Of `sick` for health, of `female` for sex, and of the likeliest class for any other task."""
    reason: Reason | None = None
    """Why the label must not be acted on; None when it is sure."""
    model: str | None = None
    """The id of the model that made the call."""


@dataclass(frozen=True)
class Verdict:
    """A call for each task that the models declare. `verdict["sex"]` is that task's call."""

    calls: Mapping[Task, Call] = field(default_factory=dict)
    demo: bool = False
    foreign: bool = False
    """The views show nothing that a model knows, or are too poor to judge."""
    doubt: Doubt | None = None
    """Why no call may be acted on, such as more than one animal in the view."""
    evidence: Floats | None = field(default=None, repr=False)
    """A coarse map from 0 to 1 of where the first view, as framed for the model, looks sick."""

    def __getitem__(self, task: Task) -> Call:
        return self.calls.get(task, Call())

    @property
    def reason(self) -> Reason | None:
        """Why the animal needs a check by hand; None when its health is sure."""
        if self.doubt is not None:
            return Reason(self.doubt)
        return self["health"].reason if "health" in self.calls else Reason.NO_HEALTH_MODEL

    @property
    def lane(self) -> str:
        """The lane before any rule on class or size."""
        if self.reason is not None:
            return CHECK
        return REJECT if self["health"].label == "sick" else PASS

    def fields(self) -> dict[str, Any]:
        """The flat fields of an event or of `classify --json`."""
        fields: dict[str, Any] = {}
        for task in (*LABELS, *self.calls):
            fields |= {task: self[task].label, f"{task}_p": self[task].probability}
        models = {f"{task}_model": self[task].model for task in LABELS}
        reason = self.reason and self.reason.value
        return fields | {
            "lane": self.lane,
            "reason": reason,
            "doubt": self.doubt,
            **models,
            "demo": self.demo,
        }
