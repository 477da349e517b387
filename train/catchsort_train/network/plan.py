"""Which network to fine-tune, and how. PyTorch is imported only once it is needed."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from catchsort.model.spec import InputSpec

if TYPE_CHECKING:
    from catchsort_train.network.backbones import Backbone


@dataclass(frozen=True)
class NetworkPlan:
    backbone: str
    """A timm name with its weights' tag, or `alexnet`."""
    input: InputSpec = field(default_factory=InputSpec)
    optimizer: Literal["adamw", "sgd"] = "sgd"
    adamw_rate: float = 2e-4
    sgd_rate: float = 5e-3
    batch_size: int = 16
    views: int = 4_000
    """Views to train on by default. This, not a number of epochs, is what sets the time taken."""
    frozen_through: str | None = None
    """The last module that keeps its pretrained weights. Early ones cost the most and change the least."""
    groups: int | None = None
    """Keeps only so many of MobileNetV2's groups of blocks. The last tell objects apart, not their skin."""
    silu: bool = False
    """Fine-tunes with the sigmoid form of GELU."""
    cross_fitted: bool = False
    guarded: bool = False
    """It also learns from the aids, and to tell one animal from several and from other things."""

    def load(self, weights: Path | None, *, pretrained: bool) -> "Backbone":
        from catchsort_train.network.backbones import load_backbone
        from catchsort_train.network.surgery import shortened, swap_gelu_for_silu

        backbone = load_backbone(self.backbone, weights, pretrained=pretrained)
        if self.silu:
            swap_gelu_for_silu(backbone.module)
        return backbone if self.groups is None else shortened(backbone, self.groups)
