"""Turns what the models make of an animal's views into one verdict."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from catchsort.core.errors import ModelError
from catchsort.core.reasons import Reason
from catchsort.core.types import Floats, Task, View
from catchsort.core.verdict import UNKNOWN, Call, Verdict
from catchsort.model.inputs import prepare_all
from catchsort.model.quality import measure_quality
from catchsort.model.runtime import Model, Prediction, from_log_odds, log_odds
from catchsort.model.spec import TaskSpec


class Judge:
    """One model for both tasks, one for each, or none at all."""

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
        calls: dict[Task, Call] = {}
        evidence = None
        for model in self.models:
            tasks = [task for task, owner in self.tasks.items() if owner is model]
            if not views:
                calls |= dict.fromkeys(tasks, Call(reason=Reason.NO_VIEW))
                continue
            rows = prepare_all(views, model.spec.input)
            faults = [_fault(model, view, row) for view, row in zip(views, rows, strict=True)]
            prediction = model.predict(rows)
            calls |= {task: _call(task, model.spec.tasks[task], prediction, faults) for task in tasks}
            if "health" in tasks and prediction.evidence is not None:
                evidence = prediction.evidence[0]
        return self._verdict(calls, evidence)

    def judge_rows(self, rows: Floats) -> list[Verdict]:
        """A verdict for each row of measurements."""
        (model,) = self.models
        prediction = model.predict(rows)
        return [
            self._verdict(
                {
                    task: _call(task, spec, prediction.row(row), [None])
                    for task, spec in model.spec.tasks.items()
                }
            )
            for row in range(len(rows))
        ]

    def _verdict(self, calls: dict[Task, Call], evidence: Floats | None = None) -> Verdict:
        # Health keeps its likelier label when unsure, since its `reason` is published. The others have none.
        published = {
            task: replace(
                call,
                label=call.label if task == "health" or not call.reason else UNKNOWN,
                model=self.tasks[task].id,
            )
            for task, call in calls.items()
        }
        leading = calls.get("health") or next(iter(calls.values()), None)
        foreign = leading is not None and leading.label == UNKNOWN
        return Verdict(published, demo=self.demo, foreign=foreign, evidence=evidence)

    def unjudged(self, reason: Reason) -> Verdict:
        """The verdict on an animal that the models did not get to see."""
        calls = {task: Call(reason=reason, model=model.id) for task, model in self.tasks.items()}
        return Verdict({"health": Call(reason=reason), **calls}, demo=self.demo)


def decide(spec: TaskSpec, probabilities: Floats) -> Call:
    """The answer from the probabilities of an animal's usable views."""
    pooled = float(from_log_odds(fmean(log_odds(probabilities).tolist())))
    shown = round(pooled, 4)
    if pooled >= 0.5:
        return Call(spec.labels[1], shown, None if pooled >= spec.high else Reason.DOUBTFUL)
    if spec.low == 0:
        return Call(spec.labels[0], shown, Reason.NO_MISS_RATE)
    # Disease can show on one side only, so a single clear view outweighs the rest.
    sure = pooled < spec.low and max(probabilities.tolist()) < spec.high
    return Call(spec.labels[0], shown, None if sure else Reason.DOUBTFUL)


def _call(task: Task, spec: TaskSpec, prediction: Prediction, faults: Sequence[Reason | None]) -> Call:
    probabilities = prediction.probability[task]
    usable = [index for index, fault in enumerate(faults) if fault is None]
    limit = spec.novelty_limit
    if usable and (limit is None or fmean(prediction.novelty[task].take(usable).tolist()) <= limit):
        return decide(spec, probabilities.take(usable))
    return Call(probability=round(float(probabilities[0]), 4), reason=Reason.FOREIGN if usable else faults[0])


def _fault(model: Model, view: View, row: Floats) -> Reason | None:
    return measure_quality(view, row).fault(model.spec.quality) if model.spec.input.kind == "pixels" else None


def _assign_tasks(models: Sequence[Model]) -> dict[Task, Model]:
    """Of two models, one that knows both tasks yields to the other; if both do, the first judges health."""
    if len(models) < 2:
        return {task: model for model in models for task in model.spec.tasks}
    if len(models) == 2:
        for health, sex in (models, models[::-1]):
            if "health" in health.spec.tasks and "sex" in sex.spec.tasks:
                return {"health": health, "sex": sex}
    given = ", ".join(f"{model.path} ({' and '.join(model.spec.tasks)})" for model in models)
    raise ModelError(f"give one model, or one for health and one for sex, not {given}")
