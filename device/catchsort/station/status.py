"""The fields of a station's status that come from its models."""

from typing import Any

from catchsort.model.judge import Judge


def model_fields(judge: Judge) -> dict[str, Any]:
    specs = {task: model.spec.tasks[task] for task, model in judge.tasks.items()}
    fields: dict[str, Any] = {
        "demo": judge.demo,
        "tasks": {task: list(spec.labels) for task, spec in specs.items()},
        **{f"{task}_model": judge.tasks[task].id for task in ("health", "sex") if task in specs},
    }
    if health := specs.get("health"):
        counts = {
            name: int(count) for name in ("positives", "negatives") if (count := health.scores.get(name))
        }
        fields |= {
            "health_miss_rate": health.miss_rate,
            "health_sensitivity": health.scores.get("sensitivity"),
            "health_specificity": health.scores.get("specificity"),
            "health_sick_n": counts.get("positives"),
            "health_healthy_n": counts.get("negatives"),
        }
    return fields
