"""Pretrained networks that turn a picture into feature maps, one for each stage."""

import logging
from dataclasses import dataclass
from pathlib import Path

import timm
import torch
import torchvision
from torch import nn
from torchvision.models.feature_extraction import create_feature_extractor

from catchsort.core.errors import ModelError, first_line

IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


@dataclass(frozen=True)
class Backbone:
    module: nn.Module
    channels: int
    """Of the last stage."""
    mean: tuple[float, ...]
    deviation: tuple[float, ...]


def load_backbone(name: str, weights: Path | None, *, pretrained: bool) -> Backbone:
    for library in ("timm", "huggingface_hub", "httpx"):
        logging.getLogger(library).setLevel(logging.ERROR)
    try:
        return _alexnet(weights, pretrained) if name == "alexnet" else _from_timm(name, weights, pretrained)
    except Exception as error:  # hubs, sockets and checkpoint readers each raise their own
        if not pretrained:
            raise
        cause = first_line(error)
        if weights is not None:
            raise ModelError(f"{weights}: not weights for {name} ({cause})") from error
        raise ModelError(
            f"cannot download the pretrained weights of {name} ({cause}); "
            "give a copy with --weights FILE, or ask for --from-scratch"
        ) from error


def _from_timm(name: str, weights: Path | None, pretrained: bool) -> Backbone:
    source = None if weights is None else {"file": str(weights)}
    module = timm.create_model(name, pretrained=pretrained, features_only=True, pretrained_cfg_overlay=source)
    if pretrained and weights is not None:
        # A feature extractor loads whatever fits and ignores the rest; the whole network is strict.
        timm.create_model(name, pretrained=True, pretrained_cfg_overlay=source)
    info, config = getattr(module, "feature_info"), getattr(module, "pretrained_cfg")  # noqa: B009
    return Backbone(module, info.channels()[-1], config["mean"], config["std"])


class _AlexNetStages(nn.Module):
    def __init__(self, network: nn.Module, stages: list[str]) -> None:
        super().__init__()
        self.layers = create_feature_extractor(network, stages)

    def forward(self, pixels: torch.Tensor) -> list[torch.Tensor]:
        return list(self.layers(pixels).values())


def _alexnet(weights: Path | None, pretrained: bool) -> Backbone:
    """timm has no AlexNet."""
    network = torchvision.models.alexnet(weights="DEFAULT" if pretrained and weights is None else None)
    if pretrained and weights is not None:
        network.load_state_dict(torch.load(weights, weights_only=True))
    return Backbone(_AlexNetStages(network.features, ["1", "4", "11"]), 256, *IMAGENET)
