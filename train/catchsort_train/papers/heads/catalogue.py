"""Each head, with the settings that its search tries."""

from catchsort_train.options import FitOptions
from catchsort_train.papers.heads import classical
from catchsort_train.papers.heads.base import Fitted, Head, Rows


def _kan(rows: Rows, options: FitOptions, rate: float) -> Fitted:
    from catchsort_train.papers.heads.kan import Kan  # PyTorch is slow to import, and no other head needs it

    return Kan(rows, options, rate)


COSTS = (1.0, 0.1, 10.0, 100.0)
HEADS = {
    "kan": Head(_kan, {"rate": (1e-3, 4e-3)}, slow=True),
    "svm": Head(
        classical.SupportVectors, {"cost": COSTS, "kernel": ("gaussian", "linear")}, by_distance=True
    ),
    "linear-svm": Head(
        classical.SupportVectors, {"cost": COSTS[:3], "kernel": ("linear",)}, by_distance=True
    ),
    "mlp": Head(classical.perceptron, {"layers": ((100,), (50, 10, 10))}),
    "knn": Head(classical.Neighbours, {"count": (5, 3, 9, 17, 25)}, by_distance=True),
    "nb": Head(classical.bayes),
    "rf": Head(classical.forest, {"depth": (12, 3, 6)}),
    "shallow-rf": Head(classical.forest, {"depth": (3,)}),
    # INT8 features turn a few splits in every tree. Only in a large forest do those cancel out.
    "large-shallow-rf": Head(classical.forest, {"depth": (3,), "trees": (1000,)}),
    "tree": Head(classical.tree, {"depth": (4, 2, 8)}),
    "logistic": Head(classical.logistic, {"cost": COSTS}),
}
