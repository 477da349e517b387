"""From features to a probability for each task: the part that all recipes with a separate head share."""

from collections.abc import Mapping

import numpy as np
import onnx

from catchsort.core.types import Floats, Task
from catchsort.model.spec import INPUT
from catchsort_export.graph import Graph
from catchsort_train.options import FitOptions
from catchsort_train.papers.heads.base import Rows
from catchsort_train.papers.heads.catalogue import HEADS
from catchsort_train.papers.heads.cleaning import Cleaning
from catchsort_train.papers.heads.search import fit_head


def fit_heads(
    graph: Graph,
    extractor: onnx.ModelProto | None,
    head: str,
    features: Floats,
    labels: Mapping[Task, Floats],
    groups: Floats,
    options: FitOptions,
) -> onnx.ModelProto:
    """Finishes `graph`. The extractor, if there is one, outputs `features` and perhaps `novelty`."""
    extracted = graph.include(extractor, INPUT) if extractor else {"features": INPUT}
    outputs: dict[str, str] = {}
    novelty = []
    for task, values in labels.items():
        rows = Rows(features, values, groups, options.balance).subset(np.flatnonzero(values >= 0))
        cleaning = Cleaning(rows.features, options)
        fitted = fit_head(HEADS[head], rows, options, cleaning)
        cleaned = cleaning.write(graph, extracted["features"])
        outputs[task] = graph.op("Reshape", fitted.write(graph, cleaned), [-1])
        if "novelty" not in extracted:
            novelty.append(cleaning.write_novelty(graph, extracted["features"], cleaned))
    outputs["novelty"] = extracted.get("novelty") or graph.op("Concat", *novelty, axis=1)
    return graph.finish(outputs, flat=labels)
