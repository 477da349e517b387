"""Joins two 1x1 convolutions that follow each other directly.

The narrow tensor between them is the one that 8 bits serve worst; joined, it never exists.
"""

from catchsort_export.graph import Graph, attribute
from catchsort_export.int8.layers import Layer, find_layers

MOST_GROWTH = 1.5


def merge_pointwise(graph: Graph) -> None:
    layers = {layer.name: layer for layer in find_layers(graph) if _is_pointwise(layer)}
    for first in layers.values():
        following = graph.sole_consumer(first.name)
        second = None if following is None else layers.get(following.output[0])
        if second is None:
            continue
        inner, outer = first.weight[:, :, 0, 0], second.weight[:, :, 0, 0]
        if len(outer) * inner.shape[1] <= MOST_GROWTH * (inner.size + outer.size):
            graph.set_input(second.node, 2, second.bias + outer @ first.bias)
            second.set_weight((outer @ inner)[:, :, None, None])
            second.node.input[0] = first.node.input[0]
            graph.nodes.remove(first.node)
            graph.reindex()


def _is_pointwise(layer: Layer) -> bool:
    plain = set(attribute(layer.node, "strides", [1])) == {1} and not any(attribute(layer.node, "pads", []))
    return layer.is_conv and not layer.is_depthwise and layer.weight.shape[2:] == (1, 1) and plain
