"""The parting network, and its loss."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from catchsort_train.unet.layers import UNet, layer

WIDTHS = (16, 32, 48, 64)


class PartingNetwork(nn.Module):
    """Gives the maps that `catchsort.vision.segment.parting_network` describes; logits in training."""

    def __init__(self) -> None:
        super().__init__()
        self.body = UNet(4, WIDTHS)
        self.shape = nn.Conv2d(WIDTHS[0], 3, 1)
        self.place = nn.Conv2d(WIDTHS[0], 3, 1)
        self.several = nn.Sequential(layer(WIDTHS[-1], 32, 1), nn.AdaptiveAvgPool2d(1), nn.Conv2d(32, 1, 1))

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        features, deepest = self.body(pixels)
        shape, several = self.shape(features), self.several(deepest)
        if not self.training:
            shape, several = shape.sigmoid(), several.sigmoid()
        return shape, self.place(features), several


def loss_terms(
    outputs: tuple[Tensor, Tensor, Tensor], maps: Tensor, known: Tensor, several: Tensor
) -> Tensor:
    shape, place, several_logit = outputs
    cover, seam = maps[:, :1], maps[:, 2:3]
    # One missed seam joins two animals, so seams count for more than their few pixels.
    weight = (1 + cover + 3 * seam) * known[:, None]
    shape_loss = functional.binary_cross_entropy_with_logits(shape, maps[:, :3], weight, reduction="none")
    place_loss = ((place - maps[:, 3:]).abs() * cover).sum((0, 2, 3)) / cover.sum().clamp(min=1)
    several_loss = functional.binary_cross_entropy_with_logits(
        several_logit.flatten(), several, (several != 0.5).float()
    )
    weights = torch.tensor([1, 1.5, 1, 1, 1, 0.4, 0.3])
    return torch.cat([shape_loss.mean((0, 2, 3)), place_loss, several_loss[None]]) * weights
