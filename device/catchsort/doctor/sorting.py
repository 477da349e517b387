"""Checks the parts that decide and act: the model and the gate."""

import time
from typing import Any

from catchsort.core.errors import GateError, ModelError
from catchsort.doctor.finding import Finding
from catchsort.model.judge import Judge
from catchsort.settings import GateSettings, Settings
from catchsort.sorting.gate import NO_SCALE, TEST_S
from catchsort.sorting.outputs.gpio import GpioOutputs
from catchsort.station.remote.registry import ModelRegistry
from catchsort.station.stages import model_registry


def check_model(settings: Settings) -> tuple[Finding, Judge | None]:
    """The models that the station would start with, which may have been installed from the dashboard."""
    registry = model_registry(settings)
    try:
        judge = registry.start()
    except ModelError as error:
        fix = "copy the file from `catchsort export` again, beside the settings and readable by all"
        return Finding("model", "failed", str(error), fix), None
    detail = "; ".join(
        f"{model.path.name} judges "
        f"{' and '.join(task for task, owner in judge.tasks.items() if owner is model)} "
        f"({model.spec.precision}, {model.provider})"
        for model in judge.models
    )
    if doubt := _doubt(judge, registry, settings):
        return Finding("model", "warning", "; ".join(filter(None, [detail, doubt[0]])), doubt[1]), judge
    return Finding("model", "ok", detail), judge


def _doubt(judge: Judge, registry: ModelRegistry, settings: Settings) -> tuple[str, str] | None:
    health = judge.tasks.get("health")
    if registry.failure:
        return registry.failure, "export that model again and install it"
    if judge.demo:
        return "a demo model knows drawn crayfish only", "train a model on your own animals"
    if health is None and not (judge.tasks and settings.lanes.without_health):
        return "no health model, so every animal goes to check", "label photos, train, and set model"
    if health is not None and health.spec.tasks["health"].low == 0:
        return "it is never sure enough to pass an animal", "train with more sick animals, and export again"
    if judge.warnings:
        return judge.warnings[0], "run install.sh with the --gpu-wheel for this JetPack"
    return None


def check_gate(
    gate: GateSettings | None, mm_per_px: float | None, *, fire: bool, pin_factory: Any = None
) -> Finding:
    if gate is None:
        return Finding("gate", "skipped", "none is set, so the station only records its verdicts")
    try:
        with GpioOutputs(gate, pin_factory) as outputs:
            for lane in gate.pins if fire else ():
                for position in (lane, None):
                    outputs.set(position)
                    time.sleep(TEST_S)
    except GateError as error:
        fix = "check gate.pins, that nothing else uses them, and that this user is in the gpio group"
        return Finding("gate", "failed", str(error), fix)
    if mm_per_px is None:
        fix = "calibrate on the dashboard's set-up page, or set belt.mm_per_px"
        return Finding("gate", "failed", NO_SCALE, fix)
    if not outputs.real:
        return Finding("gate", "warning", "its pins are mock pins", "unset GPIOZERO_PIN_FACTORY")
    lanes = ", then ".join(gate.pins)
    detail = f"opened {lanes}: did it?" if fire else "its pins are free and at rest; --fire moves it"
    return Finding("gate", "ok", detail)
