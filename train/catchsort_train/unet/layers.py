"""A U-Net of plain convolutions, which train and run quicker on a CPU than separable ones this narrow."""

import torch
from torch import Tensor, nn
from torch.nn import functional


def layer(before: int, after: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(before, after, kernel, stride, (kernel - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(after), nn.ReLU(inplace=True))


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(layer(width, width), layer(width, width)[:2])

    def forward(self, features: Tensor) -> Tensor:
        return torch.relu(features + self.branch(features))


class UNet(nn.Module):
    """Takes pictures whose sides are multiples of 16."""

    def __init__(self, inputs: int, widths: tuple[int, int, int, int]) -> None:
        super().__init__()
        a, b, c, d = widths
        self.down = nn.ModuleList(
            [
                layer(inputs, a, 4, 2),
                nn.Sequential(layer(a, b, 3, 2), layer(b, b)),
                nn.Sequential(layer(b, c, 3, 2), _Residual(c)),
                nn.Sequential(layer(c, d, 3, 2), _Residual(d), _Residual(d)),
            ]
        )
        self.narrow = nn.ModuleList([layer(d, c, 1), layer(c, b, 1), layer(b, a, 1)])
        self.up = nn.ModuleList([_Residual(c), layer(b, b), layer(a, a)])

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """Features at half the picture's size, and the deepest ones, at a sixteenth."""
        stages = []
        for stage in self.down:
            pixels = stage(pixels)
            stages.append(pixels)
        features = deepest = stages.pop()
        for narrow, up in zip(self.narrow, self.up, strict=True):
            features = up(functional.interpolate(narrow(features), scale_factor=2.0) + stages.pop())
        return features, deepest
