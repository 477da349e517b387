"""Tunes a process whose one job is to look at pictures."""

import ctypes
import gc
import platform
import signal
import sys
from collections.abc import Callable

import cv2

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
KEPT_BYTES = 32 << 20
KEPT_FOR_TRAINING = 1 << 30
"""Each step frees all its activations, and the next needs as many."""


def tune_for_pictures(kept_bytes: int = KEPT_BYTES) -> None:
    """Up to `kept_bytes` of freed memory stay with the process."""
    cv2.setNumThreads(1)  # whole pictures share out better than parts of one
    if platform.libc_ver()[0] == "glibc":
        # It would hand each freed picture back to the kernel, and fault in every page of the next.
        for option, size in ((M_TRIM_THRESHOLD, kept_bytes), (M_MMAP_THRESHOLD, KEPT_BYTES)):
            ctypes.CDLL(None).mallopt(option, size)


def tune_for_training() -> None:
    tune_for_pictures(KEPT_FOR_TRAINING)


def own_the_process(stop: Callable[[], None]) -> None:
    """Tune a process whose one job is a station, and have the usual signals stop it cleanly."""
    numbers = [signal.SIGTERM, signal.SIGINT]
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # respect nohup
        numbers.append(signal.SIGHUP)
    for number in numbers:
        signal.signal(number, lambda *_: stop())
    tune_for_pictures()
    sys.setswitchinterval(0.001)  # how long each busy thread can keep the gate waiting
    gc.freeze()  # a full collection over every import would take tens of milliseconds
