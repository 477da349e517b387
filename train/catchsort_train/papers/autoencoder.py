"""The crayfish sex paper's convolutional autoencoders, on 28 x 28 grey pictures."""

import logging

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from catchsort.core.types import Floats
from catchsort.model.spec import INPUT, InputSpec
from catchsort_export.graph import Graph
from catchsort_train.network.processes import own_device
from catchsort_train.options import FitOptions

log = logging.getLogger(__name__)

FIRST = ((1, 32, 4, 2, 1), (32, 128, 5, 1, 0))
"""Channels in and out, kernel, stride and padding of each layer: 128 x 10 x 10 = 12,800 features."""
SECOND = ((128, 128, 3, 1, 0), (128, 512, 3, 1, 0))
"""On the first one's features: 512 x 6 x 6 = 18,432."""
GREY = np.array([0.114, 0.587, 0.299], np.float32) / 255
EPOCHS, BATCH, RATE = 100, 16, 1e-3
PATIENCE, LEAST_GAIN = 5, 1e-3


def train_encoder(pixels: Floats, spec: InputSpec, options: FitOptions, *, stacked: bool) -> onnx.ModelProto:
    """A graph from pixels to `features`."""
    torch.manual_seed(options.seed)
    grey = torch.tensor(pixels @ GREY)[:, None].to(own_device())
    encoder = _train(FIRST, 2 * grey - 1, grey, nn.Sigmoid(), options)
    if stacked:
        with torch.no_grad():
            features = torch.cat([encoder(2 * batch - 1) for batch in torch.split(grey, 256)])
        encoder += _train(SECOND, features, features, nn.Identity(), options)
    graph = Graph.empty(spec)
    maps = graph.op("Mul", graph.op("Cast", INPUT, to=onnx.TensorProto.FLOAT), 2 * GREY)
    maps = graph.op("Sub", graph.op("ReduceSum", maps, [3], keepdims=0), 1.0)
    maps = graph.op("Unsqueeze", maps, [1])
    for layer in encoder.cpu():
        if isinstance(layer, nn.Conv2d):
            weights = (part.detach().numpy() for part in layer.parameters())
            maps = graph.op(
                "Relu", graph.op("Conv", maps, *weights, strides=layer.stride, pads=2 * layer.padding)
            )
    # onnxruntime's INT8 convolutions leave the channels last, so this order costs it no shuffle.
    return graph.finish({"features": graph.op("Flatten", graph.op("Transpose", maps, perm=[0, 2, 3, 1]))})


def _train(
    layers: tuple[tuple[int, int, int, int, int], ...],
    inputs: Tensor,
    targets: Tensor,
    last: nn.Module,
    options: FitOptions,
) -> nn.Sequential:
    encoder, decoder = nn.Sequential(), nn.Sequential()
    for layer in layers:
        encoder.extend([nn.Conv2d(*layer), nn.ReLU()])
    for narrow, wide, *shape in reversed(layers):
        decoder.extend([nn.ConvTranspose2d(wide, narrow, *shape), nn.ReLU()])  # type: ignore[arg-type]
    decoder[-1] = last
    network = nn.Sequential(encoder, decoder).to(inputs.device)
    optimizer = torch.optim.Adam(network.parameters(), RATE, fused=True)
    least, waited = float("inf"), 0
    for epoch in range(1, 1 + (options.epochs or EPOCHS)):
        mean = 0.0
        for chosen in torch.split(torch.randperm(len(inputs)), options.batch_size or BATCH):
            loss = nn.functional.mse_loss(network(inputs[chosen]), targets[chosen])
            optimizer.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            optimizer.step()
            mean += loss.item() * len(chosen) / len(inputs)
        log.info("Autoencoder epoch %d: loss %.4f", epoch, mean)
        if mean < least - LEAST_GAIN:
            least, waited = mean, 0
        elif (waited := waited + 1) == PATIENCE:
            break
    return encoder
