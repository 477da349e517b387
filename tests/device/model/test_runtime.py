import os
import subprocess
import sys

import numpy as np
import onnx
import pytest

from catchsort.core import session
from catchsort.core.errors import ModelError
from catchsort.model import DEMO_MODEL
from catchsort.model.runtime import Model
from catchsort.model.spec import TaskSpec
from tests.support.models import colour_model


def truncated(path):
    path.write_bytes(colour_model(path).read_bytes()[:300])


def unlabelled(path):
    graph = onnx.load(colour_model(path))
    del graph.metadata_props[:]
    onnx.save(graph, path)


def miscomputing(path):
    graph = onnx.load(colour_model(path))
    next(tensor for tensor in graph.graph.initializer if tensor.name == "bias").float_data[0] = 30
    onnx.save(graph, path)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "No such file"),
        (lambda path: path.mkdir(), "Is a directory"),
        (lambda path: path.write_bytes(b""), "damaged"),
        (truncated, "damaged"),
        (unlabelled, "not a Catchsort model"),
        (miscomputing, "from those stored at export"),
        (lambda path: colour_model(path, format_version=2), "newer Catchsort"),
        (lambda path: colour_model(path, framing_version=2), "newer Catchsort"),
    ],
)
def test_a_bad_model_is_one_line_that_names_the_cause(make, cause, tmp_path):
    make(path := tmp_path / "model.onnx")
    with pytest.raises(ModelError, match=cause) as error:
        Model(path)
    assert str(path) in str(error.value) and "\n" not in str(error.value)


def test_labels_travel_with_the_model(tmp_path):
    graph = onnx.load(path := colour_model(tmp_path / "model.onnx"))
    stored = graph.metadata_props[0]
    stored.value = stored.value.replace('["healthy","sick"]', '["sick","healthy"]')
    onnx.save(graph, path)
    with pytest.raises(ModelError, match="health labels"):
        Model(path)


def test_temperature_softens_the_probability(tmp_path):
    path = colour_model(tmp_path / "model.onnx", tasks=("health",), reference=None)
    graph = onnx.load(path)
    plain = Model(path).spec
    softer = plain.model_copy(
        update={"tasks": {"health": TaskSpec(labels=("healthy", "sick"), temperature=3)}}
    )
    graph.metadata_props[0].value = softer.model_dump_json()
    grey = np.full((20, 32, 32, 3), 100, np.uint8)
    found = Model(path, graph=graph.SerializeToString()).predict(grey).probability["health"]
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


def test_the_shipped_model_is_small_quantized_and_a_demo():
    spec = Model(DEMO_MODEL).spec
    assert DEMO_MODEL.stat().st_size < 3_000_000
    assert (spec.demo, spec.precision, list(spec.tasks)) == (True, "int8", ["health", "sex"])


def test_onnxruntime_is_told_not_to_report_usage():
    script = "import os, catchsort.model.runtime; print(os.environ['ORT_DISABLE_TELEMETRY'])"
    clean = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
    assert subprocess.check_output([sys.executable, "-c", script], env=clean, text=True) == "1\n"
