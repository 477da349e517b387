"""The network that tells hands from animals, and its loss."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from catchsort.vision.table.network import Maps
from catchsort_train.unet.layers import UNet

INPUTS, WIDTHS = 7, (16, 32, 48, 64)


class HandsNetwork(nn.Module):
    """Gives the planes of `Maps` at the picture's size: as logits while it trains, and then from 0 to 1."""

    def __init__(self) -> None:
        super().__init__()
        self.body = UNet(INPUTS, WIDTHS)
        self.head = nn.Conv2d(WIDTHS[0], 4 * len(Maps._fields), 1)

    def forward(self, pixels: Tensor) -> Tensor:
        logits = self.head(self.body(pixels)[0])
        return functional.pixel_shuffle(logits if self.training else logits.sigmoid(), 2)


def loss_terms(logits: Tensor, maps: Tensor) -> Tensor:
    hand, animal, shown = maps.unbind(1)
    # A small animal matters as much as a large one, though it has few pixels.
    small = animal * (animal.mean((1, 2), keepdim=True) + 0.01).rsqrt() / 4
    weight = 1 + hand + animal + 2 * small
    return torch.stack(
        [
            functional.binary_cross_entropy_with_logits(logits[:, 0], hand, weight),
            2 * functional.binary_cross_entropy_with_logits(logits[:, 1], animal, weight),
            0.2 * ((logits[:, 2].sigmoid() - shown).abs() * small).sum() / (small.sum() + 1),
        ]
    )
