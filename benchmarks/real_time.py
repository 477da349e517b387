"""The real daemon on a recording of a simulated belt, with mock pins that note when they move."""

import sys
import time
from dataclasses import dataclass
from pathlib import Path

from gpiozero.pins.mock import MockFactory

from catchsort.cameras.video import VideoCamera
from catchsort.core.system.clock import iso_time
from catchsort.core.system.process import own_the_process
from catchsort.core.types import Frame
from catchsort.core.verdict import CHECK
from catchsort.model.judge import Judge
from catchsort.protocol.events import AnimalEvent
from catchsort.settings import BrokerSettings, Settings
from catchsort.simulator.belt import Belt
from catchsort.simulator.closed_loop import ClosedLoop, Sorted
from catchsort.sorting.outputs.base import Lanes
from catchsort.sorting.outputs.recorded import RecordedOutputs
from catchsort.station.daemon import Station
from tests.support.mosquitto import Mosquitto, wait_for
from tests.support.station import stored


@dataclass(frozen=True)
class Run:
    ms_per_second: float
    """CPU time over all of the station's threads, for each second of belt."""
    dropped: int
    events: list[AnimalEvent]
    animals: list[Sorted]
    loop: ClosedLoop


class _Camera(VideoCamera):
    first = last = 0.0

    def read(self, timeout: float) -> Frame | None:
        if (frame := super().read(timeout)) is not None:
            self.first, self.last = self.first or frame.time, frame.time
        return frame


def run_station(belt: Belt, video: Path, settings: Settings, model: Path, folder: Path) -> Run:
    assert settings.gate is not None
    loop, camera = ClosedLoop(belt, settings, Judge([])), _Camera(video)
    notes = RecordedOutputs(
        len(settings.gate.wiring), lambda: time.monotonic() - camera.first, loop.movements.append
    )
    with Mosquitto(folder) as broker:
        more = {"model": (model,), "state": folder / "state", "broker": BrokerSettings(url=broker.url)}
        station = Station(settings.model_copy(update=more), camera, MockFactory())
        own_the_process(lambda: sys.exit("Stopped"))
        with station:
            pins = station.pipeline.sorter.outputs
            drive = pins.set

            def noted(lanes: Lanes) -> None:
                drive(lanes)
                notes.set(pins.lanes)

            pins.set = noted
            wait_for(lambda: station.events.link.connected)
            began = time.process_time()
            station.run()
            wait_for(lambda: not station.events.waiting)
            spent = time.process_time() - began
    seconds = camera.last - camera.first
    events = [
        each.model_copy(update={"time": iso_time(each.frame / belt.scene.fps)})
        for each in stored(folder / "state")
    ]
    return Run(
        1000 * spent / seconds, camera.dropped, events, loop.sorted(events, loop.movements, seconds), loop
    )


def sorted_rightly(run: Run) -> int:
    """How many physically reached the lane that their true health calls for."""
    return sum(
        each.fate.lane == ("reject" if each.truth.health == "sick" else "pass") for each in run.animals
    )


def lane_check(run: Run) -> tuple[bool, str]:
    """Whether all were counted and no sick one passed, and that in words."""
    animals, counted = run.animals, len(run.events)
    sick_passed = sum(each.truth.health == "sick" and each.fate.lane == "pass" for each in animals)
    checked = sum(each.fate.lane == CHECK for each in animals)
    lanes = f"{sorted_rightly(run)} in the right lane, {checked} in check, {sick_passed} sick in pass"
    words = f"{counted} counted of {len(animals)}; {lanes}"
    return abs(counted - len(animals)) <= 0.01 * len(animals) and not sick_passed, words
