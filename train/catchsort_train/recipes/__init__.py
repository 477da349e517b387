"""The photo recipes, by the name that `--model` takes."""

from catchsort.errors import SettingsError
from catchsort_train.recipes.base import Recipe
from catchsort_train.recipes.networks import NETWORKS

RECIPES: dict[str, Recipe] = {**NETWORKS}


def find_recipe(name: str) -> Recipe:
    try:
        return RECIPES[name.lower()]
    except KeyError:
        raise SettingsError(f"no recipe is called {name!r}; choose from {', '.join(RECIPES)}") from None
