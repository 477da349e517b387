"""Checks the board itself: disk, clock and power."""

import os
import shutil
import tempfile
import time
from pathlib import Path

from catchsort.core.system.clock import WallClock
from catchsort.doctor.finding import Finding
from catchsort.settings import StorageSettings
from catchsort.station.uplink.service import TEMPERATURE

SLOW_WRITE_S = 1.0
HOT_C = 80
SENSORS = Path("/sys/class/hwmon")


def check_disk(state: Path, storage: StorageSettings) -> Finding:
    try:
        state.mkdir(parents=True, exist_ok=True)
        began = time.perf_counter()
        with tempfile.TemporaryFile(dir=state, buffering=0) as probe:
            probe.write(os.urandom(1 << 16))
            os.fsync(probe.fileno())
        seconds = time.perf_counter() - began
        free_mb = shutil.disk_usage(state).free / 1e6
    except OSError as error:
        fix = "set state to a folder that this user can write to; a card that has gone read-only is worn out"
        return Finding("disk", "failed", f"cannot write in {state}: {error.strerror}", fix)
    detail = f"{free_mb:,.0f} MB free in {state}"
    if free_mb < storage.min_free_mb:
        return Finding("disk", "failed", f"only {detail}", "delete other files, or fit a larger card")
    if seconds > SLOW_WRITE_S:
        fix = "fit a high-endurance card or an SSD: a power cut takes what is not yet written"
        return Finding("disk", "warning", f"{detail}, but one write took {seconds:.1f} s", fix)
    return Finding("disk", "ok", detail)


def check_clock(clock: WallClock) -> Finding:
    now = clock.at(time.monotonic())
    if clock.reliable():
        return Finding("clock", "ok", now)
    fix = "connect a network and run `timedatectl set-ntp true`, or fit a battery-backed clock"
    return Finding("clock", "warning", f"{now} is unconfirmed, so events will have time_reliable false", fix)


def check_power(sensors: Path = SENSORS, temperature: Path = TEMPERATURE) -> Finding:
    alarms = [
        _read(name.with_name("in0_lcrit_alarm"))
        for name in sensors.glob("*/name")
        if _read(name) == "rpi_volt"
    ]
    if "1" in alarms:
        fix = "use a supply rated for this board, a short thick cable, and a separate supply for the gate"
        return Finding("power", "failed", "the supply voltage is too low", fix)
    degrees = int(_read(temperature) or 0) / 1000
    if degrees >= HOT_C:
        fix = "fit a heat sink or a fan, and shade the box"
        return Finding("power", "warning", f"at {degrees:.0f} C the board slows itself down", fix)
    readings = [*(["the voltage is steady"] if alarms else []), *([f"{degrees:.0f} C"] if degrees else [])]
    return Finding(
        "power", "ok" if readings else "skipped", ", ".join(readings) or "this board has no sensors"
    )


def _read(sensor: Path) -> str:
    try:
        return sensor.read_text().strip()
    except OSError:
        return ""
