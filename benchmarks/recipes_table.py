"""Prints the results table of docs/recipes.md from the folders that `catchsort compare` wrote.

Usage: python benchmarks/recipes_table.py FOLDER...
"""

import json
import sys
from pathlib import Path

from catchsort_train.recipes import RECIPES

PAPERS = {
    "convnext-tiny": "health 0.969",
    "resnet50": "health 0.945",
    "vgg16": "health 0.893",
    "alexnet": "health 0.934",
    "efficientnet-v2": "health 0.903",
    "maxvit": "health 0.926",
    "resnet50-rf": "health 0.940",
    "ae-kan": "sex about 0.78",
    "ae-svm": "sex 0.84",
    "ae-mlp": "sex 0.82",
    "stacked-ae-kan": "sex about 0.82",
    "stacked-ae-svm": "sex about 0.80",
    "texture-svm": "health 0.941 (0.914 unaugmented)",
    "texture-tree": "health 0.815",
}


def main(folders: list[str]) -> None:
    scores, costs = {}, {}
    for folder in folders:
        report = json.loads(Path(folder, "report.json").read_text(encoding="utf-8"))
        costs = report["export"] | costs
        for task, part in report["tasks"].items():
            for recipe, result in part["recipes"].items():
                for level, own in result["levels"].items():
                    scores[recipe, task, level] = f"{own['scores']['balanced_accuracy']:.2f}"
    print("| recipe | shrimp, per animal | per photo | crabs, per photo | MB | ms | paper (other data) |")
    print("|---" * 7 + "|")
    for recipe in RECIPES:
        keys = ("health", "animal"), ("health", "photo"), ("sex", "photo")
        cells = [scores.get((recipe, *key), "-") for key in keys]
        cells += [
            f"{costs[recipe][name]:.3g}" if recipe in costs else "-" for name in ("megabytes", "milliseconds")
        ]
        print(f"| `{recipe}` | {' | '.join(cells)} | {PAPERS.get(recipe, '')} |")


if __name__ == "__main__":
    main(sys.argv[1:])
