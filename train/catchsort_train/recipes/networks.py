"""Recipes that fine-tune an image network, with a head for each task on one backbone."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from catchsort.core.types import Task
from catchsort.model.spec import InputSpec
from catchsort_train.examples import Example
from catchsort_train.fitting import FitOptions
from catchsort_train.network.plan import NetworkPlan

if TYPE_CHECKING:
    import onnx

    from catchsort_train.network.classifier import Classifier


@dataclass(frozen=True)
class NetworkRecipe(NetworkPlan):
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
        adamw_rate=1e-3,
        views=20_000,
        frozen_through="blocks.1",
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
