"""A backbone with a linear head for each task."""

from collections.abc import Mapping
from itertools import accumulate, pairwise

import torch
from torch import Tensor, nn

from catchsort_train.network.backbones import Backbone
from catchsort_train.network.surgery import Shortened

DROPOUT = 0.2
NARROW = 64
SHAKE = 0.3
CENTRE, GAIN = 114.0, 1 / 58
"""One of each for all channels, which makes the raw pixels an INT8 graph's first tensor as they are."""


class Classifier(nn.Module):
    """From uint8 BGR pixels to log odds. `heads` gives each head's number of columns: 1 for a yes or no."""

    def __init__(
        self, backbone: Backbone, heads: Mapping[str, int], frozen_through: str | None = None
    ) -> None:
        super().__init__()
        ends = accumulate(heads.values())
        self.columns = {
            name: slice(end - width, end) for (name, width), end in zip(heads.items(), ends, strict=True)
        }
        self.backbone = backbone.module
        _take_raw_pixels(backbone)
        self.standardise = nn.BatchNorm1d(backbone.channels, affine=False)
        self.dropout = nn.Dropout(DROPOUT)
        self.heads = nn.Linear(backbone.channels, sum(heads.values()))
        nn.init.zeros_(self.heads.weight)
        nn.init.zeros_(self.heads.bias)
        self._frozen = _layers_through(self.backbone, frozen_through) if frozen_through else []
        self.front_groups = 0
        """The frozen groups of blocks that `front` runs; 0 if this backbone cannot run them apart."""
        if isinstance(self.backbone, Shortened):
            self.front_groups = sum(group in self._frozen for group in self.backbone.blocks)
        # Behind a frozen front, norms that go on learning are slower and no more accurate.
        for layer in list(self.backbone.modules()) if self.front_groups else self._frozen:
            _fold_batch_norms(layer)
        for layer in self._frozen:
            for parameter in layer.parameters(recurse=False):
                parameter.requires_grad_(False)
        for block in self.backbone.modules():
            if type(block).__name__ == "InvertedResidual":  # timm keeps the class private
                block.register_forward_hook(self._shake)
        _avoid_slow_kernels(self.backbone, pretrained=frozen_through is not None)

    def train(self, mode: bool = True) -> "Classifier":
        super().train(mode)
        for layer in self._frozen:
            layer.training = False
        return self

    def _shake(self, block: nn.Module, inputs: object, output: Tensor) -> Tensor:
        return _shaken(output) if self.training and output.shape[1] <= NARROW else output

    def front(self, pixels: Tensor) -> Tensor:
        """What the frozen groups make of the pixels. The other methods take this in place of pixels."""
        assert isinstance(self.backbone, Shortened)
        return self.backbone.through(_scaled(pixels), self.front_groups)

    def maps(self, source: Tensor) -> list[Tensor]:
        """Each stage's feature map."""
        if source.dtype == torch.uint8:
            maps: list[Tensor] = self.backbone(_scaled(source))
            return maps
        assert isinstance(self.backbone, Shortened)
        features = source.float().contiguous(memory_format=torch.channels_last)
        return self.backbone.after(_shaken(features) if self.training else features, self.front_groups)

    def forward(self, source: Tensor) -> Tensor:
        # Pooled with the channels last, or the gradient would have to be copied into that order.
        pooled = self.maps(source)[-1].float().permute(0, 2, 3, 1).mean((1, 2))
        with torch.autocast(source.device.type, enabled=False):
            odds: Tensor = self.heads(self.dropout(self.standardise(pooled)))
        return odds

    def folded_heads(self) -> tuple[Tensor, Tensor]:
        """Weights (features x columns) and biases that act on raw features, pooled or at one place."""
        assert self.standardise.running_var is not None and self.standardise.running_mean is not None
        weight = (self.heads.weight * (self.standardise.running_var + self.standardise.eps).rsqrt()).T
        return weight.detach(), (self.heads.bias - self.standardise.running_mean @ weight).detach()


def _scaled(pixels: Tensor) -> Tensor:
    # The cast comes first, since TensorRT takes uint8 only as a graph's input.
    return (pixels.float().permute(0, 3, 1, 2) - CENTRE) * GAIN


def _shaken(features: Tensor) -> Tensor:
    """Noise on the narrow tensors that INT8 serves worst, so that the network learns to ignore it."""
    spread = features.detach()[..., ::4, ::4].float().std((0, 2, 3), keepdim=True).to(features.dtype)
    # One field serves the whole batch: drawing it costs more than adding it.
    noise = torch.empty_like(features[:1]).uniform_(-SHAKE, SHAKE)
    shift = torch.empty_like(features[..., :1, :1]).uniform_(-SHAKE / 4, SHAKE / 4)
    return (features + noise * spread).add_(shift * spread)


@torch.no_grad()
def _take_raw_pixels(backbone: Backbone) -> None:
    """Fold the backbone's own normalisation and channel order into its first layer."""
    first = next(layer for layer in backbone.module.modules() if isinstance(layer, nn.Conv2d))
    mean, deviation = (
        255 * torch.tensor(values).view(3, 1, 1) for values in (backbone.mean, backbone.deviation)
    )
    shift = (first.weight * (CENTRE - mean) / deviation).sum((1, 2, 3))
    first.bias = nn.Parameter(shift if first.bias is None else first.bias + shift)
    first.weight.copy_((first.weight / (deviation * GAIN)).flip(1))


def _fold_batch_norms(block: nn.Module) -> None:
    """A norm that no longer learns becomes part of the convolution before it, and then costs nothing."""
    for (_, conv), (name, norm) in pairwise(list(block.named_children())):
        if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
            fused = nn.utils.fuse_conv_bn_eval(conv.eval(), norm.eval())
            conv.weight, conv.bias = fused.weight, fused.bias
            setattr(block, name, getattr(norm, "act", nn.Identity()))  # timm's norms hold their activation


class _FullPrecisionOnCpu(nn.Conv2d):
    def forward(self, input: Tensor) -> Tensor:
        if not (torch.is_autocast_enabled("cpu") and input.requires_grad):
            return super().forward(input)
        with torch.autocast("cpu", enabled=False):
            return super().forward(input.float()).bfloat16()


def _avoid_slow_kernels(network: nn.Module, *, pretrained: bool) -> None:
    """Two depthwise gradients take oneDNN over 20 times as long as their forward pass, and half of a step."""
    for layer in network.modules():
        if type(layer) is nn.Conv2d and layer.groups > 1:
            if layer.stride != (1, 1):
                layer.__class__ = _FullPrecisionOnCpu
            if pretrained and layer.kernel_size[0] >= 7:
                layer.requires_grad_(False)


def _layers_through(network: nn.Module, last: str) -> list[nn.Module]:
    """The modules up to the end of the one named. timm flattens some names, turning dots into underscores."""
    named = list(network.named_modules())
    prefix = last.replace(".", "_") + "_"
    end = max(
        index for index, (name, _) in enumerate(named) if f"{name}.".replace(".", "_").startswith(prefix)
    )
    return [layer for _, layer in named[1 : end + 1]]
