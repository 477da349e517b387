"""Recipes that extract features from a photo and fit a separate head on them for each task."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from catchsort.core.threads import map_in_threads, usable_cores
from catchsort.core.types import Floats, Task
from catchsort.model import texture
from catchsort.model.inputs import prepare
from catchsort.model.spec import InputSpec
from catchsort_train.examples import Example
from catchsort_train.fitting import FitOptions, fingerprint
from catchsort_train.recipes.extractors import Autoencoder, Extractor, Pooled, Texture
from catchsort_train.recipes.networks import NETWORKS
from catchsort_train.runs import is_leader, save_arrays

if TYPE_CHECKING:
    import onnx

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

    def fit(
        self, examples: Sequence[Example], tasks: Sequence[Task], options: FitOptions, work: Path
    ) -> "onnx.ModelProto":
        from catchsort_train.graphs import Graph
        from catchsort_train.heads.graph import fit_heads

        graph, features = self._features(examples, tasks, options, work)
        sources = np.resize(np.arange(len(examples)), len(features))
        labels = {task: np.array([example.label(task) for example in examples])[sources] for task in tasks}
        groups = np.unique([example.sample.animal for example in examples], return_inverse=True)[1][sources]
        builder = Graph(self.input if graph else features.shape[1])
        # The epochs were the extractor's.
        return fit_heads(builder, graph, self.head, features, labels, groups, replace(options, epochs=None))

    def _features(
        self, examples: Sequence[Example], tasks: Sequence[Task], options: FitOptions, work: Path
    ) -> tuple["onnx.ModelProto | None", Floats]:
        """The extractor's graph and its rows. Recipes that differ only in their head share them."""
        import onnx

        from catchsort_train.graphs import run_graph

        cache = work / f"features-{fingerprint(self.extractor, examples, tasks, options)}.npz"
        if cache.exists():
            with np.load(cache) as stored:
                data = stored["graph"].tobytes()
                return onnx.load_from_string(data) if data else None, stored["features"]
        rows = self._rows(examples, options)
        graph = self.extractor.learn(examples, rows, tasks, options, work)
        features = run_graph(graph, rows, "features", usable_cores()) if graph else rows
        if is_leader():
            data = graph.SerializeToString() if graph else b""
            save_arrays(cache, graph=np.frombuffer(data, np.uint8), features=features)
        return graph, features

    def _rows(self, examples: Sequence[Example], options: FitOptions) -> Floats:
        """Every photo as it is, then rounds of variants."""

        def row(index: int) -> Floats:
            view = examples[index % len(examples)].view
            if index < len(examples):
                return prepare(view, self.input)
            return self.extractor.varied(view, np.random.default_rng([options.seed, index]))

        wanted = len(examples) * (1 + self.extractor.variants * options.augment)
        count = max(len(examples), min(wanted, MOST_ROWS))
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
