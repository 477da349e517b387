"""Each paper's own set-up, for `--protocol paper`."""

from dataclasses import replace

from catchsort.core.errors import SettingsError
from catchsort_train.data.prepared import Recipe
from catchsort_train.network.recipe import NetworkRecipe
from catchsort_train.options import FitOptions
from catchsort_train.papers.extractors import Autoencoder, Pooled, Texture
from catchsort_train.papers.features import FeatureRecipe


def published_recipe(recipe: Recipe) -> Recipe:
    """The recipe on whole photos, background and all, with no layer frozen or changed."""
    whole = recipe.input.model_copy(update={"framing": "whole"})
    match recipe:
        case NetworkRecipe():
            return _network(recipe)
        case FeatureRecipe(extractor=Pooled(network=network) as pooled):
            return FeatureRecipe(replace(pooled, network=_network(network), input=whole), "shallow-rf")
        case FeatureRecipe(extractor=Autoencoder() | Texture() as extractor):
            return replace(recipe, extractor=replace(extractor, input=whole))
    raise SettingsError("this recipe comes from no paper, so it has no --protocol paper")


def published_options(name: str, options: FitOptions) -> FitOptions:
    """The paper's choices, wherever the user made none. No paper weighs its classes."""
    options = replace(
        options, balance=False, thorough=True, augment=options.augment and name.startswith("texture-")
    )
    if name.startswith("table-"):
        return replace(options, impute=options.impute or "mode")
    if name.startswith(("ae-", "stacked-ae-", "texture-")):
        return options
    return replace(
        options,
        epochs=options.epochs or 60,
        batch_size=options.batch_size or 4,
        stop_at_loss=0.01 if options.stop_at_loss is None else options.stop_at_loss,
    )


def _network(recipe: NetworkRecipe) -> NetworkRecipe:
    # The rates were set for batches of 16.
    return replace(
        recipe,
        input=recipe.input.model_copy(update={"framing": "whole"}),
        frozen_through=None,
        silu=False,
        sgd_rate=recipe.sgd_rate / 4,
        adamw_rate=recipe.adamw_rate / 2,
    )
