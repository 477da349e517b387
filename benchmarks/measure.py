"""Stopwatches for the comparison. They read CPU time, which other work on the machine disturbs least."""

import os
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "catchsort"
CATCHSORT = Path(sys.executable).with_name("catchsort")


@dataclass(frozen=True)
class Finished:
    output: str
    cpu: float
    wall: float


def run(command: Sequence[object], environment: Mapping[str, str] | None = None) -> Finished:
    """Ends the benchmark if the command fails."""
    words = [str(word) for word in command]
    cpu, wall = _children_cpu(), time.perf_counter()
    result = subprocess.run(words, env=environment, capture_output=True, text=True)
    if result.returncode:
        sys.exit(f"{' '.join(words)} failed:\n{result.stderr[-3000:]}")
    return Finished(result.stdout, _children_cpu() - cpu, time.perf_counter() - wall)


def ms_per_call(call: Callable[[], object], seconds: float = 1.0) -> float:
    """The median, over at least 15 calls."""
    times: list[float] = []
    while len(times) < 15 or sum(times) < seconds:
        began = time.process_time()
        call()
        times.append(time.process_time() - began)
    return 1000 * statistics.median(times)


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def log(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
