"""Recipes that fine-tune an image network, with a head for each task on one backbone."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from catchsort.model.spec import InputSpec
from catchsort.types import Task
from catchsort_train.examples import Example
from catchsort_train.recipes.base import FitOptions

if TYPE_CHECKING:
    import onnx

    from catchsort_train.network.backbones import Backbone
    from catchsort_train.network.classifier import Classifier


@dataclass(frozen=True)
class NetworkRecipe:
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

    def load(self, weights: Path | None, *, pretrained: bool) -> "Backbone":
        from catchsort_train.network.backbones import load_backbone
        from catchsort_train.network.surgery import shortened, swap_gelu_for_silu

        backbone = load_backbone(self.backbone, weights, pretrained=pretrained)
        if self.silu:
            swap_gelu_for_silu(backbone.module)
        return backbone if self.groups is None else shortened(backbone, self.groups)

    def train(
        self, examples: Sequence[Example], tasks: Sequence[Task], options: FitOptions, work: Path
    ) -> "Classifier":
        # Imported here so that a mistake in the data is reported without waiting for PyTorch.
        from catchsort_train.network.loop import fine_tune

        return fine_tune(self, examples, tasks, options, work)

    def fit(
        self, examples: Sequence[Example], tasks: Sequence[Task], options: FitOptions, work: Path
    ) -> "onnx.ModelProto":
        from catchsort_train.network.deploy import deployable_graph

        return deployable_graph(
            self.train(examples, tasks, options, work), examples, self.input, options.seed
        )


NETWORKS = {
    "fast": NetworkRecipe(
        "mobilenetv2_100.ra_in1k",
        InputSpec(width=224, height=128),
        optimizer="adamw",
        adamw_rate=1.5e-3,
        views=30_000,
        frozen_through="blocks.2.0",
        groups=5,
    ),
    "convnext-tiny": NetworkRecipe(
        "convnext_tiny.in12k_ft_in1k",
        optimizer="adamw",
        adamw_rate=1e-4,
        frozen_through="stages.1",
        silu=True,
    ),
    # The newer a1 weights have activations so spiky that INT8 ruins their features.
    "resnet50": NetworkRecipe("resnet50.tv_in1k", frozen_through="layer1"),
    "vgg16": NetworkRecipe("vgg16.tv_in1k", sgd_rate=2e-3, frozen_through="features.15"),
    "alexnet": NetworkRecipe("alexnet", sgd_rate=2e-3),
    "efficientnet-v2": NetworkRecipe("tf_efficientnetv2_s.in1k", frozen_through="blocks.1"),
    "maxvit": NetworkRecipe("maxvit_tiny_tf_224.in1k", frozen_through="stages.0"),
}
