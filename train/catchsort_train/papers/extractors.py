"""The three sources of features: an autoencoder, a network's last stage, and texture."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from catchsort.core.types import Floats, Image, View
from catchsort.model.spec import InputSpec
from catchsort.model.views.inputs import prepare
from catchsort_export.augment import varied_row
from catchsort_train.data.prepared import Prepared
from catchsort_train.network.recipe import NetworkRecipe
from catchsort_train.options import FitOptions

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
        data: Prepared,
        chosen: Floats,
        rows: Floats,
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
        data: Prepared,
        chosen: Floats,
        rows: Floats,
        options: FitOptions,
        work: Path,
    ) -> "onnx.ModelProto":
        from catchsort_train.papers.autoencoder import train_encoder

        return train_encoder(rows[: len(chosen)], self.input, options, stacked=self.stacked)


@dataclass(frozen=True)
class Pooled(Extractor):
    network: NetworkRecipe

    def learn(
        self,
        data: Prepared,
        chosen: Floats,
        rows: Floats,
        options: FitOptions,
        work: Path,
    ) -> "onnx.ModelProto":
        return self.network.learner(data, options, work).feature_graph(chosen)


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
