"""Rescales channels to similar ranges, since all channels of a tensor must share one 8-bit scale.

A layer's output channel is multiplied, and the next layer's matching inputs divided, so the graph computes
the same. After Nagel et al., "Data-Free Quantization" (2019), and Xiao et al., "SmoothQuant" (2023).
"""

from dataclasses import dataclass, field

import numpy as np
from onnx import NodeProto, helper

from catchsort.core.types import Floats
from catchsort_export.graph import Graph
from catchsort_export.int8.layers import Layer, find_layers
from catchsort_export.int8.observe import channel_peaks

HEADROOM = 1.5
MOST_GAIN = 32


@dataclass
class Bundle:
    """Tensors that share their channels' gains, because only ReLUs, sums and pooling lie between them."""

    tensors: list[str] = field(default_factory=list)
    sources: list[NodeProto] = field(default_factory=list)
    ceiling: float = np.inf


def equalise(graph: Graph, rows: Floats) -> None:
    layers = {layer.name: layer for layer in find_layers(graph)}
    bundles = _bundles(graph, layers)
    read = [[name for name in bundle.tensors if _feeds_layer(graph, name, layers)] for bundle in bundles]
    axes = {name: _axis(bundle) for bundle, names in zip(bundles, read, strict=True) for name in names}
    peaks = channel_peaks(graph, axes, rows)
    for bundle, names in zip(bundles, read, strict=True):
        if names:
            _apply(graph, bundle, _gains(np.max([peaks[name] for name in names], axis=0), bundle), layers)
    graph.reindex()


def _gains(peak: Floats, bundle: Bundle) -> Floats:
    gains: Floats = np.clip(min(peak.max(), bundle.ceiling) / (HEADROOM * peak + 1e-12), 1, MOST_GAIN)
    # After a layer norm, the difficulty is shared with the weights.
    return gains if _axis(bundle) == 1 else np.sqrt(gains)


def _axis(bundle: Bundle) -> int:
    return 1 if bundle.sources[0].op_type == "Conv" else -1


def _feeds_layer(graph: Graph, tensor: str, layers: dict[str, Layer]) -> bool:
    return any(node.output[0] in layers for node in graph.consumers[tensor])


def _passes_gain(graph: Graph, node: NodeProto) -> bool:
    is_sum = node.op_type == "Add" and not any(name in graph.constants for name in node.input)
    return is_sum or node.op_type == "MaxPool" or graph.ceiling(node) is not None


def _bundles(graph: Graph, layers: dict[str, Layer]) -> list[Bundle]:
    bundles, seen = [], set()
    for start in graph.nodes:
        if start.op_type not in ("Conv", "LayerNormalization") or start.output[0] in seen:
            continue
        bundle, waiting = Bundle(), [start.output[0]]
        while waiting:
            tensor = waiting.pop()
            if tensor in seen:
                continue
            seen.add(tensor)
            bundle.tensors.append(tensor)
            source = graph.producer.get(tensor, NodeProto())
            if _passes_gain(graph, source):
                bundle.ceiling = min(bundle.ceiling, graph.ceiling(source) or np.inf)
                waiting += [name for name in source.input if name not in graph.constants]
            else:
                bundle.sources.append(source)
            waiting += [node.output[0] for node in graph.consumers[tensor] if _passes_gain(graph, node)]
        convs = all(source.op_type == "Conv" and source.output[0] in layers for source in bundle.sources)
        norm = start.op_type == "LayerNormalization" and len(bundle.tensors) == 1
        if (convs or norm) and not set(bundle.tensors) & set(graph.outputs):
            bundles.append(bundle)
    return bundles


def _apply(graph: Graph, bundle: Bundle, gains: Floats, layers: dict[str, Layer]) -> None:
    channels_first = _axis(bundle) == 1
    for source in bundle.sources:
        for index, name in enumerate(source.input[1:], 1):
            value = graph.constants[name]
            graph.set_input(source, index, value * gains.reshape(-1, *[1] * (value.ndim - 1)))
    for tensor in bundle.tensors:
        for node in graph.consumers[tensor]:
            layer = layers.get(node.output[0])
            if layer is not None and layer.is_conv == channels_first:
                shape = (-1, 1, 1, 1) if layer.is_depthwise else (1, -1, 1, 1)[: layer.weight.ndim]
                layer.set_weight(layer.weight / gains.reshape(shape))
            elif not _passes_gain(graph, node):
                _undo_before(graph, node, tensor, gains.reshape(-1, 1, 1) if channels_first else gains)


def _undo_before(graph: Graph, node: NodeProto, tensor: str, gains: Floats) -> None:
    plain = f"{tensor}/for/{node.output[0]}"
    undo = helper.make_node("Mul", [tensor, graph.add_constant(f"{plain}/gain", 1 / gains)], [plain])
    graph.nodes.insert(next(index for index, other in enumerate(graph.nodes) if other is node), undo)
    node.input[:] = [plain if name == tensor else name for name in node.input]
