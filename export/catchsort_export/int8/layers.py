"""The layers of a graph that INT8 can speed up."""

from dataclasses import dataclass

import numpy as np
from onnx import NodeProto

from catchsort.core.types import Floats
from catchsort_export.graph import Graph, attribute

SMALLEST_MATRIX = 1 << 14
"""Smaller products, such as the heads, cost nothing in float and decide everything."""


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


def find_layers(graph: Graph) -> list[Layer]:
    """The convolutions and large products with constant weights, in the order that they run.

    Not those of `novelty` alone, which is a small difference between large numbers.
    """
    layers = []
    for node in graph.needed_for({name for name in graph.outputs if name != "novelty"}):
        weight = graph.constants.get(node.input[1]) if node.op_type in ("Conv", "MatMul", "Gemm") else None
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
            layers.append(Layer(graph, node))
    return layers
