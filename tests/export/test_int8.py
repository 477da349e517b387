import numpy as np
import onnx
import pytest
import torch
from torch import nn

from catchsort.core.system.session import open_session
from catchsort_export.convert import to_onnx
from catchsort_export.graph import Graph
from catchsort_export.int8.layers import find_layers
from catchsort_export.int8.quantizer import Quantizer
from catchsort_export.int8.rewrite import Plan


class Awkward(nn.Module):
    """Every pattern that the quantizer rewrites, with channels of very unequal size."""

    def __init__(self, kernel, stride, padding):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 16, kernel, stride, padding), nn.ReLU6(), nn.MaxPool2d(2))
        self.narrow = nn.Sequential(nn.Conv2d(16, 16, 1), nn.Conv2d(16, 32, 1))
        self.branch = nn.Sequential(
            nn.Conv2d(32, 32, 3, padding=1, groups=32), nn.ReLU(), nn.Conv2d(32, 32, 1)
        )
        self.widen = nn.Conv2d(32, 128, 1)
        self.mix = nn.Sequential(nn.LayerNorm(128), nn.Linear(128, 512), nn.GELU(), nn.Linear(512, 128))
        with torch.no_grad():
            gains = torch.logspace(-1.5, 0, 16)
            self.stem[0].weight *= gains.view(-1, 1, 1, 1)
            self.stem[0].bias *= gains
            self.narrow[0].weight /= gains.view(1, -1, 1, 1)

    def forward(self, pixels):
        trunk = self.narrow(self.stem((pixels.permute(0, 3, 1, 2).float() - 114.0) * 0.02))
        return self.mix(self.widen(trunk + self.branch(trunk)).permute(0, 2, 3, 1)), trunk.mean((2, 3))


@pytest.fixture(scope="module", params=[(3, 2, 1), (7, 2, 3), (4, 4, 0), (3, 1, 1), (11, 4, 2)], ids=str)
def prepared(request):
    torch.manual_seed(0)
    rows = np.random.default_rng(0).integers(0, 256, (80, 32, 32, 3), np.uint8)
    graph = to_onnx(Awkward(*request.param), torch.from_numpy(rows[0]), ["out", "pooled"])
    return graph, Quantizer(graph, rows[:64]), rows[64:]


def error(graph, other, rows):
    found, expected = (
        open_session(model.SerializeToString()).run(None, {"input": rows}) for model in (other, graph)
    )
    return max(np.linalg.norm(a - b) / np.linalg.norm(b) for a, b in zip(found, expected, strict=True))


def everything(quantizer, **options):
    return quantizer.quantize(Plan(frozenset(layer.name for layer in quantizer.layers), **options))


def test_merging_and_equalising_change_nothing(prepared):
    graph, quantizer, rows = prepared
    assert len(quantizer.layers) == len(find_layers(Graph(graph))) - 1
    assert error(graph, quantizer.quantize(Plan(frozenset())), rows) < 1e-3


@pytest.mark.parametrize("tensorrt", [False, True])
def test_int8_is_valid_close_and_small(prepared, tensorrt):
    graph, quantizer, rows = prepared
    quantized = everything(quantizer, tensorrt=tensorrt)
    onnx.checker.check_model(quantized, full_check=True)
    assert error(graph, quantized, rows) < 0.04
    assert quantized.ByteSize() < graph.ByteSize() / 3


def test_any_choice_of_layers_works(prepared):
    graph, quantizer, rows = prepared
    rng = np.random.default_rng(0)
    for _ in range(8):
        plan = Plan(frozenset(layer.name for layer in quantizer.layers if rng.random() < 0.5))
        assert error(graph, quantizer.quantize(plan), rows) < 0.04


def test_no_pair_of_products_can_saturate_without_vnni(prepared):
    constants = Graph(everything(prepared[1])).constants.values()
    summed = [
        value for value in constants if value.dtype == np.int8 and value.ndim > 1 and value.shape[1] > 1
    ]
    assert len(summed) == 6
    assert all(2 * 255 * np.abs(value.astype(int)).max() < 2**15 for value in summed)


def test_a_jetson_graph_has_only_what_tensorrt_takes(prepared):
    graph = Graph(everything(prepared[1], tensorrt=True))
    quantizing = [node for node in graph.nodes if "uantize" in node.op_type or "Integer" in node.op_type]
    assert {node.op_type for node in quantizing} == {"QuantizeLinear", "DequantizeLinear"}
    zeros = [graph.constants[node.input[2]] for node in quantizing]
    assert all(zero.dtype == np.int8 and not zero.any() for zero in zeros)
