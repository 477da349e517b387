"""The station and its peers: CPU time for each second of belt, decoding included."""

import json
import os
import socket
import statistics
import subprocess
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import catchsort
from benchmarks.measure import CATCHSORT
from benchmarks.peers.environment import fastest, run_peer
from benchmarks.real_time import lane_check, run_station, sorted_rightly
from benchmarks.workbench import CODECS, Row, Workbench
from catchsort.cameras.video import read_video
from catchsort.core.system.process import tune_for_pictures
from tests.support.hazards import QUICK_GATE, gated

USUAL_PER_HOUR, TOP_PER_HOUR = 30_000, 80_000
TOP_SPEEDS = 2500, 4000
"""Millimetres a second. A faster belt spreads the animals out, and must be looked at more often."""
STACK = "MOG2, ByteTrack and LineZone, counting only"
ROUNDS = 3
"""Times differ from run to run, so the sides take turns and the median counts."""
LEAST_SORTED = 0.9


def whole(bench: Workbench) -> Iterator[Row]:
    scene = bench.scene(USUAL_PER_HOUR)
    for codec in CODECS:
        belt, video = bench.video(scene, codec)
        tuned = run_peer("opencv_stack", "tune", video, len(belt.truth), scene.direction)
        runs, stacks = [], []
        for _ in range(ROUNDS):
            runs.append(run_station(belt, video, gated(scene, **QUICK_GATE), bench.model, bench.folder()))
            stacks.append(_stack(video, tuned, scene.direction, "paced"))
        run, stack = sorted(runs, key=lambda run: run.ms_per_second)[ROUNDS // 2], _median(stacks)
        correct, check = lane_check(run)
        times, check = (run.ms_per_second, stack["ms"]), f"{check}; the peer counts {stack['count']}"
        yield Row.race(f"The whole station, {codec}", _named(tuned), times, 2, check, correct)

        (export, detect), (_, classify) = (
            fastest(run_peer("ultralytics_nano", task, video, bench.exports))
            for task in ("detect", "classify")
        )
        networks = detect * scene.fps / tuned["stride"] + 2 * classify * scene.per_hour / 3600
        times = run.ms_per_second, stack["ms"] - stack["finding_ms"] + networks
        against = f"YOLO26n ({export}), ByteTrack and two nano classifiers, at that stride"
        yield Row.race(f"The same, {codec}", against, times, 5, "", correct)


def counting(bench: Workbench) -> Iterator[Row]:
    scene = bench.scene(USUAL_PER_HOUR)
    belt, video = bench.video(scene, "MJPEG")
    tuned = run_peer("opencv_stack", "tune", video, len(belt.truth), scene.direction)
    turns = [(_replay(video, scene.direction), _stack(video, tuned, scene.direction)) for _ in range(ROUNDS)]
    ours, stack = (_median(side) for side in zip(*turns, strict=True))
    check = f"{ours['count']} counted of {len(belt.truth)}; the peer counts {stack['count']}"
    correct = abs(ours["count"] - len(belt.truth)) <= 0.01 * len(belt.truth)
    yield Row.race(
        "Counting and measuring alone, MJPEG", _named(tuned), (ours["ms"], stack["ms"]), 3, check, correct
    )


def clips(bench: Workbench) -> Iterator[Row]:
    folder = bench.data / "live-fish"
    for clip in json.loads((folder / "counts.json").read_text()):
        name, count, direction = clip["file"], clip["count"], clip["direction"]
        tuned = run_peer("opencv_stack", "tune", folder / name, count, direction)
        turns = [
            (_replay(folder / name, direction), _stack(folder / name, tuned, direction))
            for _ in range(ROUNDS)
        ]
        ours, stack = (_median(side) for side in zip(*turns, strict=True))
        check = f"{ours['count']} counted of {count}; the peer, tuned on the answer, counts {stack['count']}"
        yield Row.race(f"Real footage: {Path(name).stem}", _named(tuned), (ours["ms"], stack["ms"]), 3, check)


def top_rate(bench: Workbench) -> Iterator[Row]:
    return (_at_top_rate(bench, speed) for speed in TOP_SPEEDS)


def _at_top_rate(bench: Workbench, speed: int) -> Row:
    scene = bench.scene(TOP_PER_HOUR, length=80, speed=speed)
    run = run_station(*bench.video(scene, "MJPEG"), gated(scene, **QUICK_GATE), bench.model, bench.folder())
    (correct, check), share = lane_check(run), sorted_rightly(run) / len(run.animals)
    return Row(
        f"Sorting {TOP_PER_HOUR:,} an hour through four sections, MJPEG, at {speed / 1000:g} m a second",
        "the CatchMeter's published top rate",
        f"{share:.0%} rightly, on {run.ms_per_second / 1000:.0%} of a core",
        "40,000 an hour",
        f"{LEAST_SORTED:.0%} rightly, on 33%",
        correct and share >= LEAST_SORTED and run.ms_per_second <= 1000 / 3 and not run.dropped,
        check=f"{check}; {run.dropped} frames dropped",
    )


def ready(bench: Workbench) -> Iterator[Row]:
    _, video = bench.video(replace(bench.scene(USUAL_PER_HOUR), animals=5), "H.264")
    seconds = statistics.median(_start_once(bench, video) for _ in range(ROUNDS))
    yield Row("`run`, from its start to ready", "", f"{seconds:.2f} s", "", "2 s", seconds <= 2)


def _start_once(bench: Workbench, video: Path) -> float:
    folder = bench.folder()
    command = [CATCHSORT, "run", "--source", video, "--model", bench.model, "--state", folder / "state"]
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


def _replay(video: Path, direction: Any) -> dict[str, float]:
    tune_for_pictures()
    seconds = max(frame.time for frame in read_video(video))
    began = time.process_time()
    count = sum(1 for _ in catchsort.replay(video, direction=direction, mm_per_px=1))
    return {"ms": 1000 * (time.process_time() - began) / seconds, "count": count}


def _stack(video: Path, tuned: dict[str, Any], direction: str, *paced: str) -> dict[str, Any]:
    return run_peer("opencv_stack", "run", video, tuned["stride"], tuned["width"], direction, *paced)


def _named(tuned: dict[str, Any]) -> str:
    return f"{STACK}: 1 frame in {tuned['stride']}, at {tuned['width']} px"


def _median(runs: Any) -> dict[str, Any]:
    return sorted(runs, key=lambda run: run["ms"])[ROUNDS // 2]
