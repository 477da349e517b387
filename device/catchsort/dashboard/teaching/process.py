"""Runs Catchsort's own commands in child processes, so that training can neither stall nor sink the pages."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

from pydantic import BaseModel, ValidationError

from catchsort.core.errors import CatchsortError

COMMAND = (sys.executable, "-m", "catchsort")
NICENESS = 15
"""A station on the same computer comes first."""


class Cancelled(CatchsortError):
    """The operator stopped it."""


class Progress(BaseModel):
    """A line of `--progress`."""

    stage: str
    done: float


def can_train() -> bool:
    """Whether the train extra is installed."""
    return all(find_spec(name) for name in ("torch", "timm", "onnx"))


class Runner:
    """One command at a time. Once cancelled, it runs no more."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._child: subprocess.Popen[str] | None = None
        self._cancelled = False

    def run(self, *arguments: object, progress: Callable[[Progress], None] = lambda _: None) -> list[Any]:
        """The lines of its `--json`. A command that gives some has worked, even if it left a photo out."""
        problem = None
        with (
            tempfile.TemporaryFile() as output,
            self._start([*map(str, arguments), "--json"], output) as child,
        ):
            for line in child.stderr or ():
                try:
                    progress(Progress.model_validate_json(line))
                except ValidationError:
                    problem = line.strip() or problem
            child.wait()
            self.require_wanted()
            output.seek(0)
            results = [json.loads(line) for line in output]
        if child.returncode < 0:
            raise CatchsortError("The computer stopped it, most likely for lack of memory.")
        if not results:
            raise CatchsortError((problem or "It gave no result.").removeprefix("Error: "))
        return results

    def require_wanted(self) -> None:
        if self._cancelled:
            raise Cancelled

    def cancel(self) -> None:
        with self._lock, contextlib.suppress(ProcessLookupError):
            self._cancelled = True
            if self._child is None or self._child.returncode is not None:
                return
            if sys.platform == "win32":
                self._child.kill()
            else:  # with the workers that load its photos
                os.killpg(self._child.pid, signal.SIGKILL)

    def _start(self, arguments: list[str], output: Any) -> "subprocess.Popen[str]":
        with self._lock:
            self.require_wanted()
            self._child = subprocess.Popen(
                [*COMMAND, *arguments],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.PIPE,
                text=True,
                errors="replace",
                start_new_session=True,
            )
            if sys.platform != "win32":
                with contextlib.suppress(OSError):  # it may be lower already
                    os.setpriority(os.PRIO_PROCESS, self._child.pid, NICENESS)
            return self._child
