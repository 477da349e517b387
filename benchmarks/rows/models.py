"""The networks: one view's verdicts, and ConvNeXt-T in INT8."""

import itertools
from collections.abc import Iterator

import numpy as np

from benchmarks.measure import CATCHSORT, ms_per_call, run
from benchmarks.peers.environment import fastest, run_peer
from benchmarks.workbench import Row, Workbench
from catchsort.model.judge import Judge
from catchsort.model.runtime import Model
from catchsort.simulator.belt import Belt
from catchsort.vision.watcher import BeltWatcher
from catchsort_export.run_folder import RunFolder

VIEWS = 20
LEAST_AGREEMENT = 0.99


def verdicts(bench: Workbench) -> Iterator[Row]:
    watcher, judge = BeltWatcher(direction=bench.scene.direction), Judge.load([bench.model])
    seen = (sighting.views[:1] for frame in Belt(bench.scene) for sighting in watcher.update(frame))
    views = itertools.cycle(list(itertools.islice(filter(None, seen), VIEWS)))
    ours = ms_per_call(lambda: judge.judge(next(views)))
    export, each = fastest(run_peer("ultralytics_nano", "classify", bench.video, bench.exports))
    yield Row.race(
        "Both verdicts for one view",
        f"two YOLO26n classifiers at 224 px, networks alone ({export})",
        (ours, 2 * each),
        2,
        "Catchsort's time includes framing, quality checks, novelty and evidence",
        correct=len(judge.tasks) == 2,
    )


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
    fast = Model(bench.model)
    row = held_back.rows(fast.spec.input)[:1]
    yield Row.race(
        "One pass of `fast`, for both verdicts",
        "ConvNeXt-T in float32 (onnxruntime)",
        (ms_per_call(lambda: fast.predict(row)), peers["ms"]["onnxruntime"]),
        35,
        "",
        correct=len(fast.spec.tasks) == 2,
    )
