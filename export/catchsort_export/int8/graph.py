"""An ONNX graph that is easy to ask questions of and to edit."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import NodeProto, helper, numpy_helper

from catchsort.core.types import Floats

SMALLEST_MATRIX = 1 << 14
"""Smaller products, such as the heads, cost nothing in float and decide everything."""


class Graph:
    """A copy of a model's graph, with its constants as arrays. Tensors are known by name."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self._model = model
        self.constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
        self.nodes = [NodeProto.FromString(node.SerializeToString()) for node in model.graph.node]
        self.outputs = [output.name for output in model.graph.output]
        self.input_shape = [size.dim_value for size in model.graph.input[0].type.tensor_type.shape.dim]
        self.reindex()

    def reindex(self) -> None:
        self.producer = {name: node for node in self.nodes for name in node.output}
        self.consumers: dict[str, list[NodeProto]] = defaultdict(list)
        for node in self.nodes:
            for name in node.input:
                self.consumers[name].append(node)

    def sole_consumer(self, tensor: str) -> NodeProto | None:
        consumers = self.consumers[tensor]
        return consumers[0] if len(consumers) == 1 and tensor not in self.outputs else None

    def add_constant(self, name: str, value: Any, dtype: Any = np.float32) -> str:
        self.constants[name] = np.asarray(value, dtype)
        return name

    def set_input(self, node: NodeProto, index: int, value: Floats) -> None:
        """Give a node a constant of its own: exporters share equal ones between nodes."""
        node.input.extend([""] * (index + 1 - len(node.input)))
        node.input[index] = self.add_constant(f"{node.output[0]}/{index}", value)

    def ceiling(self, node: NodeProto) -> float | None:
        """The upper bound of a ReLU or a ReLU6; None for any other node."""
        if node.op_type == "Relu":
            return np.inf
        bounds = [self.constants.get(name) for name in node.input[1:]]
        if node.op_type == "Clip" and len(bounds) == 2 and bounds[0] == 0 and bounds[1] is not None:
            return float(bounds[1])
        return None

    def layers(self) -> list["Layer"]:
        """The convolutions and large products with constant weights, in the order that they run.

        Not those of `novelty` alone, which is a small difference between large numbers.
        """
        layers = []
        for node in self._needed_for({name for name in self.outputs if name != "novelty"}):
            weight = self.constants.get(node.input[1]) if node.op_type in ("Conv", "MatMul", "Gemm") else None
            if weight is None or weight.dtype != np.float32:
                continue
            plain = attribute(node, "alpha", 1) == attribute(node, "beta", 1) == 1 and not attribute(
                node, "transA", 0
            )
            if node.op_type == "Conv":
                wanted = weight.ndim == 4 and attribute(node, "group", 1) in (1, len(weight))
            else:
                wanted = plain and weight.ndim == 2 and weight.size >= SMALLEST_MATRIX
            if wanted:
                layers.append(Layer(self, node))
        return layers

    def to_model(self, probes: list[str] | None = None) -> onnx.ModelProto:
        """The graph without what it no longer needs. `probes` are tensors to output in place of its own."""
        outputs = self._model.graph.output
        wanted = (
            list(outputs)
            if probes is None
            else [helper.make_empty_tensor_value_info(name) for name in probes]
        )
        names = {output.name for output in wanted}
        nodes = self._needed_for(names)
        needed = names.union(*(node.input for node in nodes))
        constants = [
            numpy_helper.from_array(value, name) for name, value in self.constants.items() if name in needed
        ]
        graph = helper.make_graph(nodes, "catchsort", self._model.graph.input, wanted, constants)
        return helper.make_model(
            graph, opset_imports=self._model.opset_import, ir_version=self._model.ir_version
        )

    def _needed_for(self, tensors: set[str]) -> list[NodeProto]:
        needed, nodes = set(tensors), []
        for node in reversed(self.nodes):
            if needed.intersection(node.output):
                needed.update(node.input)
                nodes.append(node)
        return nodes[::-1]


@dataclass(frozen=True)
class Layer:
    """A Conv, MatMul or Gemm, seen alike: weights are outputs x inputs (x rows x columns)."""

    graph: Graph
    node: NodeProto

    @property
    def name(self) -> str:
        return str(self.node.output[0])

    @property
    def is_conv(self) -> bool:
        return bool(self.node.op_type == "Conv")

    @property
    def is_depthwise(self) -> bool:
        return self.is_conv and attribute(self.node, "group", 1) > 1

    @property
    def weight(self) -> Floats:
        weight = self.graph.constants[self.node.input[1]]
        return weight.T if self._stored_transposed else weight

    def set_weight(self, weight: Floats) -> None:
        self.graph.set_input(self.node, 1, weight.T if self._stored_transposed else weight)

    @property
    def bias_node(self) -> NodeProto | None:
        """The Add that gives a MatMul its bias."""
        following = self.graph.sole_consumer(self.name)
        if self.node.op_type != "MatMul" or following is None or following.op_type != "Add":
            return None
        return (
            following
            if np.shape(self.graph.constants.get(following.input[1], 0)) == self.weight.shape[:1]
            else None
        )

    @property
    def result(self) -> str:
        """The tensor that holds the layer's output, bias included."""
        return str((self.bias_node or self.node).output[0])

    @property
    def bias(self) -> Floats:
        own = self.bias_node.input[1] if self.bias_node else "".join(self.node.input[2:])
        return self.graph.constants.get(own, np.zeros(len(self.weight), np.float32))

    @property
    def _stored_transposed(self) -> bool:
        return not self.is_conv and not attribute(self.node, "transB", 0)


def attribute(node: NodeProto, name: str, default: Any) -> Any:
    return next((helper.get_attribute_value(item) for item in node.attribute if item.name == name), default)
