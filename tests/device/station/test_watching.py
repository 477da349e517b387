"""The watcher and the gate together on a simulated belt, in simulated time, against the truth."""

import numpy as np
import pytest
from gpiozero.pins.mock import MockFactory

from catchsort.simulator.belt import Belt
from catchsort.simulator.scene import Scene
from catchsort.sorting.gate import Gate
from catchsort.sorting.lanes import Choice
from catchsort.sorting.outputs.gpio import GpioOutputs
from catchsort.station.remote.choices import SavedChoices
from catchsort.station.vitals import Pace
from catchsort.station.watching import Watching
from tests.support.station import settings_for

DISTANCE, STEPS = 300, 16


def sort(tmp_path, scene):
    """For each animal: its true health, its outcome and the lanes open while it was truly in the gate."""
    gate = {"distance_mm": DISTANCE, "pins": {"pass": 17, "reject": 27}}
    settings = settings_for(tmp_path, gate=gate, belt={"mm_per_px": 1})
    outputs, now, seen = GpioOutputs(settings.gate, MockFactory()), [0.0], []
    gate = Gate(settings.gate, outputs, clock=lambda: now[0])
    belt, watching = Belt(scene), Watching(SavedChoices(settings), gate, Pace(1), seen.append)
    odometer, lanes, passages = {}, {}, {}
    for frame in belt:
        odometer[frame.time] = belt.travel
        watching.see(frame, blind=False)
        for each, animal in zip(seen, belt.truth, strict=False):
            if each.passage.choice is None:
                gate.decide(each.passage, Choice("reject" if animal.health == "sick" else "pass"), demo=False)
                passages[animal] = each.passage
        for step in range(STEPS):
            now[0] = frame.time + step / STEPS / scene.fps
            gate.step()
            lanes[now[0]] = outputs.lane
    times, open_lanes = np.array(list(lanes)), np.array([lane or "check" for lane in lanes.values()])
    travel = np.interp(times, list(odometer), list(odometer.values()))
    for animal in belt.truth:
        to_go = np.interp(animal.time, times, travel) + DISTANCE - travel
        yield animal.health, passages[animal].outcome, set(open_lanes[abs(to_go) < 0.3 * animal.extent])


@pytest.mark.parametrize(
    ("surface", "hazards", "fewest_fired"),
    [("flat", (), 10), ("textured", ("stops", "reverses", "vibration"), 5)],
)
def test_each_event_names_the_lane_that_its_animal_took(tmp_path, surface, hazards, fewest_fired):
    scene = Scene(animals=10, per_hour=4000, width=640, height=360, surface=surface, hazards=hazards)
    animals = list(sort(tmp_path, scene))
    for health, outcome, lanes in animals:
        assert lanes == {outcome.lane} and (health, outcome.lane) != ("sick", "pass")
    assert sum(outcome.gate == "fired" for _, outcome, _ in animals) >= fewest_fired
