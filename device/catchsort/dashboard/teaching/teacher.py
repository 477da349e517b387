"""One button's work: gather the labelled photos, train, export and compare."""

import contextlib
import hashlib
import logging
import shutil
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from catchsort.core.disk.files import settle, write_whole
from catchsort.core.errors import CatchsortError, DataError
from catchsort.core.types import LABELS, Task
from catchsort.dashboard.labelling.dataset import Dataset, Example
from catchsort.dashboard.labelling.suspects import Suspects
from catchsort.dashboard.teaching.comparison import Comparison, compare, hold_back
from catchsort.dashboard.teaching.process import Cancelled, Progress, Runner, can_train
from catchsort.protocol.events import Status

log = logging.getLogger(__name__)

GATHERED, TRAINED, EXPORTED = 0.02, 0.85, 0.98
"""About how much of the time has gone by after each step."""


class Taught(BaseModel):
    """The latest model that was made here."""

    id: str
    name: str
    photos: int
    summary: list[str]
    """What `export` says of it."""
    compared_with: tuple[str | None, str | None]
    """The ids of the models for health and sex that the station used then."""
    comparisons: dict[Task, Comparison]


@dataclass
class Training:
    state: Literal["busy", "failed", "cancelled"] = "busy"
    message: str = "Gathering the labelled photos"
    done: float = 0.0
    runner: Runner = field(default_factory=Runner)

    def between(self, start: float, end: float) -> Callable[[Progress], None]:
        def note(progress: Progress) -> None:
            if progress.done < 1:  # one command's "Done" is not the end
                self.message = progress.stage
            self.done = max(self.done, start + (end - start) * progress.done)

        return note


def models_of(status: Status | None) -> tuple[str | None, str | None]:
    return (status.health_model, status.sex_model) if status else (None, None)


class Teacher:
    """Trains one model at a time, and keeps the latest across restarts."""

    def __init__(self, state: Path, dataset: Dataset, suspects: Suspects) -> None:
        self.folder = state.resolve() / "teaching"
        self.available = can_train()
        self.training: Training | None = None
        """The one under way, or the last one if it gave no model."""
        self.taught: Taught | None = None
        self._dataset, self._suspects = dataset, suspects
        self._record = self.folder / "taught.json"
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None
        with contextlib.suppress(OSError, ValidationError):
            self.taught = Taught.model_validate_json(self._record.read_bytes())

    def model_file(self, taught: Taught) -> Path:
        return self.folder / f"{taught.id}.onnx"

    def start(self, status: Status | None, target: str | None) -> None:
        """For the station with this status, whose board suits this `--target`."""
        if not self.available:
            raise CatchsortError("This computer cannot train: it lacks Catchsort's train extra.")
        with self._lock:
            if self._thread is not None and self._thread.is_alive():
                raise CatchsortError("A model is being trained already.")
            training = self.training = Training()
            self._thread = threading.Thread(
                target=self._run, args=(training, status, target), name="teaching", daemon=True
            )
            self._thread.start()

    def stop(self) -> None:
        with self._lock:
            training, thread = self.training, self._thread
        if training is not None and thread is not None:
            training.runner.cancel()
            thread.join(5)

    def _run(self, training: Training, status: Status | None, target: str | None) -> None:
        work = self.folder / "work"
        shutil.rmtree(work, ignore_errors=True)  # left by a power cut
        try:
            try:
                self._keep(self._teach(training, work, status, target), work)
            finally:
                shutil.rmtree(work, ignore_errors=True)
            self.training = None
        except Cancelled:
            training.state, training.message = "cancelled", "Cancelled. Nothing has changed."
        except Exception as error:
            if not isinstance(error, CatchsortError | OSError):
                log.exception("Training failed")
            training.state, training.message = (
                "failed",
                str(error).replace(str(work / "data"), "The data set"),
            )

    def _teach(self, training: Training, work: Path, status: Status | None, target: str | None) -> Taught:
        data, run, model, runner = work / "data", work / "run", work / "model.onnx", training.runner
        examples = self._dataset.examples()
        held = hold_back(examples, models_of(status))
        held_photos = {example.photo for example in held}
        lessons = self._dataset.write(data, [each for each in examples if each.photo not in held_photos])
        if not lessons:
            raise DataError("No photo has a label yet. Label some under Review.")
        held = self._dataset.write(work / "held", held) if held else []

        own_tasks = sorted({task for example in lessons for task in example.labels} - LABELS.keys())
        options = [f"--task={task}" for task in own_tasks]
        runner.run(
            "train", data, "--out", run, *options, "--progress", progress=training.between(GATHERED, TRAINED)
        )
        options = [f"--target={target}"] if target else []
        (exported,) = runner.run(
            "export",
            run,
            "--out",
            model,
            *options,
            "--progress",
            progress=training.between(TRAINED, EXPORTED),
        )
        training.message = "Comparing it with the model in use"
        return Taught(
            id=hashlib.sha256(model.read_bytes()).hexdigest()[:12],
            name=time.strftime("taught-%Y-%m-%d-%H%M.onnx"),
            photos=len(lessons),
            summary=exported["summary"],
            compared_with=models_of(status),
            comparisons=_compare(runner, model, work / "held", held, status),
        )

    def _keep(self, taught: Taught, work: Path) -> None:
        settle(work / "model.onnx", self.model_file(taught))
        write_whole(self._record, taught.model_dump_json())
        self.taught = taught
        for earlier in set(self.folder.glob("*.onnx")) - {self.model_file(taught)}:
            earlier.unlink()
        try:
            self._suspects.load(work / "run" / "suspects.csv")
        except CatchsortError as error:
            log.warning("Review has no new list of doubtful labels: %s", error)


def _compare(
    runner: Runner, model: Path, folder: Path, held: list[Example], status: Status | None
) -> dict[Task, Comparison]:
    if not held or status is None:
        return {}
    lines = {Path(line["file"]): line for line in runner.run("classify", model, folder)}
    read = [example for example in held if folder / example.file in lines]
    tasks = [*status.tasks, *(task for task, model in zip(LABELS, models_of(status), strict=True) if model)]
    return compare(read, [lines[folder / example.file] for example in read], tasks)
