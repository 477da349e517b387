"""Which models a station uses, and the step back, kept across restarts."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ValidationError

from catchsort.core.errors import CatchsortError, ModelError
from catchsort.core.files import write_whole
from catchsort.core.types import View
from catchsort.model.judge import Judge
from catchsort.protocol.commands import InstallModel, ModelInfo, Models
from catchsort.station.remote.upload import file_sha256, model_path

log = logging.getLogger(__name__)

FORMAT = 1
MAX_SECONDS_PER_VIEW = 0.5
"""A slower model would fall behind even a light belt."""

Switch = Callable[[Judge], None]


class DropsTask(ModelError):
    """The operator has to confirm."""


class Registered(ModelInfo):
    path: str
    """Relative to the registry's folder for an installed model, absolute for one named in the settings."""


class Record(BaseModel):
    v: int = FORMAT
    configured: dict[str, str]
    """The hashes of the models that the settings named. When those change, the settings win."""
    current: list[Registered]
    previous: list[Registered] | None = None
    may_go_back: bool = False
    """False after a step back, so that a fault never returns to a model that was turned down."""
    failure: str | None = None


class ModelRegistry:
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
        self._file = self.folder / "shelf.json"
        self._configured = [path.resolve() for path in configured]
        self._load = load
        self._pause = pause
        self._max_seconds = max_seconds
        self._record = Record(configured={}, current=[])
        self._fault: str | None = None
        self._lock = threading.Lock()

    def start(self) -> Judge:
        """The judge to start with: the installed models, else the step back, else the configured ones."""
        stored = self._read()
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
                    self._record = _gone_back(stored, failure)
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
        """Why the station went back by itself, until an operator next changes the model."""
        return self._record.failure

    def models(self) -> Models:
        record = self._record
        return Models(
            current=[*record.current],
            previous=None if record.previous is None else [*record.previous],
            failure=record.failure,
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
            switch(self._judge_of(record.previous))
            self._record = _gone_back(record, f"The new model failed, so the station went back: {fault}")
            log.error(self._record.failure)
            self._save_or_log()

    def install(self, request: InstallModel, switch: Switch) -> None:
        """Check a received model and switch to it. Models in use for other tasks stay."""
        with self._lock:
            path = model_path(self.folder, request.sha256)
            if not path.exists() or file_sha256(path) != request.sha256:
                raise ModelError("The model file has not arrived whole. Send it again.")
            try:
                self._install(path, request, switch)
            except DropsTask:
                raise
            except CatchsortError as error:
                raise ModelError(str(error).replace(str(path), request.name)) from error
            finally:
                self._tidy(keep=path)

    def roll_back(self, switch: Switch) -> None:
        """Swap the current models with the ones before, so that a second step undoes the first."""
        with self._lock:
            record = self._record
            if record.previous is None:
                raise ModelError("There is no earlier model to go back to.")
            self._commit(self._judge_of(record.previous), record.previous, switch, may_go_back=False)

    def _install(self, path: Path, request: InstallModel, switch: Switch) -> None:
        judge = self._load([path])
        new = _registered(judge, 0, path.name, request.name)
        current = self._record.current
        if any(model.id == new.id for model in current):
            return
        wanted = [new, *(model for model in current if not set(model.tasks) & set(new.tasks))]
        dropped = {task for model in current for task in model.tasks}
        dropped -= {task for model in wanted for task in model.tasks}
        if dropped and not request.drop_tasks:
            raise DropsTask(f"With {request.name} the station stops judging {' and '.join(sorted(dropped))}.")
        if len(wanted) > 1:
            judge = self._judge_of(wanted)
        seconds = _seconds_per_view(judge)
        if seconds > self._max_seconds:
            raise ModelError(
                f"{request.name} is too slow here: {seconds * 1000:.0f} ms a view, and the limit is "
                f"{self._max_seconds * 1000:.0f} ms. Train the `fast` recipe."
            )
        self._commit(judge, wanted, switch, may_go_back=True)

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

    def _read(self) -> Record | None:
        try:
            text = self._file.read_bytes()
            if Version.model_validate_json(text).v > FORMAT:
                raise ModelError(f"{self._file} was written by a newer Catchsort: upgrade this station.")
            return Record.model_validate_json(text)
        except FileNotFoundError:
            return None
        except (OSError, ValidationError):
            log.error("%s is damaged: using the models named in the settings.", self._file)
            return None

    def _save_or_log(self) -> None:
        try:
            write_whole(self._file, self._record.model_dump_json())
        except OSError as error:
            log.error("Cannot record which model is in use: %s", error)

    def _tidy(self, keep: Path) -> None:
        """`keep` is the latest upload, which an operator may yet confirm."""
        used = {model.path for model in [*self._record.current, *(self._record.previous or [])]}
        for path in self.folder.glob("*.onnx"):
            if path != keep and path.name not in used and str(path) not in used:
                path.unlink()


class Version(BaseModel):
    v: int


def _gone_back(record: Record, failure: str) -> Record:
    return Record(configured=record.configured, current=record.previous or [], failure=failure)


def _registered(judge: Judge, index: int, path: str, name: str) -> Registered:
    model = judge.models[index]
    tasks = [task for task, owner in judge.tasks.items() if owner is model]
    return Registered(id=model.id, name=name, tasks=tasks, demo=model.spec.demo, path=path)


def _seconds_per_view(judge: Judge) -> float:
    """The best of a few runs, since the belt shares the processor."""
    image = np.random.default_rng(0).integers(40, 216, (256, 256, 3), dtype=np.uint8)
    mask = np.zeros((256, 256), np.uint8)
    mask[80:176, 16:240] = 255
    times = []
    for _ in range(3):
        start = time.perf_counter()
        judge.judge([View(image, mask)])
        times.append(time.perf_counter() - start)
    return min(times)
