"""The three sources of features: an autoencoder, a network's last stage, and texture."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from catchsort.core.types import Floats, Image, Task, View
from catchsort.model.inputs import prepare
from catchsort.model.spec import InputSpec
from catchsort_export.augment import varied_row
from catchsort_train.examples import Example
from catchsort_train.fitting import FitOptions
from catchsort_train.recipes.networks import NetworkRecipe

if TYPE_CHECKING:
    import onnx


@dataclass(frozen=True, kw_only=True)
class Extractor:
    input: InputSpec
    variants: int = 1
    """Augmented rows for each photo, besides the photo itself."""

    def varied(self, view: View, rng: np.random.Generator) -> Floats:
        """One augmented row of input."""
        return varied_row(view, self.input, rng)

    def learn(
        self,
        examples: Sequence[Example],
        rows: Floats,
        tasks: Sequence[Task],
        options: FitOptions,
        work: Path,
    ) -> "onnx.ModelProto | None":
        """The graph from input to `features`, or None if the input is the features."""
        return None


@dataclass(frozen=True)
class Autoencoder(Extractor):
    stacked: bool

    def learn(
        self,
        examples: Sequence[Example],
        rows: Floats,
        tasks: Sequence[Task],
        options: FitOptions,
        work: Path,
    ) -> "onnx.ModelProto":
        from catchsort_train.autoencoder import train_encoder

        return train_encoder(rows[: len(examples)], self.input, options, stacked=self.stacked)


@dataclass(frozen=True)
class Pooled(Extractor):
    network: NetworkRecipe

    def learn(
        self,
        examples: Sequence[Example],
        rows: Floats,
        tasks: Sequence[Task],
        options: FitOptions,
        work: Path,
    ) -> "onnx.ModelProto":
        from catchsort_train.network.classifier import Classifier
        from catchsort_train.network.deploy import deployable_graph

        if options.frozen:
            backbone = self.network.load(options.weights, pretrained=not options.from_scratch)
            network = Classifier(backbone, tasks).eval()
        else:
            network = self.network.train(examples, tasks, options, work)
        return deployable_graph(network, examples, self.input, options.seed, features=True)


@dataclass(frozen=True)
class Texture(Extractor):
    def varied(self, view: View, rng: np.random.Generator) -> Floats:
        """The salmon paper's augmentation: flips, rotation, shifts and zoom."""
        size = np.array(view.image.shape[1::-1])
        turn = cv2.getRotationMatrix2D((0, 0), rng.uniform(-30, 30), rng.uniform(0.85, 1.15))[:, :2]
        turn = turn * rng.choice([-1, 1], 2)
        matrix = np.column_stack([turn, size * rng.uniform(0.42, 0.58, 2) - turn @ size / 2])

        def moved(image: Image, border: int) -> Image:
            return cv2.warpAffine(image, matrix, size.tolist(), borderMode=border)

        mask = None if view.mask is None else moved(cv2.resize(view.mask, size.tolist()), cv2.BORDER_CONSTANT)
        return prepare(View(moved(view.image, cv2.BORDER_REFLECT), mask), self.input)
