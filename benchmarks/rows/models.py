"""ConvNeXt-T in INT8."""

from collections.abc import Iterator

import numpy as np

from benchmarks.measure import CATCHSORT, ms_per_call, run
from benchmarks.peers.environment import fastest, run_peer
from benchmarks.workbench import Row, Workbench
from catchsort.model.runtime import Model
from catchsort_export.run_folder import RunFolder

LEAST_AGREEMENT = 0.99


def convnext(bench: Workbench) -> Iterator[Row]:
    folder = RunFolder(bench.convnext_run or bench.folder())
    if bench.convnext_run is None:
        run([CATCHSORT, "train", bench.data / "shrimp", "--model", "convnext-tiny", "--out", folder.path])
    exported = bench.convnext_model or bench.scratch / "convnext.onnx"
    if bench.convnext_model is None:
        run([CATCHSORT, "export", folder.path, "--target", "x86", "--out", exported])
    int8, original = Model(exported), Model(folder.float_model)
    held_back = folder.load_cases("held-back")
    rows = held_back.rows(int8.spec.input)
    labels = [np.stack(list(model.predict(rows).probability.values())) >= 0.5 for model in (int8, original)]
    agreement = float((labels[0] == labels[1]).mean())
    np.save(bench.scratch / "row.npy", rows[0])
    ours = ms_per_call(lambda: int8.predict(rows[:1]))
    peers = run_peer("runtimes", folder.float_model, bench.scratch / "row.npy")
    runtime, theirs = fastest(peers)
    yield Row.race(
        "ConvNeXt-T in INT8, one view",
        f"the faster of onnxruntime and OpenVINO in float32 ({runtime})",
        (ours, theirs),
        2.5,
        f"{agreement:.1%} of {len(rows)} held-back labels agree with float; "
        f"OpenVINO at the CPU's lowest float precision takes {peers['bfloat16_ms']:.3g} ms",
        correct=agreement >= LEAST_AGREEMENT,
    )
