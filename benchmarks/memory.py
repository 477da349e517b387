"""A whole station's memory over many animals. A looped belt plays as fast as the station takes it."""

import itertools
import json
import logging
import resource
import tempfile
import time
from pathlib import Path

import click
from gpiozero.pins.mock import MockFactory, MockPin

from catchsort.core.system.process import own_the_process
from catchsort.core.types import Frame
from catchsort.model import DEMO_MODEL
from catchsort.simulator.belt import Belt
from catchsort.simulator.camera import BeltCamera
from catchsort.simulator.scene import Scene
from catchsort.station.daemon import Station
from tests.support.mosquitto import Mosquitto
from tests.support.station import settings_for

SCENE = Scene(animals=150, per_hour=80_000, width=320, height=240, length=48, fps=10, speed=400)
SAMPLES = 10


class ForgetfulPin(MockPin):  # type: ignore[misc]
    def _change_state(self, value: bool) -> bool:
        self.states.clear()
        return bool(super()._change_state(value))


class RushingCamera(BeltCamera):
    station: Station

    def __init__(self, animals: int) -> None:
        self._images = itertools.cycle([frame.image for frame in Belt(SCENE)])
        self._animals, self._index, self._began = animals, 0, time.monotonic()
        self.resident_mb: dict[int, int] = {}
        super().__init__(())

    def read(self, timeout: float) -> Frame | None:
        while len(self.station.judging._waiting) > 3:
            time.sleep(0.002)
        count = self.station.events.store.progress.released
        if count >= self._animals * (len(self.resident_mb) + 1) / SAMPLES:
            pages = int(Path("/proc/self/statm").read_text().split()[1])
            self.resident_mb[count] = round(pages * resource.getpagesize() / 1e6)
            click.echo(f"{count} animals: {self.resident_mb[count]} MB", err=True)
            self.ended = len(self.resident_mb) == SAMPLES
        self._index += 1
        return Frame(self._index, self.now(), next(self._images))

    def now(self) -> float:
        return self._began + self._index / SCENE.fps


@click.command()
@click.option("--animals", default=200_000)
def main(animals: int) -> None:
    logging.disable(logging.WARNING)  # at this pace it cannot keep up, and says so
    camera = RushingCamera(animals)
    with tempfile.TemporaryDirectory() as folder, Mosquitto(Path(folder)) as broker:
        settings = settings_for(
            Path(folder) / "state",
            broker.url,
            model=DEMO_MODEL,
            belt={"mm_per_px": 1},
            gate={"distance_mm": 100, "pins": {"pass": 17, "reject": 27}},
            storage={"photos_mb": 50},
        )
        station = camera.station = Station(
            settings, camera, MockFactory(pin_class=ForgetfulPin), clock=camera.now
        )
        own_the_process(station.stop)
        with station:
            station.run()
    click.echo(json.dumps({"resident_mb_by_animals": camera.resident_mb}))


if __name__ == "__main__":
    main()
