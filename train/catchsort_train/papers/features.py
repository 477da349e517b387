"""Recipes that extract features from a photo and fit a separate head on them for each task."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import onnx

from catchsort.core.system.threads import map_in_threads, usable_cores
from catchsort.core.types import Floats
from catchsort.model.spec import InputSpec
from catchsort.model.views import texture
from catchsort.model.views.inputs import prepare
from catchsort_export.cases import take
from catchsort_export.graph import Graph, run_graph
from catchsort_train.cache import cached, fingerprint
from catchsort_train.data.prepared import Learner, Prepared
from catchsort_train.options import FitOptions
from catchsort_train.papers.extractors import Autoencoder, Extractor, Pooled, Texture
from catchsort_train.papers.networks import NETWORKS

MOST_ROWS = 10_000
"""Augmentation stops here. A stacked autoencoder's row takes 74 kB."""


@dataclass(frozen=True)
class FeatureRecipe:
    extractor: Extractor
    head: str
    """A key of `HEADS`."""

    @property
    def input(self) -> InputSpec:
        return self.extractor.input

    def learner(self, data: Prepared, options: FitOptions, work: Path) -> Learner:
        return FeatureLearner(data, options, work, self)


@dataclass
class FeatureLearner(Learner):
    recipe: FeatureRecipe

    def graph(self, chosen: Floats) -> onnx.ModelProto:
        from catchsort_train.papers.heads.graph import fit_heads

        # Recipes that differ only in their head share the extractor's graph and its rows.
        name = fingerprint(self.recipe.extractor, self.data.digest, chosen, self.options)
        kept = cached(self.work / f"features-{name}.npz", lambda: self._extracted(chosen))
        extractor = onnx.load_from_string(kept["graph"].tobytes()) if len(kept["graph"]) else None
        features, sources = kept["features"], np.resize(chosen, len(kept["features"]))
        return fit_heads(
            Graph.empty(self.recipe.input if extractor else features.shape[1]),
            extractor,
            self.recipe.head,
            features,
            take(self.data.labels, sources),
            self.data.groups[sources],
            replace(self.options, epochs=None),  # they were the extractor's
        )

    def _extracted(self, chosen: Floats) -> dict[str, Floats]:
        rows = self._rows(chosen)
        graph = self.recipe.extractor.learn(self.data, chosen, rows, self.options, self.work)
        return {
            "graph": np.frombuffer(graph.SerializeToString() if graph else b"", np.uint8),
            "features": run_graph(graph, rows, "features", usable_cores()) if graph else rows,
        }

    def _rows(self, chosen: Floats) -> Floats:
        """Every photo as it is, then rounds of variants."""
        extractor = self.recipe.extractor

        def row(index: int) -> Floats:
            view = self.data.cases.items[chosen[index % len(chosen)]]
            if index < len(chosen):
                return prepare(view, extractor.input)
            return extractor.varied(view, np.random.default_rng([self.options.seed, index]))

        wanted = len(chosen) * (1 + extractor.variants * self.options.augment)
        count = max(len(chosen), min(wanted, MOST_ROWS))
        return np.stack(list(map_in_threads(row, range(count), "Preparing photos")))


AUTOENCODER = Autoencoder(stacked=False, input=InputSpec(width=28, height=28))
STACKED = replace(AUTOENCODER, stacked=True)
TEXTURE = Texture(input=InputSpec(kind="texture", width=texture.WIDTH, height=texture.HEIGHT), variants=4)
PAPER_HEADS = ("kan", "svm", "mlp", "knn", "nb", "rf")
FEATURE_RECIPES = {
    "resnet50-rf": FeatureRecipe(
        Pooled(NETWORKS["resnet50"], input=NETWORKS["resnet50"].input), "large-shallow-rf"
    ),
    **{f"ae-{head}": FeatureRecipe(AUTOENCODER, head) for head in PAPER_HEADS},
    **{f"stacked-ae-{head}": FeatureRecipe(STACKED, head) for head in PAPER_HEADS},
    "texture-svm": FeatureRecipe(TEXTURE, "linear-svm"),
    **{f"texture-{head}": FeatureRecipe(TEXTURE, head) for head in ("tree", "logistic", "nb")},
}
