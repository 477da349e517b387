"""How close to each animal's true arrival the gate fires, on a simulated belt in real time with mock pins."""

import contextlib
import json
import signal
import sqlite3
import tempfile
import time
from collections import Counter
from pathlib import Path

import click
import cv2
import numpy as np
from gpiozero.pins.mock import MockFactory, MockPin

from catchsort.core.process import own_the_process
from catchsort.model import DEMO_MODEL
from catchsort.simulator.belt import Belt, TrueAnimal
from catchsort.simulator.camera import BeltCamera
from catchsort.simulator.feeder import Rider
from catchsort.simulator.scene import Scene
from catchsort.station.daemon import Station
from tests.support.mosquitto import Mosquitto, wait_for
from tests.support.station import settings_for, stored

DISTANCE_PX = 500
LEAD_MS = 10


class MeasuredBelt(Belt):
    """Also knows how far each animal's foremost pixel lies ahead of its centre."""

    def __init__(self, scene: Scene) -> None:
        super().__init__(scene)
        self.fronts: dict[TrueAnimal, float] = {}

    def _truth(self, rider: Rider, frame: int, time: float) -> TrueAnimal:
        animal = super()._truth(rider, frame, time)
        left, _, width, _ = cv2.boundingRect(rider.sprite.mask)
        self.fronts[animal] = left + width - 0.5 - rider.sprite.centre[0]
        return animal


@click.command()
@click.option("--animals", default=200)
@click.option("--per-hour", default=10_000)
@click.option("--speed", default=1400, help="Pixels a second, on a 1280x720 picture.")
@click.option("--fps", default=60)
@click.option("--aim", type=click.Choice(["front", "centre"]), default="front")
@click.option("--seed", default=0)
@click.option("--stall", is_flag=True, help="Lock the database and freeze the broker for the whole run.")
def main(animals: int, per_hour: int, speed: int, fps: int, aim: str, seed: int, stall: bool) -> None:
    openings: list[float] = []

    class TimedPin(MockPin):  # type: ignore[misc]
        def _change_state(self, value: bool) -> bool:
            if (changed := super()._change_state(value)) and value:
                openings.append(time.monotonic())
            return bool(changed)

    belt = MeasuredBelt(Scene(animals=animals, per_hour=per_hour, speed=speed, fps=fps, seed=seed))
    camera = BeltCamera(belt)
    gate = {"distance_mm": DISTANCE_PX, "pins": {"pass": 17, "reject": 27}, "aim": aim}
    gate |= {"lead_ms": LEAD_MS, "hold_ms": 10}
    with tempfile.TemporaryDirectory() as folder, Mosquitto(Path(folder)) as broker:
        state = Path(folder) / "state"
        settings = settings_for(state, broker.url, model=DEMO_MODEL, gate=gate, belt={"mm_per_px": 1})
        station = Station(settings, camera, MockFactory(pin_class=TimedPin))
        own_the_process(station.stop)
        with station, contextlib.closing(sqlite3.connect(state / "events.db")) as other:
            wait_for(lambda: station.stages.link.connected)
            if stall:
                other.execute("BEGIN IMMEDIATE")
                broker.send_signal(signal.SIGSTOP)
            station.run()
            broker.send_signal(signal.SIGCONT)
        events = stored(state)

    ahead = [DISTANCE_PX - (belt.fronts[animal] if aim == "front" else 0) for animal in belt.truth]
    due = camera.start + np.array([a.time for a in belt.truth]) + np.array(ahead) / speed - LEAD_MS / 1000
    errors = np.array([1000 * min(opening - due, key=abs) for opening in openings])
    result = {
        "animals": len(belt.truth),
        "events": Counter(event.gate for event in events),
        "firings": len(errors),
        "within_10_ms": round(float(np.mean(abs(errors) <= 10)), 4),
        "median_ms": round(float(np.median(errors)), 1),
        "p99_ms": round(float(np.percentile(abs(errors), 99)), 1),
        "earliest_ms": round(float(errors.min()), 1),
        "latest_ms": round(float(errors.max()), 1),
    }
    click.echo(json.dumps(result))


if __name__ == "__main__":
    main()
