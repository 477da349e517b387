"""The station: its cost for each frame, and the daemon in real time."""

import os
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any
from unittest import mock

import numpy as np
from catchsort.station.vitals import Pace
from gpiozero.pins.mock import MockFactory

from benchmarks.measure import CATCHSORT
from benchmarks.peers.environment import fastest, run_peer
from benchmarks.workbench import FPS, PER_HOUR, Row, Workbench
from catchsort.cameras import Camera
from catchsort.cameras.video import read_video
from catchsort.core.process import own_the_process
from catchsort.core.types import Frame
from catchsort.doctor.speed import empty_belt
from catchsort.protocol.events import AnimalEvent
from catchsort.settings import Settings
from catchsort.station.daemon import Station
from tests.support.mosquitto import Listener, Mosquitto, wait_for

GATE = {"distance_mm": 250, "pins": {"pass": 17, "reject": 27}}
MM_PER_PX = 0.6
IDLE_SECONDS = 10
ROUNDS = 3
"""One run differs from the next by up to a tenth, so the sides take turns and the median counts."""
NEAR_PX, NEAR_FRAMES = 60, 6
LEAST_RIGHT = 0.95


class Feed(Camera):
    """Frames as fast as they are taken, or at their own rate. It keeps apart the CPU time of making them."""

    name = "benchmark"
    fault = None

    def __init__(self, frames: Iterable[Frame], *, paced: bool) -> None:
        self._frames, self._paced = iter(frames), paced
        self._start = self.due = self.decoding = 0.0
        self.count = 0

    def read(self, timeout: float) -> Frame | None:
        # On a live camera the newest frame wins: one is lost if the station comes back after the next.
        self.dropped += self._paced and self.count > 0 and time.monotonic() > self.due + 2 / FPS
        began = time.thread_time()
        frame = next(self._frames, None)
        self.decoding += time.thread_time() - began
        if frame is None:
            self.ended = True
            return None
        self._start = self._start or time.monotonic()
        self.due, self.count = self._start + frame.time, self.count + 1
        if self._paced:
            time.sleep(max(0, self.due - time.monotonic()))
        return Frame(frame.index, self.due, frame.image)

    def close(self) -> None:
        self._frames = iter(())


def frames(bench: Workbench) -> Iterator[Row]:
    runs, stacks, detectors = [], [], []
    for _ in range(ROUNDS):
        runs.append(_flat_out(bench))
        stacks.append(run_peer("opencv_stack", bench.video))
        detectors.append(fastest(run_peer("ultralytics_nano", "detect", bench.video, bench.exports)))
    ours, stack = statistics.median(ms for ms, _ in runs), statistics.median(one["ms"] for one in stacks)
    correct, check = min(_check(events, bench.truth) for _, events in runs)
    work = f"The whole station, each 720p frame at {PER_HOUR:,} animals an hour"
    against = "MOG2, contours, ByteTrack and LineZone, counting only"
    yield Row.race(work, against, (ours, stack), 3, f"{check}; the peer counts {stacks[0]['count']}", correct)
    export, detector = sorted(detectors, key=lambda timed: timed[1])[ROUNDS // 2]
    against = f"the YOLO26n detector at 640 x 384, network alone ({export})"
    yield Row.race("The same", against, (ours, detector), 6, "", correct)


def _flat_out(bench: Workbench) -> tuple[float, Sequence[AnimalEvent]]:
    """The milliseconds that a frame takes, and the events."""
    feed = Feed(read_video(bench.video), paced=False)
    # Run flat out, the station would think its board too slow and take fewer views.
    unhurried = mock.patch.multiple(Pace, tick=lambda *_: None, waited=lambda *_: None)
    with unhurried, Station(_settings(bench), feed) as station:
        began = _begin()
        station.run()
        station.stages.judging.stop()
        wait_for(lambda: not station.stages.recorder.waiting)
        ms = 1000 * (time.process_time() - began - feed.decoding) / feed.count
        return ms, station.controls.stored_events(
            station.stages.status().stream or "", 1, 2 * len(bench.truth)
        )


def real_time(bench: Workbench) -> Iterator[Row]:
    feed = Feed(read_video(bench.video), paced=True)
    with Mosquitto(bench.folder()) as broker, Listener(broker.url, "catchsort/+/animal") as heard:
        settings = _settings(bench, broker={"url": broker.url}, gate=GATE, belt={"mm_per_px": MM_PER_PX})
        with Station(settings, feed, MockFactory()) as station:
            delays = _time_decisions(station, feed)
            load = _load(station, feed)
            views = station.stages.pace.views
        wait_for(lambda: len(heard.messages) >= len(delays))
        events = [AnimalEvent(**event) for event in heard.payloads("animal")]
    correct, check = _check(events, bench.truth)
    yield Row(
        f"The daemon at {FPS} frames a second and {PER_HOUR:,} an hour, MQTT and gate on",
        "40,000 an hour, the CatchMeter's published top rate",
        f"{load:.0%} of a core",
        "",
        "33%, no frame dropped",
        correct and load <= 1 / 3 and not feed.dropped,
        check=f"{feed.dropped} of {feed.count} frames dropped; {views} views an animal; {check}",
    )
    slowest = 1000 * float(np.percentile(delays, 99))
    typical = f"median {1000 * statistics.median(delays):.1f} ms"
    work = "From the last view to the decision, 99th percentile"
    yield Row(work, "", f"{slowest:.1f} ms", "", "20 ms", slowest <= 20, check=typical)


def idle(bench: Workbench) -> Iterator[Row]:
    feed = Feed(empty_belt(bench.scene, IDLE_SECONDS * FPS), paced=True)
    with Station(_settings(bench), feed) as station:
        load = _load(station, feed)
    yield Row(f"An empty belt at {FPS} frames a second", "", f"{load:.1%} of a core", "", "5%", load < 0.05)


def ready(bench: Workbench) -> Iterator[Row]:
    seconds = statistics.median(_start_once(bench) for _ in range(3))
    yield Row("`run`, from its start to ready", "", f"{seconds:.2f} s", "", "2 s", seconds <= 2)


def _start_once(bench: Workbench) -> float:
    folder = bench.folder()
    command = [CATCHSORT, "run", "--source", bench.video, "--model", bench.model, "--state", folder / "state"]
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(folder / "notify"))
        systemd.settimeout(60)
        began = time.perf_counter()
        environment = {**os.environ, "NOTIFY_SOCKET": systemd.getsockname()}
        with subprocess.Popen(
            command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as daemon:
            try:
                while b"READY=1" not in systemd.recv(4096):
                    pass
                return time.perf_counter() - began
            finally:
                daemon.terminate()


def _settings(bench: Workbench, **changes: object) -> Settings:
    return Settings.model_validate({"model": bench.model, "state": bench.folder(), **changes})


def _begin() -> float:
    own_the_process(lambda: sys.exit("Stopped"))
    return time.process_time()


def _load(station: Station, feed: Feed) -> float:
    """The share of a core that all of the station's threads take."""
    began = _begin()
    station.run()
    return (time.process_time() - began - feed.decoding) / (feed.count / FPS)


def _time_decisions(station: Station, feed: Feed) -> list[float]:
    """Fills with the seconds from the frame that completed an animal until the gate has its lane."""
    gate: Any = station.stages.gate
    admit, decide = gate.admit, gate.decide
    frame_due: dict[int, float] = {}
    delays: list[float] = []

    def timed_admit(*arguments: object) -> object:
        passage = admit(*arguments)
        frame_due[id(passage)] = feed.due
        return passage

    def timed_decide(passage: object, *arguments: object, **options: object) -> None:
        decide(passage, *arguments, **options)
        delays.append(time.monotonic() - frame_due.pop(id(passage)))

    gate.admit, gate.decide = timed_admit, timed_decide
    return delays


def _check(events: Sequence[AnimalEvent], truth: Sequence[dict[str, Any]]) -> tuple[bool, str]:
    """Whether every animal was counted, and nearly all judged rightly, by the simulator's truth."""
    right = sum(
        any(
            abs(event.frame - animal["frame"]) <= NEAR_FRAMES
            and abs(event.y - animal["y"]) <= NEAR_PX
            and (event.health, event.sex) == (animal["health"], animal["sex"])
            for event in events
        )
        for animal in truth
    )
    correct = len(events) == len(truth) and right >= LEAST_RIGHT * len(truth)
    return correct, f"{len(events)} counted of {len(truth)}, {right} with both verdicts right"
