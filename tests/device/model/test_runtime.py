import os
import subprocess
import sys

import numpy as np
import onnx
import pytest

from catchsort.core.errors import ModelError
from catchsort.core.system import session
from catchsort.model import DEMO_MODEL
from catchsort.model.runtime import Model
from catchsort.model.spec import TaskSpec
from catchsort.model.views.inputs import unpack_rows
from catchsort_export.stamp import stamp
from tests.support.models import colour_model
from tests.support.released import released_copy


def truncated(path):
    path.write_bytes(colour_model(path).read_bytes()[:300])


def unlabelled(path):
    graph = onnx.load(colour_model(path))
    del graph.metadata_props[:]
    onnx.save(graph, path)


def miscomputing(path, constant="bias", **changes):
    """As a runtime with a fault would see it: the checksum is right."""
    spec = Model(colour_model(path)).spec
    graph = onnx.load(path)
    next(tensor for tensor in graph.graph.initializer if tensor.name == constant).float_data[0] = 300
    path.write_bytes(stamp(graph, spec.model_copy(update=changes)))


def miscomputing_evidence(path):
    model = Model(colour_model(path))
    evidence = model.predict(unpack_rows(model.spec.reference.inputs)).evidence
    reference = model.spec.reference.model_copy(update={"others": {"evidence": evidence.ravel().tolist()}})
    Model(colour_model(path, reference=reference))
    miscomputing(path, "grain", reference=reference)


def one_bit_flipped(path):
    path.write_bytes(colour_model(path).read_bytes().replace(b'"low":0.2', b'"low":0.3'))


def checksum_cut_off(path):
    path.write_bytes(colour_model(path).read_bytes()[:-86])


def mislabelled(path, task="health", **changes):
    colour_model(path, tasks=("health",), reference=None)
    own = TaskSpec(labels=("sick", "healthy")).model_copy(update=changes)
    spec = Model(path).spec.model_copy(update={"tasks": {task: own}})
    path.write_bytes(stamp(onnx.load(path), spec))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "No such file"),
        (lambda path: path.mkdir(), "Is a directory"),
        (lambda path: path.write_bytes(b""), "damaged"),
        (truncated, "damaged"),
        (unlabelled, "not a Catchsort model"),
        (miscomputing, "from those stored at export"),
        (miscomputing_evidence, "evidence outputs are off"),
        (one_bit_flipped, "does not match its checksum"),
        (checksum_cut_off, "checksum is missing"),
        (mislabelled, "health labels"),
        (lambda path: mislabelled(path, "lane"), "name of an event's field"),
        (lambda path: mislabelled(path, scores={"sensitivity": 7.0}), "metadata is damaged"),
        (lambda path: colour_model(path, format_version=3), "newer Catchsort"),
        (lambda path: colour_model(path, framing_version=2), "newer Catchsort"),
    ],
)
def test_a_bad_model_is_one_line_that_names_the_cause(make, cause, tmp_path):
    make(path := tmp_path / "model.onnx")
    with pytest.raises(ModelError, match=cause) as error:
        Model(path)
    assert str(path) in str(error.value) and "\n" not in str(error.value)


def test_a_released_file_has_no_checksum_and_yet_a_blank_block_is_noticed(tmp_path):
    file = (released_copy(tmp_path) / "model" / "network.onnx").read_bytes()
    assert Model(tmp_path, graph=file).spec.format_version == 1
    for start in range(0, len(file), 5 * 4096):
        with pytest.raises(ModelError):
            Model(tmp_path, graph=(file[:start] + bytes(4096) + file[start + 4096 :])[: len(file)])


def test_tensorrt_sees_one_batch_size(tmp_path, monkeypatch):
    model, sizes = Model(colour_model(tmp_path / "model.onnx")), []
    model.provider, run = session.TENSORRT, model._run
    monkeypatch.setattr(model, "_run", lambda rows: sizes.append(len(rows)) or run(rows))
    assert len(model.predict(np.zeros((3, 32, 32, 3), np.uint8)).probability["sex"]) == 3
    assert sizes == [1, 1, 1]


def test_temperature_softens_the_probability(tmp_path):
    path = colour_model(tmp_path / "model.onnx", tasks=("health",), reference=None)
    graph = onnx.load(path)
    plain = Model(path).spec
    softer = plain.model_copy(
        update={"tasks": {"health": TaskSpec(labels=("healthy", "sick"), temperature=3)}}
    )
    grey = np.full((20, 32, 32, 3), 100, np.uint8)
    found = Model(path, graph=stamp(graph, softer)).predict(grey).probability["health"]
    np.testing.assert_allclose(found, np.full(20, 1 / (1 + np.e)), atol=1e-5)


@pytest.mark.filterwarnings("ignore:Specified provider")
@pytest.mark.parametrize("providers", [[], [session.TENSORRT, session.CUDA]])
def test_a_jetson_that_falls_back_to_the_cpu_says_so(providers, tmp_path, monkeypatch):
    path = colour_model(tmp_path / "model.onnx")
    assert Model(path).warning is None
    monkeypatch.setattr(session, "JETSON_RELEASE", path)
    monkeypatch.setattr(session, "gpu_providers", lambda: providers)
    model = Model(path, cache=tmp_path)
    assert model.provider == session.CPU and "not the GPU" in model.warning
    assert "--target jetson" in Model(colour_model(path, precision="int8", target="x86")).warning


def test_the_shipped_model_is_small_quantized_and_a_demo():
    spec = Model(DEMO_MODEL).spec
    assert DEMO_MODEL.stat().st_size < 3_000_000
    assert (spec.demo, spec.precision, list(spec.tasks)) == (True, "int8", ["health", "sex"])


def test_onnxruntime_is_told_not_to_report_usage():
    script = "import os, catchsort.model.runtime; print(os.environ['ORT_DISABLE_TELEMETRY'])"
    clean = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
    assert subprocess.check_output([sys.executable, "-c", script], env=clean, text=True) == "1\n"
