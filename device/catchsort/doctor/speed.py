"""Measures how many animals an hour this board can take, on a simulated belt."""

import statistics
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from catchsort.core.types import Frame
from catchsort.doctor.finding import Finding
from catchsort.model.judge import Judge
from catchsort.model.timing import seconds_each
from catchsort.pipeline import Job, Pipeline
from catchsort.protocol.commands import Setup
from catchsort.settings import BeltSettings, Settings
from catchsort.simulator.backdrop import Backdrop
from catchsort.simulator.belt import Belt
from catchsort.simulator.scene import Scene

BUSY_SHARE = 0.7
"""The share of each second that sorting may take. The rest absorbs bursts and a hot board's slowing."""
ANIMALS = 20
PER_HOUR = 36_000
SECONDS_IN_VIEW = 2.5
LEAST_FPS = 10
EMPTY_FRAMES = 60
TIMED_ANIMALS = 5
SLOW = 3600
"""Animals an hour below which the doctor warns: a crew feeds a belt faster than that by hand."""


@dataclass(frozen=True)
class Speed:
    fps: float
    views: int
    frame_ms: float
    """Watching one frame of empty belt."""
    follow_ms: float
    """Following one animal across the picture."""
    judge_ms: float
    """Judging and measuring it, from all of its views."""
    judge_one_view_ms: float

    @property
    def animals_per_hour(self) -> int:
        return self._capacity(self.judge_ms)

    @property
    def animals_per_hour_one_view(self) -> int:
        return self._capacity(self.judge_one_view_ms)

    def _capacity(self, judge_ms: float) -> int:
        spare_ms = max(0, 1000 * BUSY_SHARE - self.fps * self.frame_ms)
        return int(float(f"{3600 * spare_ms / (self.follow_ms + judge_ms):.2g}"))


def measure_speed(judge: Judge, *, width: int, height: int, fps: float, views: int) -> Speed:
    """Only the station's own work is timed, not the drawing of the belt."""
    scene = Scene(
        animals=ANIMALS,
        per_hour=PER_HOUR,
        fps=max(fps, LEAST_FPS),
        width=width // 2 * 2,
        height=height // 2 * 2,
        speed=width / SECONDS_IN_VIEW,
    )
    settings = Settings(belt=BeltSettings(views=views))
    idle, busy = (
        Pipeline(settings, judge, emit=lambda _: None, stamp=lambda _: ("", False)) for _ in range(2)
    )
    idle_ms, _ = _watch(idle, empty_belt(scene, EMPTY_FRAMES))
    busy_ms, jobs = _watch(busy, Belt(scene))
    frame_ms = statistics.fmean(idle_ms[EMPTY_FRAMES // 2 :])
    follow_ms = max(0.1, (sum(busy_ms) - frame_ms * len(busy_ms)) / ANIMALS)
    return Speed(fps, views, frame_ms, follow_ms, _judge_ms(busy, jobs, views), _judge_ms(busy, jobs, 1))


def empty_belt(scene: Scene, frames: int) -> Iterator[Frame]:
    backdrop = Backdrop(scene, np.random.default_rng(scene.seed))
    for index in range(frames):
        seconds = index / scene.fps
        yield Frame(index, seconds, backdrop.photograph(backdrop.belt(seconds * scene.belt_speed), seconds))


def check_speed(speed: Speed) -> Finding:
    detail = f"about {speed.animals_per_hour:,} animals an hour"
    if speed.animals_per_hour_one_view == 0:
        fix = "lower camera.fps or the picture's size, or set belt.region to the belt alone"
        return Finding("speed", "failed", f"a frame takes {speed.frame_ms:.0f} ms, too long to keep up", fix)
    if speed.animals_per_hour < SLOW:
        fix = "use a model of the fast recipe exported for this board, more threads, or fewer belt.views"
        return Finding("speed", "warning", detail, fix)
    return Finding("speed", "ok", detail)


def _watch(pipeline: Pipeline, frames: Iterable[Frame]) -> tuple[list[float], list[Job]]:
    """Each frame's time, and the animals."""
    setup, times, jobs = Setup(direction="right", mm_per_px=1), [], []
    for frame in frames:
        began = time.perf_counter()
        jobs += pipeline.watch(frame, setup)
        times.append(1000 * (time.perf_counter() - began))
    return times, jobs


def _judge_ms(pipeline: Pipeline, jobs: Sequence[Job], views: int) -> float:
    pipeline.views = views
    seconds = seconds_each([partial(pipeline.judge, job) for job in jobs[:TIMED_ANIMALS]])
    return 1000 * statistics.median(seconds or [0.0])
