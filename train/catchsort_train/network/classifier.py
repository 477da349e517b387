"""A backbone with a linear head for each task."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from catchsort.types import Task
from catchsort_train.network.backbones import Backbone

DROPOUT = 0.2


class Classifier(nn.Module):
    """From uint8 BGR pixels to the log odds of each task."""

    centre: Tensor
    gain: Tensor

    def __init__(self, backbone: Backbone, tasks: Sequence[Task], frozen_stages: int) -> None:
        super().__init__()
        self.tasks = tuple(tasks)
        self.backbone = backbone.module
        self.register_buffer("centre", 255 * torch.tensor(backbone.mean).flip(0).view(3, 1, 1))
        self.register_buffer("gain", 1 / (255 * torch.tensor(backbone.deviation).flip(0).view(3, 1, 1)))
        self.standardise = nn.BatchNorm1d(backbone.channels[-1], affine=False)
        self.dropout = nn.Dropout(DROPOUT)
        self.heads = nn.Linear(backbone.channels[-1], len(tasks))
        nn.init.zeros_(self.heads.weight)
        nn.init.zeros_(self.heads.bias)
        # Reordering the first layer's weights once spares reordering every picture.
        first = next(layer for layer in self.backbone.modules() if isinstance(layer, nn.Conv2d))
        first.weight.data = first.weight.data.flip(1)
        self._frozen = (
            _layers_through(self.backbone, backbone.stages[frozen_stages - 1]) if frozen_stages else []
        )
        for layer in self._frozen:
            for parameter in layer.parameters(recurse=False):
                parameter.requires_grad_(False)

    def train(self, mode: bool = True) -> "Classifier":
        super().train(mode)
        for layer in self._frozen:
            layer.training = False
        return self

    def maps(self, pixels: Tensor) -> list[Tensor]:
        """Each stage's feature map."""
        maps: list[Tensor] = self.backbone((pixels.permute(0, 3, 1, 2).float() - self.centre) * self.gain)
        return maps

    def forward(self, pixels: Tensor) -> Tensor:
        pooled = self.maps(pixels)[-1].float().mean((2, 3))
        with torch.autocast(pixels.device.type, enabled=False):
            odds: Tensor = self.heads(self.dropout(self.standardise(pooled)))
        return odds

    def folded_heads(self) -> tuple[Tensor, Tensor]:
        """Weights (features x tasks) and biases that act on raw features, pooled or at one place."""
        assert self.standardise.running_var is not None and self.standardise.running_mean is not None
        weight = (self.heads.weight * (self.standardise.running_var + self.standardise.eps).rsqrt()).T
        return weight.detach(), (self.heads.bias - self.standardise.running_mean @ weight).detach()


def _layers_through(network: nn.Module, last: str) -> list[nn.Module]:
    """The modules up to the end of the one named. timm flattens some names, turning dots into underscores."""
    named = list(network.named_modules())
    prefix = last.replace(".", "_") + "_"
    end = max(
        index for index, (name, _) in enumerate(named) if f"{name}.".replace(".", "_").startswith(prefix)
    )
    return [layer for _, layer in named[1 : end + 1]]
