"""Runs a peer in an environment outside the project, with no network."""

import functools
import json
import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path
from typing import Any

from benchmarks.measure import CACHE, PROJECT, run

REQUIREMENTS = Path(__file__).with_name("requirements.txt")
OFFLINE = {
    "YOLO_OFFLINE": "true",
    "YOLO_AUTOINSTALL": "false",
    "CI": "true",
    "NNCF_CI": "1",
    "ORT_DISABLE_TELEMETRY": "1",
    "HF_HUB_OFFLINE": "1",
}


def run_peer(name: str, *arguments: object) -> dict[str, Any]:
    """The peer's figures, and under `seconds` the CPU time of its whole process."""
    environment = {
        **os.environ,
        **OFFLINE,
        # Catchsort tunes its allocator, so the peers get theirs at its quickest: it never gives memory back.
        "MALLOC_TRIM_THRESHOLD_": str(1 << 31),
        "MALLOC_MMAP_THRESHOLD_": str(1 << 31),
        "YOLO_CONFIG_DIR": str(CACHE / "peers"),
        "PYTHONPATH": str(PROJECT),
    }
    finished = run([*_no_network(), _python(), "-m", f"benchmarks.peers.{name}", *arguments], environment)
    return {"seconds": finished.cpu, **json.loads(finished.output.splitlines()[-1])}


@functools.cache
def _python() -> Path:
    """It borrows this environment's packages, so that both sides use the same torch."""
    folder = CACHE / "peers"
    python, built_from = folder / "bin" / "python", folder / "built-from"
    wanted = f"{sys.prefix}\n{REQUIREMENTS.read_text()}"
    if not built_from.exists() or built_from.read_text() != wanted:
        venv.create(folder, symlinks=True)
        (packages,) = folder.glob(f"lib/python{sysconfig.get_python_version()}/site-packages")
        (packages / "project.pth").write_text(sysconfig.get_path("purelib"))
        run([python, "-m", "pip", "install", "--quiet", "--no-compile", "--requirement", REQUIREMENTS])
        built_from.write_text(wanted)
    return python


@functools.cache
def _no_network() -> list[str]:
    """Ultralytics, OpenVINO and NNCF report their use. Without namespaces, OFFLINE alone stops that."""
    unshare = ["unshare", "--net"] + ([] if os.geteuid() == 0 else ["--map-root-user"])
    return unshare if subprocess.run([*unshare, "true"], capture_output=True).returncode == 0 else []


def fastest(figures: dict[str, Any]) -> tuple[str, float]:
    """Of a peer that was timed in several runtimes, the best one and its milliseconds."""
    runtime = min(figures["ms"], key=figures["ms"].get)
    return runtime, figures["ms"][runtime]
