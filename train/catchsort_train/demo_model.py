"""Rebuilds the demo model from drawn crayfish: `make demo-model`."""

import logging
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from catchsort.data.samples import Sample
from catchsort.model import DEMO_MODEL
from catchsort.model.scores.metrics import score_table
from catchsort.model.spec import InputSpec
from catchsort.simulator.drawn.crayfish import draw_crayfish
from catchsort_export import export
from catchsort_export.run_folder import RunFolder
from catchsort_train.data.photos import prepare_views
from catchsort_train.data.prepared import Prepared
from catchsort_train.options import FitOptions
from catchsort_train.recipes import FAST
from catchsort_train.runs.fitting import Fitting

ANIMALS = 1600
EPOCHS = 4


def drawn_data(count: int, spec: InputSpec = FAST.input) -> Prepared:
    rng, samples, views = np.random.default_rng(0), [], []
    for index in range(count):
        sick, female = index % 2, index // 2 % 2
        views.append(draw_crayfish(rng, sick=bool(sick), female=bool(female), length=rng.uniform(80, 240)))
        samples.append(Sample(Path(f"drawn-{index}"), {"health": sick, "sex": female}, f"drawn-{index}"))
    return replace(prepare_views("fast", spec, samples, views), demo=True)


def main() -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("catchsort_train").setLevel(logging.INFO)
    data = drawn_data(ANIMALS)
    with tempfile.TemporaryDirectory() as folder:
        run = RunFolder(Path(folder))
        # Drawn animals cost nothing, so some are set aside in place of fitting once for each fold.
        split = data.split(np.flatnonzero(data.folds(seed=0) == 0), seed=0)
        Fitting(data, FAST, FitOptions(epochs=EPOCHS), run.path).write_run(split, run)
        figures = export(run.path, DEMO_MODEL)
    print(score_table("drawn crayfish", figures.scores))


if __name__ == "__main__":
    main()
