"""Rebuilds the demo model from drawn crayfish: `make demo-model`."""

import logging
import tempfile
from pathlib import Path

import numpy as np

from catchsort.data.datasets import Sample
from catchsort.model import DEMO_MODEL
from catchsort.model.metrics import score_table
from catchsort.simulator.crayfish import draw_crayfish
from catchsort_export.exporter import ExportOptions, export_run
from catchsort_export.run_folder import RunFolder
from catchsort_train.examples import Example, as_cases
from catchsort_train.fitting import FitOptions
from catchsort_train.photo_data import PhotoData
from catchsort_train.pipeline import train_run
from catchsort_train.recipes import find_recipe

ANIMALS = 1600
EPOCHS = 4


def drawn_examples(count: int, seed: int = 0) -> list[Example]:
    rng = np.random.default_rng(seed)
    examples = []
    for index in range(count):
        sick, female = index % 2, index // 2 % 2
        view = draw_crayfish(rng, sick=bool(sick), female=bool(female), length=rng.uniform(80, 240))
        name = f"drawn-{index}"
        examples.append(Example(Sample(Path(name), {"health": sick, "sex": female}, name), view))
    return examples


def main() -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("catchsort_train").setLevel(logging.INFO)
    examples, recipe = drawn_examples(ANIMALS), find_recipe("fast")
    data = PhotoData(
        recipe="fast",
        input=recipe.input,
        samples=[example.sample for example in examples],
        cases=as_cases(examples),
        tasks=("health", "sex"),
        groups=np.arange(ANIMALS),
        method=recipe,
        examples=examples,
    )
    with tempfile.TemporaryDirectory() as folder:
        run = RunFolder(Path(folder))
        train_run(data, data.split(seed=0), FitOptions(epochs=EPOCHS), run, demo=True)
        exported = export_run(run, ExportOptions())
    DEMO_MODEL.write_bytes(exported.file)
    print(score_table("drawn crayfish", {str(task): own for task, own in exported.figures.scores.items()}))


if __name__ == "__main__":
    main()
