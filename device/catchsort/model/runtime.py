"""Loads a model file, checks that it computes here what it did at export, and runs it."""

import hashlib
import json
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from catchsort.core import session
from catchsort.core.errors import ModelError, first_line
from catchsort.core.types import LABELS, Floats, Task
from catchsort.model.framing import FRAMING_VERSION
from catchsort.model.inputs import unpack_rows
from catchsort.model.spec import FORMAT_VERSION, INPUT, METADATA_KEY, ModelSpec

LARGEST_FILE = 1 << 30
BATCH = 8
SUREST = 1e-7


@dataclass(frozen=True)
class Prediction:
    """A model's outputs, one row for each row of input."""

    probability: dict[Task, Floats]
    """Calibrated, of each task's second label."""
    novelty: dict[Task, Floats]
    """Empty for a model that cannot tell what is foreign."""
    evidence: Floats | None

    def row(self, index: int) -> "Prediction":
        own = slice(index, index + 1)
        return Prediction(
            {task: values[own] for task, values in self.probability.items()},
            {task: values[own] for task, values in self.novelty.items()},
            None if self.evidence is None else self.evidence[own],
        )


class Model:
    """A model file, ready to run. `graph` stands in for the file's bytes before it is written."""

    def __init__(
        self, path: Path, *, threads: int = 1, cache: Path | None = None, graph: bytes | None = None
    ) -> None:
        self.path = path
        self.warning: str | None = None
        graph = _read(path) if graph is None else graph
        self.id = hashlib.sha256(graph).hexdigest()[:12]
        gpu_fault = "this onnxruntime has no working GPU provider"
        if session.gpu_providers():
            try:
                self._open(graph, threads, cache and cache / self.id, gpu=True)
                if self.provider != session.CPU:
                    return
            except ModelError as error:
                gpu_fault = str(error)
        self._open(graph, threads, None, gpu=False)
        if session.has_gpu():
            self.warning = f"the model runs on the CPU, not the GPU: {gpu_fault}"

    @property
    def knows_novelty(self) -> bool:
        return "novelty" in self._outputs

    def predict(self, rows: Floats) -> Prediction:
        batches = [self._run(rows[start : start + BATCH]) for start in range(0, len(rows), BATCH)]
        joined = batches[0] if len(batches) == 1 else map(np.concatenate, zip(*batches, strict=True))
        outputs = dict(zip(self._outputs, joined, strict=True))
        probability = {
            task: from_log_odds(log_odds(outputs[task].reshape(-1)) / spec.temperature)
            for task, spec in self.spec.tasks.items()
        }
        novelty = (
            dict(zip(self.spec.tasks, outputs["novelty"].T, strict=True)) if "novelty" in outputs else {}
        )
        return Prediction(probability, novelty, outputs.get("evidence"))

    def _run(self, rows: Floats) -> list[Floats]:
        try:
            outputs: list[Floats] = self._session.run(self._outputs, {INPUT: rows})
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise ModelError(f"{self.path}: the model failed to run: {_cause(error)}") from error
        if not np.isfinite(np.concatenate(outputs, axis=None)).all():
            raise ModelError(f"{self.path}: the model gave a value that is not a number")
        return outputs

    def _open(self, graph: bytes, threads: int, cache: Path | None, *, gpu: bool) -> None:
        try:
            self._session = session.open_session(graph, threads=threads, gpu=gpu, cache=cache)
        except Exception as error:
            raise ModelError(f"{self.path}: damaged, or not an ONNX model: {_cause(error)}") from error
        self.provider: str = self._session.get_providers()[0]
        self.spec = self._read_spec()
        present = {output.name for output in self._session.get_outputs()}
        self._outputs = [*self.spec.tasks, *(name for name in ("novelty", "evidence") if name in present)]
        self._check_reference()

    def _read_spec(self) -> ModelSpec:
        text = self._session.get_modelmeta().custom_metadata_map.get(METADATA_KEY)
        if text is None:
            raise ModelError(f"{self.path}: not a Catchsort model; make one with `catchsort export`")
        try:
            fields = json.loads(text)
            if fields["format_version"] > FORMAT_VERSION or fields["framing_version"] > FRAMING_VERSION:
                raise ModelError(f"{self.path}: made by a newer Catchsort; upgrade this one")
            spec = ModelSpec.model_validate(fields)
        except (ValidationError, ValueError, KeyError, TypeError) as error:
            raise ModelError(f"{self.path}: the model's metadata is damaged") from error
        for task, task_spec in spec.tasks.items():
            if task_spec.labels != LABELS[task]:
                raise ModelError(f"{self.path}: its {task} labels are {task_spec.labels}, not {LABELS[task]}")
        return spec

    def _check_reference(self) -> None:
        reference = self.spec.reference
        if reference is None:
            return
        try:
            rows = unpack_rows(reference.inputs)
        except (ValueError, zlib.error) as error:
            raise ModelError(f"{self.path}: the model's reference inputs are damaged") from error
        computed = self.predict(rows).probability
        for task, expected in reference.outputs.items():
            off = float(np.abs(computed[task] - expected).max())
            if off > reference.tolerance:
                raise ModelError(
                    f"{self.path}: its {task} outputs are off by {off:.2f} from those stored at export; "
                    "the file is damaged, or this onnxruntime computes it wrongly"
                )


def log_odds(probability: Floats) -> Floats:
    clipped = np.minimum(np.maximum(probability, SUREST, dtype=np.float64), 1 - SUREST)
    odds: Floats = np.log(clipped / (1 - clipped))
    return odds


def from_log_odds(odds: Floats | float) -> Floats:
    probability: Floats = 0.5 + 0.5 * np.tanh(odds / 2)
    return probability


def _read(path: Path) -> bytes:
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise ModelError(f"{path}: larger than the {LARGEST_FILE >> 20} MB that a model may be")
        return path.read_bytes()
    except OSError as error:
        raise ModelError(f"{path}: cannot read the model: {error.strerror}") from error


def _cause(error: Exception) -> str:
    """onnxruntime puts its own name and codes before it."""
    return first_line(error).split(" : ")[-1]
