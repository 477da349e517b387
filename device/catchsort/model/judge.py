"""Turns what the models make of an animal's views into one verdict."""

from collections.abc import Sequence
from pathlib import Path

from catchsort.core.errors import ModelError
from catchsort.core.reasons import Reason
from catchsort.core.types import Floats, Task, View
from catchsort.core.verdict import Call, Verdict
from catchsort.model.calls import model_verdict
from catchsort.model.runtime import Model
from catchsort.model.views.inputs import prepare_all
from catchsort.model.views.quality import measure_quality

_JUDGED = (None, Reason.DOUBTFUL, Reason.NO_MISS_RATE)


class Judge:
    """Any number of models, which share the tasks out between them."""

    def __init__(self, models: Sequence[Model]) -> None:
        self.models = tuple(models)
        self.tasks = _assign_tasks(self.models)
        self.demo = any(model.spec.demo for model in self.models)
        self.warnings = [model.warning for model in self.models if model.warning]

    @classmethod
    def load(cls, paths: Sequence[Path], *, threads: int = 1, cache: Path | None = None) -> "Judge":
        """A judge of pictures."""
        models = [Model(path, threads=threads, cache=cache) for path in paths]
        for model in models:
            if model.spec.input.kind == "measurements":
                raise ModelError(f"{model.path}: this model takes a table of measurements, not pictures")
        return cls(models)

    def judge(self, views: Sequence[View]) -> Verdict:
        """The verdict on one animal."""
        return self._joined({model: _ask(model, views) for model in self.models})

    def judge_rows(self, rows: Floats) -> list[Verdict]:
        """A verdict for each row of measurements."""
        (model,) = self.models
        prediction = model.predict(rows)
        return [
            self._joined({model: model_verdict(model.spec, prediction.row(row), model=model.id)})
            for row in range(len(rows))
        ]

    def unjudged(self, reason: Reason) -> Verdict:
        """The verdict on an animal that the models did not get to see."""
        calls = {task: Call(reason=reason, model=model.id) for task, model in self.tasks.items()}
        return Verdict({"health": Call(reason=reason), **calls}, demo=self.demo)

    def _joined(self, verdicts: dict[Model, Verdict]) -> Verdict:
        """The model of the leading task says what is in view: another may have learnt another species."""
        if not verdicts:
            return Verdict()
        task = "health" if "health" in self.tasks else next(iter(self.tasks))
        leading = verdicts[self.tasks[task]]
        return Verdict(
            {task: verdicts[model][task] for task, model in self.tasks.items()},
            demo=self.demo,
            foreign=leading[task].reason not in _JUDGED,
            doubt=leading.doubt,
            evidence=leading.evidence,
        )


def _ask(model: Model, views: Sequence[View]) -> Verdict:
    spec = model.spec
    if not views:
        return Verdict(dict.fromkeys(spec.tasks, Call(reason=Reason.NO_VIEW, model=model.id)))
    rows = prepare_all(views, spec.input)
    faults = [
        measure_quality(view, row).fault(spec.quality) if spec.input.kind == "pixels" else None
        for view, row in zip(views, rows, strict=True)
    ]
    return model_verdict(spec, model.predict(rows), faults, model.id)


def _assign_tasks(models: Sequence[Model]) -> dict[Task, Model]:
    """A task goes to the model with the fewest others. In a tie, health goes to the first, others last."""
    tasks = {}
    for task in dict.fromkeys(task for model in models for task in model.spec.tasks):
        able = [model for model in models if task in model.spec.tasks]
        tasks[task] = min(able if task == "health" else able[::-1], key=lambda model: len(model.spec.tasks))
    for idle in (model for model in models if model not in tasks.values()):
        raise ModelError(
            f"{idle.path} ({' and '.join(idle.spec.tasks)}) adds no task to the other models: "
            "give each model a task of its own, such as one for health and one for sex"
        )
    return tasks
