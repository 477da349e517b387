"""Where animals physically go on simulated belts: pictures, model, gate and belt in one closed loop."""

import json
import logging
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import click
import numpy as np

from catchsort.core.system.process import tune_for_pictures
from catchsort.core.verdict import CHECK, PASS
from catchsort.data.datasets import read_datasets
from catchsort.model import DEMO_MODEL
from catchsort.model.judge import Judge
from catchsort.settings import Settings
from catchsort.simulator.belt import Belt
from catchsort.simulator.closed_loop import ClosedLoop, Sorted
from catchsort.simulator.scene import Scene
from catchsort.simulator.stock import Photos
from catchsort.sorting.outputs.recorded import Movement
from catchsort.sorting.passage import HELD_BACK
from tests.support.hazards import QUICK_GATE, Halting, Pairs, freezing, gated

SCENE = Scene(animals=150, per_hour=4500, width=960, height=540, length=110)
TIMED = {"eye": {}, "encoder": {"encoder": True}, "pusher": {"encoder": True, "aim": "centre"}}


@dataclass
class Case:
    belt: Belt
    settings: Settings
    camera: Callable[..., Any] = field(default=iter)


def cases(photos: Photos | None, soak: int) -> Iterator[tuple[str, Case]]:
    yield "clean", Case(Belt(SCENE, photos), gated(SCENE))
    for trouble in (None, "weed", "small", "edge", "hand"):
        yield f"pairs-{trouble or 'seen'}", Case(Pairs(SCENE, photos, trouble), gated(SCENE))
    for name, codec in (("freeze", False), ("freeze-codec", True)):
        yield name, Case(Belt(SCENE, photos), gated(SCENE), freezing(10, codec=codec))
    plain = replace(SCENE, animals=60, surface="flat", per_hour=900)
    halting = Halting(plain, photos)
    halting.halts = tuple(np.arange(3, 400, 4.7))
    yield "plain-halts", Case(halting, gated(plain, distance=1.5))
    rough = replace(SCENE, animals=soak, per_hour=7200, hazards=("stops", "reverses"))
    yield "soak", Case(Belt(rough, photos), gated(rough, sections=4), freezing(41, drop=0.03))
    for per_hour in (3600, 7200, 10_000, 15_000, 20_000):
        scene = replace(SCENE, animals=300, per_hour=per_hour, speed=1000)
        yield f"one-flap-{per_hour}", Case(Belt(scene, photos), gated(scene))
    for name, length, speed in (("wide", None, None), ("wide-small", 80, 2500), ("wide-fast", 80, 4000)):
        wide = Scene(animals=600, per_hour=80_000, length=length, speed=speed)
        yield name, Case(Belt(wide, photos), gated(wide, **QUICK_GATE))
    for speed in (250, 512, 1400):
        scene = Scene(animals=200, per_hour=speed * 6, speed=speed)
        for name, gate in TIMED.items():
            yield f"timing-{speed}-{name}", Case(Belt(scene, photos), gated(scene, **gate))


def figures(case: Case, loop: ClosedLoop, animals: list[Sorted]) -> dict[str, Any]:
    told = [(each, each.event) for each in animals if each.event]
    sick, healthy = ([each for each in animals if each.truth.health == name] for name in ("sick", "healthy"))
    wanted = [event for _, event in told if event.gate != "none" or event.reason in HELD_BACK]
    return {
        "animals": len(animals),
        "counted": len(told),
        "sick_in_pass": f"{sum(each.fate.lane == PASS for each in sick)} of {len(sick)}",
        "healthy_in_pass": f"{sum(each.fate.lane == PASS for each in healthy)} of {len(healthy)}",
        "in_pass_unrecorded": sum(
            a.fate.lane == PASS and not (a.event and a.event.lane == PASS) for a in animals
        ),
        "in_verdicts_lane": round(1 - sum(event.lane == CHECK for event in wanted) / max(1, len(told)), 3),
        "not_where_recorded": Counter(
            f"{event.lane} ({event.reason or event.gate}) in {each.fate.lane}"
            for each, event in told
            if each.fate.lane != event.lane
        ),
        "held": Counter(event.reason for event in wanted if event.lane == CHECK),
        "within_10_ms": share_on_time(case.belt, case.settings, loop.movements),
        "warnings": {text[:60]: round(time, 1) for text, time in loop.playback.warnings.items()},
    }


def share_on_time(belt: Belt, settings: Settings, movements: list[Movement]) -> float | None:
    """Of the openings, against the arrival of each animal's foremost pixel or centre. For a steady belt."""
    scene, gate = belt.scene, settings.gate
    if type(belt) is not Belt or scene.hazards or gate is None or len(gate.wiring) > 1:
        return None
    ahead = np.array([each.box[0] + each.box[2] - each.x for each in belt.truth]) * (gate.aim == "front")
    due = (
        [each.time for each in belt.truth]
        + (gate.distance_mm - ahead) / scene.belt_speed
        - gate.lead_ms / 1000
    )
    errors = [abs(move.time - due).min() for move in movements if move.lane != CHECK]
    return round(float(np.mean(np.array(errors) <= 0.01)), 3) if errors else None


@click.command()
@click.option("--model", type=Path, default=DEMO_MODEL)
@click.option("--photos", type=Path, help="Animals that the model never saw. By default, drawn crayfish.")
@click.option("--soak", default=10_000, help="Animals on the belt that stops, reverses and freezes.")
@click.argument("only", nargs=-1)
def main(model: Path, photos: Path | None, soak: int, only: tuple[str, ...]) -> None:
    """Run the cases whose names start with one of ONLY, or all."""
    tune_for_pictures()
    logging.disable(logging.WARNING)
    judge = Judge.load([model])
    for name, case in cases(Photos(read_datasets([photos])) if photos else None, soak):
        if name.startswith(only or ""):
            loop = ClosedLoop(case.belt, case.settings, judge)
            click.echo(f"{name}: {json.dumps(figures(case, loop, loop.run(case.camera)))}")


if __name__ == "__main__":
    main()
