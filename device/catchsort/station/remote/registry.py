"""Which models a station uses, and the step back, kept across restarts."""

import logging
import platform
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import NamedTuple

from catchsort.core.disk.files import write_whole
from catchsort.core.errors import CatchsortError, ModelError
from catchsort.core.system.session import has_gpu
from catchsort.model.judge import Judge
from catchsort.model.spec import Target
from catchsort.model.timing import seconds_per_view
from catchsort.protocol.commands import InstallModel, Models, RollBack
from catchsort.settings import Settings
from catchsort.station.remote.model_record import RECORD_FILE, Record, Registered, read_record
from catchsort.station.remote.upload import file_sha256, model_path

log = logging.getLogger(__name__)

MAX_SECONDS_PER_VIEW = 0.5
"""A slower model would fall behind even a light belt."""
BOARD_NAME = Path("/proc/device-tree/model")

Switch = Callable[[Judge], None]


class DropsTask(ModelError):
    """The operator has to confirm."""


class Checked(NamedTuple):
    """Models that are loaded, and have passed their checks."""

    models: list[Registered]
    judge: Judge


class ModelRegistry:
    """`pause` rests the gate. Loading a model can hold every thread still, the gate's too."""

    def __init__(
        self,
        state: Path,
        *,
        configured: Sequence[Path],
        load: Callable[[Sequence[Path]], Judge],
        pause: Callable[[], AbstractContextManager[object]] = nullcontext,
        max_seconds: float = MAX_SECONDS_PER_VIEW,
    ) -> None:
        self.folder = state.resolve() / "models"
        self._file = self.folder / RECORD_FILE
        self._configured = [path.resolve() for path in configured]
        self._load = load
        self._pause = pause
        self._max_seconds = max_seconds
        self._record = Record(configured={}, current=[])
        self._checked: tuple[object, Checked] | None = None
        self._fault: str | None = None
        self._target = _export_target()
        self._lock = threading.Lock()

    def start(self) -> Judge:
        """The judge to start with: the installed models, else the step back, else the configured ones."""
        stored = read_record(self._file)
        failure = None
        if stored is not None and self._same_settings(stored):
            try:
                judge = self._judge_of(stored.current)
                self._record = stored
                return judge
            except ModelError as error:
                failure = f"The installed model did not load, so the station went back: {error}"
                log.error(failure)
            if stored.may_go_back and stored.previous is not None:
                try:
                    judge = self._judge_of(stored.previous)
                    self._record = stored.gone_back(failure)
                    return judge
                except ModelError as error:
                    log.error("Nor did the one before it: %s", error)
        judge = self._load(self._configured)
        self._record = Record(
            configured={str(path): file_sha256(path) for path in self._configured},
            current=[
                _registered(judge, index, str(path), path.name) for index, path in enumerate(self._configured)
            ],
            failure=failure,
        )
        if stored is not None and failure is None:
            log.info("The settings name other models than before; they replace the installed ones.")
            self._save_or_log()
        return judge

    @property
    def failure(self) -> str | None:
        """Why the station went back by itself, until an operator changes the model or keeps it."""
        return self._record.failure

    def models(self) -> Models:
        record = self._record
        return Models(
            current=[*record.current],
            previous=None if record.previous is None else [*record.previous],
            failure=record.failure,
            target=self._target,
        )

    def failed(self, error: str) -> None:
        """Called from the sorting loop when the judge raised. `recover` does the slow part."""
        self._fault = error

    def recover(self, switch: Switch) -> None:
        """Go back if a newly installed model has failed."""
        with self._lock:
            fault, self._fault = self._fault, None
            record = self._record
            if fault is None or not record.may_go_back or record.previous is None:
                return
            self._record = record.model_copy(update={"may_go_back": False})
            with self._pause():
                judge = self._judge_of(record.previous)
            switch(judge)
            self._record = record.gone_back(f"The new model failed, so the station went back: {fault}")
            log.error(self._record.failure)
            self._save_or_log()

    def change(self, request: InstallModel | RollBack, switch: Switch) -> None:
        """Install a received model beside those for other tasks, or swap with the models before."""
        with self._lock:
            installing = isinstance(request, InstallModel)
            wish = request.model_copy(update={"check_only": False, "drop_tasks": False}), self._record
            if self._checked is None or self._checked[0] != wish:
                self._checked = None
                checked = (
                    self._check_new(request)
                    if isinstance(request, InstallModel)
                    else self._check_old(request)
                )
                if checked is None:
                    return
                self._checked = wish, checked
            models, judge = self._checked[1]
            dropped = _tasks(self._record.current) - _tasks(models)
            if dropped and not request.drop_tasks:
                cause = f"With {models[0].name}" if models else "Without a model"
                raise DropsTask(f"{cause} the station stops judging {' and '.join(sorted(dropped))}.")
            if not request.check_only:
                self._checked = None
                self._commit(judge, models, switch, may_go_back=installing)
                self._tidy()

    def keep(self) -> None:
        with self._lock:
            kept = self._record.model_copy(update={"failure": None})
            write_whole(self._file, kept.model_dump_json())
            self._record = kept

    def _check_old(self, request: RollBack) -> Checked | None:
        """None if that step has been taken."""
        previous = self._record.previous
        if request.to == self.models().ids:
            return None
        if previous is None:
            raise ModelError("There is no earlier model to go back to.")
        if request.to not in (None, tuple(model.id for model in previous)):
            raise ModelError("The station's models have changed meanwhile. Look again.")
        with self._pause():
            return Checked(previous, self._judge_of(previous))

    def _check_new(self, request: InstallModel) -> Checked | None:
        """None if the model is in use."""
        path = model_path(self.folder, request.sha256)
        if not path.exists() or file_sha256(path) != request.sha256:
            raise ModelError("The model file has not arrived whole. Send it again.")
        self._tidy(keep=path)
        current = self._record.current
        try:
            with self._pause():
                judge = self._load([path])
                new = _registered(judge, 0, path.name, request.name)
                wanted = [new, *(model for model in current if not _tasks([model]) & _tasks([new]))]
                if len(wanted) > 1:
                    judge = self._judge_of(wanted)
            if any(model.id == new.id for model in current):
                return None
            seconds = seconds_per_view(judge)
        except CatchsortError as error:
            raise ModelError(str(error).replace(str(path), request.name)) from error
        if seconds > self._max_seconds:
            raise ModelError(
                f"{request.name} is too slow here: {seconds * 1000:.0f} ms a view, and the limit is "
                f"{self._max_seconds * 1000:.0f} ms. Train the `fast` recipe."
            )
        # A model that stays may know a task of the new one too, and the judge decides which does it.
        return Checked(
            [_registered(judge, at, each.path, each.name) for at, each in enumerate(wanted)], judge
        )

    def _commit(self, judge: Judge, models: list[Registered], switch: Switch, *, may_go_back: bool) -> None:
        """The record is written first: a switch that a restart would undo must not look done."""
        old = self._record
        new = Record(configured=old.configured, current=models, previous=old.current, may_go_back=may_go_back)
        write_whole(self._file, new.model_dump_json())
        try:
            switch(judge)
        except Exception:
            self._save_or_log()
            raise
        self._record, self._fault = new, None

    def _judge_of(self, models: Sequence[Registered]) -> Judge:
        return self._load([self.folder / model.path for model in models])

    def _same_settings(self, stored: Record) -> bool:
        return list(stored.configured) == [str(path) for path in self._configured] and all(
            file_sha256(path) == stored.configured[str(path)] for path in self._configured if path.is_file()
        )

    def _save_or_log(self) -> None:
        try:
            write_whole(self._file, self._record.model_dump_json())
        except OSError as error:
            log.error("Cannot record which model is in use: %s", error)

    def _tidy(self, keep: Path | None = None) -> None:
        """`keep` is the latest upload, which an operator may yet confirm."""
        used = {model.path for model in [*self._record.current, *(self._record.previous or [])]}
        for path in self.folder.glob("*.onnx"):
            if path != keep and path.name not in used and str(path) not in used:
                path.unlink()


def _tasks(models: Sequence[Registered]) -> set[str]:
    return {task for model in models for task in model.tasks}


def _registered(judge: Judge, index: int, path: str, name: str) -> Registered:
    model = judge.models[index]
    tasks = [task for task, owner in judge.tasks.items() if owner is model]
    return Registered(id=model.id, name=name, tasks=tasks, demo=model.spec.demo, path=path)


def _export_target() -> Target:
    if platform.machine() not in ("aarch64", "arm64"):
        return "x86"
    if has_gpu():
        return "jetson"
    return "pi5" if BOARD_NAME.exists() and b"Pi 5" in BOARD_NAME.read_bytes() else "pi4"


def open_registry(
    settings: Settings, pause: Callable[[], AbstractContextManager[object]] = nullcontext
) -> ModelRegistry:
    return ModelRegistry(
        settings.state,
        configured=settings.model,
        load=lambda paths: Judge.load(paths, threads=settings.threads, cache=settings.state / "engines"),
        pause=pause,
    )
