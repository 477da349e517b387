"""Networks in INT8: against float in the stock runtimes, and against the stock quantizers."""

from collections.abc import Iterator

import numpy as np

from benchmarks.measure import ms_per_call
from benchmarks.peers.environment import fastest, run_peer
from benchmarks.workbench import Row, Workbench
from catchsort.model.runtime import Model

LEAST_AGREEMENT = 0.99
CALIBRATION_VIEWS = 32
"""`quantize_static` holds every activation of every view in memory."""


def convnext(bench: Workbench) -> Iterator[Row]:
    return _rows(bench, "convnext-tiny", "ConvNeXt-T", target=2)


def fast(bench: Workbench) -> Iterator[Row]:
    return _rows(bench, "fast", "`fast`")


def _rows(bench: Workbench, recipe: str, title: str, target: float | None = None) -> Iterator[Row]:
    folder, exported = bench.trained(recipe)
    int8, original = Model(exported), Model(folder.float_model)
    check, calibration = (
        folder.load_cases(part).rows(int8.spec.input) for part in ("held-back", "calibration")
    )
    calls = [model.outputs(check)["health"] >= 0.5 for model in (int8, original)]
    agreement = float(np.mean(calls[0] == calls[1]))
    np.save(row := bench.scratch / "row.npy", check[0])
    np.savez(rows := bench.scratch / "rows.npz", check=check, calibration=calibration[:CALIBRATION_VIEWS])

    stock = run_peer("quantizers", folder.float_model, rows, bench.folder())
    ours = ms_per_call(lambda: int8.predict(check[:1]))
    runtime, theirs = fastest(run_peer("runtimes", folder.float_model, row))
    if target:
        yield Row.race(
            f"{title} in INT8, one view",
            f"the faster of onnxruntime and OpenVINO at their defaults ({runtime})",
            (ours, theirs),
            target,
            f"{agreement:.1%} of {len(check)} calls on unseen shrimp agree with float",
            correct=agreement >= LEAST_AGREEMENT,
        )
    figures = (f"{name} {stock['ms'][name]:.3g} ms, {stock['agreement'][name]:.0%}" for name in stock["ms"])
    yield Row(
        f"{title} through the stock quantizers",
        "onnxruntime's and OpenVINO's: time, and calls that agree with float",
        f"{ours:.3g} ms, {agreement:.0%}",
        "; ".join([*figures, f"float in {runtime} {theirs:.3g} ms"]),
    )
