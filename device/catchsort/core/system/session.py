"""Opens an ONNX graph in onnxruntime, on a GPU where the machine has one."""

from pathlib import Path

import onnxruntime as ort

CPU = "CPUExecutionProvider"
CUDA = "CUDAExecutionProvider"
TENSORRT = "TensorrtExecutionProvider"
JETSON_RELEASE = Path("/etc/nv_tegra_release")


def gpu_providers() -> list[str]:
    """The GPU providers of this onnxruntime build, best first."""
    return [name for name in (TENSORRT, CUDA) if name in ort.get_available_providers()]


def has_gpu() -> bool:
    """Whether a model ought to be on a GPU here, so that running on the CPU is worth reporting."""
    return bool(gpu_providers()) or JETSON_RELEASE.exists()


def open_session(
    graph: bytes, *, threads: int = 1, gpu: bool = False, cache: Path | None = None
) -> ort.InferenceSession:
    """`cache` keeps TensorRT's engines, which take minutes to build."""
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.inter_op_num_threads = 1
    options.log_severity_level = 4  # failures arrive as exceptions
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    providers: list[tuple[str, dict[str, object]]] = []
    for name in gpu_providers() if gpu else []:
        providers.append((name, _tensorrt_options(graph, cache) if name == TENSORRT else {}))
    session = ort.InferenceSession(graph, options, providers=[*providers, CPU], enable_fallback=False)
    session.disable_fallback()
    return session


def _tensorrt_options(graph: bytes, cache: Path | None) -> dict[str, object]:
    # TensorRT builds no engine with INT8 on for a graph that has no scales, nor with it off for one that has.
    options: dict[str, object] = {"trt_int8_enable": b"DequantizeLinear" in graph, "trt_fp16_enable": True}
    if cache is not None:
        cache.mkdir(parents=True, exist_ok=True)
        options |= {"trt_engine_cache_enable": True, "trt_engine_cache_path": str(cache)}
    return options
