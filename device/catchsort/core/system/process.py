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


def tune_for_pictures() -> None:
    cv2.setNumThreads(1)  # whole pictures share out better than parts of one
    if platform.libc_ver()[0] == "glibc":
        # It would hand each freed picture back to the kernel, and fault in every page of the next.
        for option in (M_TRIM_THRESHOLD, M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(option, KEPT_BYTES)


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
