"""From one model's prediction for an animal's views to its call on each task."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from catchsort.core.reasons import Reason
from catchsort.core.types import LABELS, Floats, Task
from catchsort.core.verdict import UNKNOWN, Call, Verdict
from catchsort.model.prediction import Prediction, class_odds, from_log_odds, log_odds, softmax
from catchsort.model.spec import CLUMP, OUTLIER, ModelSpec, TaskSpec


@dataclass(frozen=True)
class ClassCall(Call):
    """The call on a further task."""

    probabilities: tuple[float, ...] = ()
    """Of each class, in the model's order."""


def model_verdict(
    spec: ModelSpec,
    prediction: Prediction,
    faults: Sequence[Reason | None] = (None,),
    model: str | None = None,
) -> Verdict:
    """`faults` says why each view is too poor to use. If all are, the first gives the probabilities."""
    usable = [index for index, fault in enumerate(faults) if fault is None]

    def believed(guard: str) -> bool:
        limit = spec.guard_limits.get(guard)
        return bool(usable) and limit is not None and _pooled(prediction.guards[guard][usable]) > limit

    outlier, calls = believed(OUTLIER), {}
    for task, own in spec.tasks.items():
        if not usable:
            refusal = faults[0]
        else:
            novel = (
                own.novelty_limit is not None and fmean(prediction.novelty[task][usable]) > own.novelty_limit
            )
            refusal = Reason.FOREIGN if outlier or novel else None
        calls[task] = _call(
            task, own, prediction.probability[task][[0] if refusal else usable], refusal, model
        )
    return Verdict(
        calls,
        doubt="clump" if believed(CLUMP) else None,
        evidence=None if prediction.evidence is None else prediction.evidence[0],
    )


def decide(spec: TaskSpec, probabilities: Floats) -> Call:
    """The answer on health or sex, from the probabilities of an animal's usable views."""
    pooled = _pooled(probabilities)
    shown = round(pooled, 4)
    if pooled >= 0.5:
        return Call(spec.labels[1], shown, None if pooled >= spec.high else Reason.DOUBTFUL)
    if spec.low == 0:
        return Call(spec.labels[0], shown, Reason.NO_MISS_RATE)
    # Disease can show on one side only, so a single clear view outweighs the rest.
    sure = pooled < spec.low and max(probabilities.tolist()) < spec.high
    return Call(spec.labels[0], shown, None if sure else Reason.DOUBTFUL)


def _call(
    task: Task, spec: TaskSpec, probabilities: Floats, refusal: Reason | None, model: str | None
) -> Call:
    if task in LABELS:
        call = decide(spec, probabilities)
        reason = refusal or call.reason
        # Health keeps its likelier label when unsure, since its `reason` is published. The others have none.
        named = not reason or (task == "health" and not refusal)
        return Call(call.label if named else UNKNOWN, call.probability, reason, model)
    pooled = softmax(class_odds(probabilities).mean(axis=0)).tolist()
    best = max(pooled)
    reason = refusal or (None if best >= spec.high else Reason.DOUBTFUL)
    label = UNKNOWN if reason else spec.labels[pooled.index(best)]
    return ClassCall(label, round(best, 4), reason, model, tuple(pooled))


def _pooled(probabilities: Floats) -> float:
    return float(from_log_odds(fmean(log_odds(probabilities).tolist())))
