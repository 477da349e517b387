"""Rewrites chosen layers of a float graph in INT8, in patterns that runtimes fuse into integer kernels."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import NodeProto, TensorProto, helper

from catchsort.model.spec import INPUT
from catchsort_export.graph import Graph
from catchsort_export.int8.layers import Layer, find_layers
from catchsort_export.int8.rounding import Rounded
from catchsort_export.int8.stem import regroup_stem


@dataclass(frozen=True)
class Plan:
    layers: frozenset[str]
    """The layers to quantize."""
    tensorrt: bool = False
    """Signed activations with a zero point of 0, float biases and fixed scales: all that TensorRT takes."""


def fixed_tensors(graph: Graph, layers: Collection[str], *, products: bool) -> list[str]:
    """The tensors that get a fixed 8-bit scale, so that runs of convolutions never leave the integers."""
    fixed: dict[str, None] = {}
    for node in graph.nodes:
        if node.output[0] in layers:
            if node.op_type == "Conv" or products:
                fixed[node.input[0]] = None
            if node.op_type == "Conv":
                fixed[_after_relu(graph, node)] = None
        elif node.op_type in ("Add", "MaxPool") and all(name in fixed for name in node.input):
            fixed[_after_relu(graph, node)] = None
    return [name for name in fixed if name not in graph.outputs]


def rewrite(
    model: onnx.ModelProto,
    plan: Plan,
    weights: Mapping[str, Rounded],
    ranges: Mapping[str, tuple[float, float]],
) -> onnx.ModelProto:
    return _Rewriter(Graph(model), plan, weights, ranges).run()


def _after_relu(graph: Graph, node: NodeProto) -> str:
    following = graph.sole_consumer(node.output[0])
    return str(
        (following if following is not None and graph.ceiling(following) is not None else node).output[0]
    )


class _Rewriter:
    def __init__(
        self,
        graph: Graph,
        plan: Plan,
        weights: Mapping[str, Rounded],
        ranges: Mapping[str, tuple[float, float]],
    ) -> None:
        self._graph, self._plan, self._weights, self._ranges = graph, plan, weights, ranges
        self._constant = graph.add_constant
        self._scales: dict[str, tuple[float, int]] = {}
        self._ungrouped_shapes: dict[str, list[int]] = {}

    def run(self) -> onnx.ModelProto:
        graph = self._graph
        fixed = set(fixed_tensors(graph, self._plan.layers, products=self._plan.tensorrt))
        layers = {layer.name: layer for layer in find_layers(graph) if layer.name in self._plan.layers}
        absorbed = {layer.result for layer in layers.values()}
        nodes, graph.nodes = graph.nodes, []
        if INPUT in fixed:
            self._fix(INPUT, NodeProto())
        for node in nodes:
            tensor = node.output[0]
            if tensor in layers:
                self._layer(layers[tensor])
            elif tensor not in absorbed:
                self._copy(node, [self._read(name) for name in node.input])
            if tensor in fixed:
                self._fix(tensor, node)
        return graph.to_model()

    def _emit(self, kind: str, inputs: list[str], output: str, **attributes: Any) -> str:
        return self._graph.op(kind, *inputs, name=output, **attributes)

    def _copy(self, node: NodeProto, inputs: list[str]) -> None:
        self._graph.nodes.append(helper.make_node(node.op_type, inputs, node.output, domain=node.domain))
        self._graph.nodes[-1].attribute.extend(node.attribute)

    def _read(self, tensor: str) -> str:
        return f"{tensor}/dq" if tensor in self._scales else tensor

    def _parameters(self, tensor: str, scale: float, zero: int) -> list[str]:
        self._scales[tensor] = scale, zero
        kind = np.int8 if self._plan.tensorrt else np.uint8
        return [self._constant(f"{tensor}/scale", scale), self._constant(f"{tensor}/zero", zero, kind)]

    def _fix(self, tensor: str, source: NodeProto) -> None:
        low, high = self._ranges[tensor]
        if source.op_type == "MaxPool" and source.input[0] in self._scales:
            scale, zero = self._scales[source.input[0]]
        elif self._plan.tensorrt:
            scale, zero = max(-low, high, 1e-6) / 127, 0
        else:
            scale = max(high - low, 1e-6) / 255
            zero = round(-low / scale)
        parameters = self._parameters(tensor, scale, zero)
        levels = self._emit("QuantizeLinear", [tensor, *parameters], f"{tensor}/q")
        if tensor in self._ungrouped_shapes:
            channels_last = self._emit("Transpose", [levels], f"{levels}/last", perm=[0, 2, 3, 1])
            levels = self._reshaped(channels_last, self._ungrouped_shapes[tensor])
        self._emit("DequantizeLinear", [levels, *parameters], f"{tensor}/dq")

    def _reshaped(self, channels_last: str, shape: list[int]) -> str:
        """The tensor with new columns and channels, channels first."""
        target = self._constant(f"{channels_last}/shape", [0, 0, *shape], np.int64)
        reshaped = self._emit("Reshape", [channels_last, target], f"{channels_last}/reshaped")
        return self._emit("Transpose", [reshaped], f"{channels_last}/first", perm=[0, 3, 1, 2])

    def _layer(self, layer: Layer) -> None:
        name, rounded = layer.name, self._weights[layer.name]
        stem = None if self._plan.tensorrt else regroup_stem(layer, rounded)
        if stem is not None:
            grouped = self._reshaped(INPUT, [-1, stem.weights.levels.shape[1]])
            parameters = self._parameters(grouped, stem.scale, stem.zero)
            self._emit("DequantizeLinear", [grouped, *parameters], f"{grouped}/dq")
            self._emit(
                "Conv",
                self._operands(layer, grouped, stem.weights),
                name,
                strides=stem.strides,
                pads=stem.pads,
            )
            self._ungrouped_shapes[_after_relu(self._graph, layer.node)] = [stem.columns, len(rounded.levels)]
        elif layer.is_conv:
            self._copy(layer.node, self._operands(layer, layer.node.input[0], rounded))
        elif self._plan.tensorrt:
            *factors, bias = self._operands(layer, layer.node.input[0], rounded)
            self._emit("Add", [self._emit("MatMul", factors, f"{name}/product"), bias], layer.result)
        else:
            self._dynamic_product(layer, rounded)

    def _operands(self, layer: Layer, source: str, rounded: Rounded) -> list[str]:
        """Input, weights and bias, each behind its DequantizeLinear."""
        name = layer.name
        stored = [
            self._constant(f"{name}/w", rounded.levels if layer.is_conv else rounded.levels.T, np.int8),
            self._constant(f"{name}/w/scale", rounded.scale),
            self._constant(f"{name}/w/zero", 0 * rounded.scale, np.int8),
        ]
        weight = self._emit("DequantizeLinear", stored, f"{name}/w/dq", axis=0 if layer.is_conv else 1)
        if self._plan.tensorrt:
            return [self._read(source), weight, self._constant(f"{name}/b", rounded.bias)]
        step = rounded.scale * np.float32(self._scales[source][0])
        whole = np.clip(np.rint(rounded.bias / step), -(2**30), 2**30)
        # A product that runtimes work out on loading; stored, it would be a twentieth of a small model.
        factors = [stored[1], self._constant(f"{name}/x/scale", self._scales[source][0])]
        stored = [self._constant(f"{name}/b", whole, np.int32), self._emit("Mul", factors, f"{name}/b/scale")]
        return [self._read(source), weight, self._emit("DequantizeLinear", stored, f"{name}/b/dq", axis=0)]

    def _dynamic_product(self, layer: Layer, rounded: Rounded) -> None:
        """Scaled afresh for each input: the range after a GELU swings too far for one fixed scale."""
        name, source = layer.name, self._read(layer.node.input[0])
        levels, scale, zero = (f"{name}/x/{part}" for part in ("q", "scale", "zero"))
        self._graph.nodes.append(helper.make_node("DynamicQuantizeLinear", [source], [levels, scale, zero]))
        weight = self._constant(f"{name}/w", rounded.levels.T, np.int8)
        operands = [levels, weight, zero, self._constant(f"{name}/w/zero", 0, np.int8)]
        whole = self._emit("MatMulInteger", operands, f"{name}/whole")
        real = self._emit("Cast", [whole], f"{name}/real", to=TensorProto.FLOAT)
        step = self._emit("Mul", [scale, self._constant(f"{name}/w/scale", rounded.scale)], f"{name}/step")
        product = self._emit("Mul", [real, step], f"{name}/product")
        self._emit("Add", [product, self._constant(f"{name}/b", rounded.bias)], layer.result)
