"""Feeds a network's first convolution with the raw pixels, four at a time.

Integer kernels want channels in fours, and a picture has three. Four neighbouring pixels are twelve channels
without moving a byte, and the convolution is the same one with its weights laid out to match.
"""

from dataclasses import dataclass

import numpy as np

from catchsort.model.spec import INPUT
from catchsort_export.graph import Graph, attribute
from catchsort_export.int8.layers import Layer
from catchsort_export.int8.rounding import Rounded

GROUP = 4


@dataclass(frozen=True)
class Stem:
    scale: float
    zero: int
    """The graph's `(pixels - zero) * scale` is already a quantized tensor."""
    weights: Rounded
    strides: list[int]
    pads: list[int]
    columns: int
    """Of the original convolution's output."""


def regroup_stem(layer: Layer, rounded: Rounded) -> Stem | None:
    """None unless the layer reads the model's pixels and its geometry allows it."""
    scaling = _pixel_scaling(layer.graph, layer.node.input[0])
    if scaling is None or not layer.is_conv or layer.is_depthwise:
        return None
    outputs, channels, rows, span = rounded.levels.shape
    down, stride = attribute(layer.node, "strides", [1, 1])
    top, left, bottom, right = attribute(layer.node, "pads", [0] * 4)
    width = layer.graph.input_shape[2]
    columns = (width + left + right - span) // stride + 1
    if width % GROUP or GROUP % stride or columns * stride != width:
        return None
    per_group, before = GROUP // stride, -(-left // GROUP)
    after = max(0, (GROUP - stride - left + span - 1) // GROUP)
    levels = np.zeros((per_group, outputs, channels, rows, GROUP * (before + 1 + after)), np.int8)
    for place in range(per_group):
        start = GROUP * before + place * stride - left
        levels[place, ..., start : start + span] = rounded.levels
    levels = levels.reshape(-1, channels, rows, before + 1 + after, GROUP).transpose(0, 4, 1, 2, 3)
    levels = levels.reshape(per_group * outputs, GROUP * channels, rows, -1)
    weights = Rounded(levels, np.tile(rounded.scale, per_group), np.tile(rounded.bias, per_group))
    return Stem(*scaling, weights, [down, 1], [top, before, bottom, after], columns)


def _pixel_scaling(graph: Graph, tensor: str) -> tuple[float, int] | None:
    kinds: list[str] = []
    constants = []
    while (node := graph.producer.get(tensor)) is not None and len(kinds) < 4:
        if attribute(node, "perm", [0, 3, 1, 2]) != [0, 3, 1, 2]:
            return None
        kinds.append(node.op_type)
        constants += [graph.constants.get(name, np.empty(0)) for name in node.input[1:]]
        tensor = node.input[0]
    if tensor != INPUT or kinds[:2] != ["Mul", "Sub"] or set(kinds[2:]) != {"Cast", "Transpose"}:
        return None
    scale, zero = constants
    if scale.size != 1 or zero.size != 1 or zero.item() not in range(256):
        return None
    return scale.item(), int(zero.item())
