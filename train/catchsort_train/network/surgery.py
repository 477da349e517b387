"""Changes to pretrained networks that make them quicker on a station."""

from dataclasses import replace
from typing import Any

import torch
from timm.layers.mlp import Mlp
from timm.models.convnext import ConvNeXtBlock
from torch import nn

from catchsort_train.network.backbones import Backbone

GELU_SLOPE = 1.77
"""x * sigmoid(slope * x) follows GELU within 0.015."""


def shortened(backbone: Backbone, groups: int) -> Backbone:
    """A MobileNetV2 that ends where the block after its first `groups` of blocks has widened its input."""
    module = Shortened(backbone.module, groups)
    return replace(backbone, module=module, channels=module.channels)


@torch.no_grad()
def swap_gelu_for_silu(network: nn.Module) -> None:
    """onnxruntime computes SiLU in a third of the time. Fine-tuning makes up the small difference."""
    for mlp in network.modules():
        if isinstance(mlp, Mlp) and mlp.fc1.bias is not None:
            mlp.fc1.weight *= GELU_SLOPE
            mlp.fc1.bias *= GELU_SLOPE
            mlp.fc2.weight /= GELU_SLOPE
            mlp.act = nn.SiLU()


@torch.no_grad()
def fold_layer_scales(network: nn.Module) -> None:
    """Once ConvNeXt has stopped learning, each block's scale can be part of its last weights."""
    for block in network.modules():
        if isinstance(block, ConvNeXtBlock) and block.gamma is not None:
            weight, bias = block.mlp.fc2.parameters()
            weight.mul_(block.gamma[:, None])
            bias.mul_(block.gamma)
            block.gamma = None


class Shortened(nn.Module):
    """Its first groups can run apart from the rest, so that what they make of a view can be kept."""

    def __init__(self, network: Any, groups: int) -> None:
        super().__init__()
        following = network.blocks[groups][0]
        self.stem = nn.Sequential(network.conv_stem, network.bn1)
        self.blocks = nn.ModuleList(network.blocks[:groups])
        self.widen = nn.Sequential(following.conv_pw, following.bn1)
        self.channels: int = following.conv_pw.out_channels

    def forward(self, pixels: torch.Tensor) -> list[torch.Tensor]:
        return self.after(self.through(pixels, 1), 1)

    def through(self, pixels: torch.Tensor, groups: int) -> torch.Tensor:
        features: torch.Tensor = self.stem(pixels)
        for group in self.blocks[:groups]:
            features = group(features)
        return features

    def after(self, features: torch.Tensor, groups: int) -> list[torch.Tensor]:
        """These features, and the map of each later stage."""
        maps = [features]
        for stage in (*self.blocks[groups:], self.widen):
            maps.append(stage(maps[-1]))
        return maps
