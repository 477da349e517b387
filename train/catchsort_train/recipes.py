"""The recipes, by the name that `--model` takes."""

from typing import Any

from catchsort.core.errors import SettingsError
from catchsort.model.spec import InputSpec
from catchsort_train.data.prepared import Recipe
from catchsort_train.network.recipe import NetworkRecipe
from catchsort_train.papers.features import FEATURE_RECIPES, PAPER_HEADS
from catchsort_train.papers.networks import NETWORKS

FAST = NetworkRecipe(
    "mobilenetv2_100.ra_in1k",
    InputSpec(width=224, height=128),
    optimizer="adamw",
    adamw_rate=4e-4,
    views=16_000,
    frozen_through="blocks.2",
    groups=5,
    cross_fitted=True,
    guarded=True,
)
RECIPES: dict[str, Recipe] = {"fast": FAST, **NETWORKS, **FEATURE_RECIPES}
TABLE_RECIPES = {f"table-{head}": head for head in PAPER_HEADS}
"""Each is a head alone."""
VARIANTS: dict[str, dict[str, object]] = {
    "scratch": {"from_scratch": True},
    "sgd": {"optimizer": "sgd"},
    "adamw": {"optimizer": "adamw"},
}
"""Options that a name can carry, as in `resnet50+scratch`, so that one comparison can hold both forms."""


def find_recipe(name: str) -> Recipe:
    try:
        return RECIPES[name]
    except KeyError:
        raise SettingsError(
            f"no recipe is called {name!r}; choose from {', '.join([*RECIPES, *TABLE_RECIPES])}"
        ) from None


def split_variant(name: str) -> tuple[str, dict[str, Any]]:
    """The recipe's own name, and the options that follow it."""
    recipe, *variants = name.lower().split("+")
    if unknown := [variant for variant in variants if variant not in VARIANTS]:
        raise SettingsError(f"{name}: +{unknown[0]} means nothing; choose from +{', +'.join(VARIANTS)}")
    return recipe, {option: value for variant in variants for option, value in VARIANTS[variant].items()}
