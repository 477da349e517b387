"""Checks the parts that decide and act: the model and the gate."""

import time
from typing import Any

from catchsort.core.errors import GateError, ModelError
from catchsort.core.reasons import Reason
from catchsort.doctor.finding import Finding
from catchsort.model.judge import Judge
from catchsort.settings import GateSettings, Settings
from catchsort.sorting.hardware import open_hardware
from catchsort.sorting.outputs.base import TEST_S, Lanes, Outputs
from catchsort.station.remote.registry import ModelRegistry, open_registry

HOLD_STEPS = 10


def check_model(settings: Settings) -> tuple[Finding, Judge | None]:
    """The models that the station would start with, which may have been installed from the dashboard."""
    registry = open_registry(settings)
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
    rest = [None] * len(gate.wiring)
    moves = [
        [*rest[:section], lane, *rest[section + 1 :]] for section in range(len(rest)) for lane in gate.lanes
    ]
    try:
        with open_hardware(gate, time.monotonic, pin_factory) as (outputs, _):
            for lanes in moves if fire else ():
                _hold(outputs, lanes)
                _hold(outputs, rest)
            if gate.plc is not None:
                _hold(outputs, rest)
    except GateError as error:
        fix = "check gate.pins, that nothing else uses them, and that this user is in the gpio group"
        return Finding("gate", "failed", str(error), "check [gate.plc] and its cable" if gate.plc else fix)
    if mm_per_px is None and gate.distance_mm is not None:
        fix = "calibrate on the dashboard's set-up page, or set belt.mm_per_px"
        return Finding("gate", "failed", Reason.NO_SCALE.value, fix)
    if not outputs.real:
        return Finding("gate", "warning", "its pins are mock pins", "unset GPIOZERO_PIN_FACTORY")
    opened = ", then ".join(gate.lanes) + (" in each section" if gate.sections else "")
    return Finding(
        "gate", "ok", f"opened {opened}: did it?" if fire else "it is free and at rest; --fire moves it"
    )


def _hold(outputs: Outputs, lanes: Lanes) -> None:
    """A PLC's coils stay on only while they are asked for."""
    for _ in range(HOLD_STEPS):
        outputs.set(lanes)
        time.sleep(TEST_S / HOLD_STEPS)
    if outputs.fault:
        raise GateError(outputs.fault)
