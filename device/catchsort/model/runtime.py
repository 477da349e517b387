"""Loads a model file, checks that it computes here what it did at export, and runs it."""

import copy
import hashlib
import json
import zlib
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from catchsort.core.disk.versions import refuse_newer
from catchsort.core.errors import ModelError, first_line
from catchsort.core.system import session
from catchsort.core.types import LABELS, Floats
from catchsort.model.checksum import has_checksum, has_zeroed_block
from catchsort.model.prediction import Prediction
from catchsort.model.spec import FORMAT_VERSION, GUARDS, INPUT, METADATA_KEY, ModelSpec, is_taken, output_name
from catchsort.model.views.framing import FRAMING_VERSION
from catchsort.model.views.inputs import unpack_rows

LARGEST_FILE = 1 << 30
BATCH = 8
OPTIONAL_OUTPUTS = ("novelty", "evidence", *GUARDS)
DENSE_RECIPES = ("fast", "convnext-tiny")
"""Their files hold no long run of zeros, unless they are damaged."""


class Model:
    """A model file, ready to run. `graph` stands in for the file's bytes before it is written."""

    def __init__(
        self, path: Path, *, threads: int = 1, cache: Path | None = None, graph: bytes | None = None
    ) -> None:
        self.path = path
        self.warning: str | None = None
        graph = _read(path) if graph is None else graph
        self.id = hashlib.sha256(graph).hexdigest()[:12]
        self._checksummed = has_checksum(graph, path)
        self._open(graph, threads, None, gpu=False)
        if session.has_gpu() and (fault := self._move_to_gpu(graph, threads, cache)):
            self.warning = f"the model runs on the CPU, not the GPU: {fault}"

    def with_spec(self, spec: ModelSpec) -> "Model":
        """The same graph under other thresholds, as export tries them."""
        other = copy.copy(self)
        other.spec = spec
        return other

    def predict(self, rows: Floats) -> Prediction:
        return Prediction.of(self.outputs(rows), self.spec).calibrated(self.spec)

    def outputs(self, rows: Floats) -> dict[str, Floats]:
        """The graph's outputs by name, as they are."""
        # TensorRT would stop for minutes to build another engine for each new batch size.
        size = 1 if self.provider == session.TENSORRT else BATCH
        batches = [self._run(rows[start : start + size]) for start in range(0, len(rows), size)]
        joined = batches[0] if len(batches) == 1 else map(np.concatenate, zip(*batches, strict=True))
        return dict(zip(self._outputs, joined, strict=True))

    def _run(self, rows: Floats) -> list[Floats]:
        try:
            outputs: list[Floats] = self._session.run(self._outputs, {INPUT: rows})
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise ModelError(f"{self.path}: the model failed to run: {_cause(error)}") from error
        if not np.isfinite(np.concatenate(outputs, axis=None)).all():
            raise ModelError(f"{self.path}: the model gave a value that is not a number")
        return outputs

    def _move_to_gpu(self, graph: bytes, threads: int, cache: Path | None) -> str | None:
        """Why it stays on the CPU, if it does."""
        # TensorRT rejects the other targets' zero points, and onnxruntime would hide that.
        if self.spec.precision == "int8" and self.spec.target != "jetson":
            return "export it with --target jetson"
        try:
            if session.gpu_providers():
                self._open(graph, threads, cache and cache / self.id, gpu=True)
        except ModelError as error:
            self._open(graph, threads, None, gpu=False)
            return str(error)
        return "this onnxruntime has no working GPU provider" if self.provider == session.CPU else None

    def _open(self, graph: bytes, threads: int, cache: Path | None, *, gpu: bool) -> None:
        try:
            self._session = session.open_session(graph, threads=threads, gpu=gpu, cache=cache)
        except Exception as error:
            raise ModelError(f"{self.path}: damaged, or not an ONNX model: {_cause(error)}") from error
        self.provider: str = self._session.get_providers()[0]
        self.spec = self._read_spec()
        if self.spec.format_version > 1 and not self._checksummed:
            raise ModelError(f"{self.path}: damaged: its checksum is missing; copy or export it again")
        if not self._checksummed and self.spec.recipe in DENSE_RECIPES and has_zeroed_block(graph):
            raise ModelError(f"{self.path}: damaged: part of it is blank; copy or export it again")
        present = {output.name for output in self._session.get_outputs()}
        self._outputs = [*map(output_name, self.spec.tasks), *filter(present.__contains__, OPTIONAL_OUTPUTS)]
        self._check_reference()

    def _read_spec(self) -> ModelSpec:
        text = self._session.get_modelmeta().custom_metadata_map.get(METADATA_KEY)
        if text is None:
            raise ModelError(f"{self.path}: not a Catchsort model; make one with `catchsort export`")
        try:
            fields = json.loads(text)
            refuse_newer(self.path, fields["format_version"], FORMAT_VERSION, ModelError)
            refuse_newer(self.path, fields["framing_version"], FRAMING_VERSION, ModelError)
            spec = ModelSpec.model_validate(fields)
        except (ValidationError, ValueError, KeyError, TypeError) as error:
            raise ModelError(f"{self.path}: the model's metadata is damaged") from error
        for task in filter(is_taken, spec.tasks.keys() - LABELS.keys()):
            raise ModelError(f"{self.path}: its task {task!r} has the name of an event's field")
        for task, task_spec in spec.tasks.items():
            if task_spec.labels != LABELS.get(task, task_spec.labels):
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
        outputs = self.outputs(rows)
        computed = outputs | Prediction.of(outputs, self.spec).calibrated(self.spec).probability
        for name, expected in (reference.outputs | reference.others).items():
            found = computed.get(name, np.empty(0)).ravel()
            off = (
                np.abs(found - expected) / np.maximum(expected, 1)
                if len(found) == len(expected)
                else np.ones(1)
            )
            # No single place on an evidence map is as steady between processors as a verdict.
            worst = float(off.max() if name in self.spec.tasks else off.mean())
            if worst > reference.tolerance:
                raise ModelError(
                    f"{self.path}: its {name} outputs are off by {worst:.2f} from those stored at export; "
                    "the file is damaged, or this onnxruntime computes it wrongly"
                )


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
