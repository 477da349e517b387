"""Small builders for station tests, and a station on a thread."""

import contextlib
import itertools
import os
import sqlite3
import subprocess
import sys
import threading
import time
import uuid

import cv2
import numpy as np

from catchsort.cameras import Camera
from catchsort.core.types import Frame
from catchsort.protocol.events import AnimalEvent
from catchsort.settings import Settings
from catchsort.simulator.camera import BeltCamera
from catchsort.station.daemon import Station
from tests.support.mosquitto import wait_for

RED, GREEN, BLUE = (30, 30, 220), (30, 200, 30), (220, 40, 30)
"""To `tests.support.models.colour_model`: sick, a healthy male and a healthy female."""


def event(seq=1, **changes):
    fields = {
        "id": uuid.uuid4().hex,
        "station": "deck-1",
        "stream": "",
        "seq": seq,
        "lot": None,
        "time": "2027-01-02T06:15:04.120Z",
        "time_reliable": True,
        "health": "healthy",
        "health_p": 0.0312,
        "sex": "female",
        "sex_p": 0.9144,
        "length_mm": 104.5,
        "lane": "pass",
        "reason": None,
        "gate": "none",
        "frame": 55210,
        "x": 640,
        "y": 212,
        "health_model": "0123456789ab",
        "sex_model": "0123456789ab",
        "demo": False,
    }
    return AnimalEvent(**fields | changes)


def fill(store, count, **changes):
    """Store `count` final events."""
    for first in range(0, count, 5000):
        after, stream = store.progress.released, store.progress.stream
        numbers = range(after + 1, after + 1 + min(5000, count - first))
        store.write([event(seq, stream=stream, **changes) for seq in numbers], [])


def stored(state):
    """Every event in a state folder's database, released or not."""
    with contextlib.closing(sqlite3.connect(state / "events.db")) as connection:
        rows = connection.execute("SELECT payload FROM events ORDER BY seq")
        return [AnimalEvent.model_validate_json(payload) for (payload,) in rows]


def blobs(colours, *, spacing=200, step=12, fps=30, lead_in=10):
    """Frames of coloured ovals that move right over a speckled 320x120 belt; far cheaper than the simulator.

    None is an empty place. The frames end when the last place has left the picture.
    """
    rng = np.random.default_rng(0)
    speckle = cv2.resize(rng.integers(108, 132, (30, 500), dtype=np.uint8), (2000, 120))
    belt = cv2.cvtColor(np.tile(speckle, 2), cv2.COLOR_GRAY2BGR)
    places, waiting = [], iter(colours)
    upcoming = -40 - lead_in * step
    for index in itertools.count():
        travel = index * step
        while upcoming + travel > -600 and (colour := next(waiting, False)) is not False:
            places.append((upcoming, colour))
            upcoming -= spacing
        if not (places := [(x, colour) for x, colour in places if x + travel < 420]):
            return
        image = belt[:, -travel % 2000 :][:, :320].copy()
        for x, colour in places:
            if colour is not None:
                cv2.ellipse(image, (x + travel, 60), (30, 14), 0, 0, 360, colour, -1)
        yield Frame(index, index / fps, image)


class HandCamera(Camera):
    """A camera whose frames and faults the test hands over. It never ends, like a live one."""

    name = "hand camera"
    fault = None
    stuck = False

    def __init__(self):
        self._playing = None
        self._reads = 0
        self.closing = threading.Event()
        self.may_close = threading.Event()
        self.may_close.set()

    def play(self, frames):
        self._playing = BeltCamera(frames)
        self._playing.LONGEST_LAG_S = float("inf")

    def read(self, timeout):
        self._reads += 1
        return (
            self._playing.read(timeout) if self._playing and not self._playing.ended else time.sleep(timeout)
        )

    def wait_for_reads(self, count):
        target = self._reads + count
        wait_for(lambda: self._reads >= target)

    def close(self):
        self.closing.set()
        self.may_close.wait()


class SteppedCamera(Camera):
    """Plays frames on a clock that waits for the station's threads, so no load can make them late."""

    name = "stepped camera"
    fault = None
    TICK_S = 0.004

    def __init__(self, frames):
        self._frames, self._now, self.station = iter(frames), 0.0, None

    def clock(self):
        return self._now

    def read(self, timeout):
        while self.station.judging._waiting:
            time.sleep(0.001)
        frame = next(self._frames, None)
        self.ended = frame is None
        while frame and self._now < frame.time:
            if self.station.gate is not None:
                self.station.gate.step()
            self._now = min(self._now + self.TICK_S, frame.time)
        return frame

    def close(self):
        pass


def settings_for(state, url=None, **more):
    broker = {"broker": {"url": url, **more.pop("broker", {})}} if url else {}
    belt = {"direction": "right", **more.pop("belt", {})}
    return Settings.model_validate({"station": "deck-1", "state": state, "belt": belt, **broker, **more})


@contextlib.contextmanager
def running(settings, camera, pin_factory=None, **clocks):
    with Station(settings, camera, pin_factory, **clocks) as station:
        thread = threading.Thread(target=station.run, name="sorting")
        thread.start()
        try:
            yield station
        finally:
            station.stop()
            thread.join()


@contextlib.contextmanager
def catchsort(*arguments, env=None, **options):
    """The command in a process of its own, which is killed on exit if it still runs."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
    command = [sys.executable, "-m", "catchsort", *map(str, arguments)]
    with subprocess.Popen(command, env={**os.environ, **(env or {})}, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def write_video(path, frames, fps=30):
    writer = None
    for frame in frames:
        size = frame.image.shape[1::-1]
        writer = writer or cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"MJPG"), fps, size)
        writer.write(frame.image)
    writer.release()
    return path
