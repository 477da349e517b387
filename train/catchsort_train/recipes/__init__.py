"""The recipes, by the name that `--model` takes."""

from catchsort.core.errors import SettingsError
from catchsort_train.recipes.base import Recipe
from catchsort_train.recipes.features import FEATURE_RECIPES, PAPER_HEADS
from catchsort_train.recipes.networks import NETWORKS

RECIPES: dict[str, Recipe] = {**NETWORKS, **FEATURE_RECIPES}
TABLE_RECIPES = {f"table-{head}": head for head in PAPER_HEADS}
"""Each is a head alone."""


def find_recipe(name: str) -> Recipe:
    try:
        return RECIPES[name.lower()]
    except KeyError:
        raise SettingsError(
            f"no recipe is called {name!r}; choose from {', '.join([*RECIPES, *TABLE_RECIPES])}"
        ) from None
