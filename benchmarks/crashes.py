"""Kills a station and restarts its broker at random, then checks what arrived against the truth."""

import json
import random
import tempfile
import time
from pathlib import Path

import click

from catchsort.model import DEMO_MODEL
from catchsort.simulator.belt import Belt
from catchsort.simulator.scene import Scene
from tests.support.mosquitto import Listener, Mosquitto, wait_for
from tests.support.station import catchsort, stored, write_video

SETTINGS = """
[belt]
direction = "right"
mm_per_px = 1
[gate]
distance_mm = 600  # over two seconds past the line
pins = {pass = 17, reject = 27}
"""
LONGEST_RUN_S = 6


@click.command()
@click.option("--kills", default=50)
@click.option("--seed", default=0)
def main(kills: int, seed: int) -> None:
    rng = random.Random(seed)
    belt = Belt(Scene(animals=40, per_hour=18_000, width=640, height=360, seed=seed))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        video, state = write_video(folder / "belt.avi", belt), folder / "state"
        (folder / "settings.toml").write_text(SETTINGS)
        with Mosquitto(folder, persistent=True) as broker, Listener(broker.url, session="shore") as heard:
            command = ["run", "--config", folder / "settings.toml", "--source", video, "--model", DEMO_MODEL]
            command += ["--broker", broker.url, "--state", state]
            mock_pins = {"GPIOZERO_PIN_FACTORY": "mock"}
            crossed, ages, count = 0, [], 0
            for _ in range(kills):
                with catchsort(*command, env=mock_pins) as station:
                    next(line for line in station.stderr if line.startswith("Broker:"))  # the video starts
                    began = time.monotonic()
                    time.sleep(rng.uniform(0, LONGEST_RUN_S / 2))
                    broker.stop()
                    if back_first := rng.random() < 0.5:
                        broker.start()
                    time.sleep(rng.uniform(0, LONGEST_RUN_S / 2))
                    killed = time.monotonic() - began
                if not back_first:
                    broker.start()
                events = stored(state)
                new, count = events[count:], len(events)
                due = [animal for animal in belt.truth if animal.time < killed]
                crossed += len(due)
                ages += [
                    killed - animal.time
                    for animal in due
                    if not any(abs(e.frame - animal.frame) <= 3 and abs(e.y - animal.y) < 25 for e in new)
                ]
            with catchsort(*command, env=mock_pins) as station:
                station.communicate()
            events = stored(state)
            wait_for(lambda: heard.payloads("animal")[-1]["seq"] == len(events))
            received = heard.payloads("animal")

    arrived = {each["seq"]: each for each in received}
    result = {
        "kills": kills,
        "animals_before_kills": crossed,
        "lost": len(ages),
        "oldest_lost_s": [round(age, 2) for age in sorted(ages, reverse=True)[:5]],
        "streams": len({each["stream"] for each in received}),
        "gaps": len(set(range(1, len(events) + 1)) - arrived.keys()),
        "repeats": len(received) - len(arrived),
        "differing": sum(each != events[each["seq"] - 1].model_dump() for each in received),
    }
    click.echo(json.dumps(result))


if __name__ == "__main__":
    main()
