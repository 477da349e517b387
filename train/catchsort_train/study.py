"""What `train` and `compare` share: one data set, on which each recipe is trained, scored and timed alike."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

import numpy as np

from catchsort.core.errors import SettingsError
from catchsort.core.types import LABELS, Task
from catchsort.data.datasets import read_datasets
from catchsort_export.progress import part, report, reporting_to
from catchsort_export.run_folder import RunFolder
from catchsort_train.cache import is_leader
from catchsort_train.data.divisions import as_published, by_animal, by_column
from catchsort_train.data.photos import PhotoSet
from catchsort_train.data.prepared import Prepared, Recipe
from catchsort_train.data.tasks import task_name
from catchsort_train.network.recipe import NetworkRecipe
from catchsort_train.options import FitOptions
from catchsort_train.papers.published import published_options, published_recipe
from catchsort_train.papers.tables import TableRecipe, prepare_table
from catchsort_train.recipes import RECIPES, TABLE_RECIPES, find_recipe, split_variant
from catchsort_train.runs.cost import Cost, trial_export
from catchsort_train.runs.fitting import Fitting
from catchsort_train.runs.outcome import Outcome, pool

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Trial:
    """All that was measured of one recipe."""

    recipe: str
    options: FitOptions
    split: str
    notes: Sequence[str]
    outcome: Outcome
    cost: Cost
    as_published: Outcome | None = None
    """Under the paper's own split, which lets one animal land on both sides."""


@dataclass(frozen=True)
class Study:
    data: Sequence[Path]
    classes: Mapping[str, str] = field(default_factory=dict)
    tasks: Sequence[str] = ()
    """The columns or levels of folders that give further tasks."""
    label: str | None = None
    """The label's column, if the data are tables of measurements."""
    features: Sequence[str] = ()
    animal: str | None = None
    sex_view: Sequence[str] = ()
    leave_out: str | None = None
    protocol: str = "animal"
    overwrite: bool = False

    def __post_init__(self) -> None:
        if self.label is None and (self.features or self.animal):
            raise SettingsError(
                "--features and --animal are for a table of measurements: name its --label too"
            )

    @property
    def unreadable(self) -> list[str]:
        return [] if self.label else self._photos.unreadable

    def check(self, name: str) -> None:
        """Refuses a recipe that does not suit the data, before any is trained."""
        recipe, variant = split_variant(name)
        if recipe in TABLE_RECIPES and self.label is None:
            raise SettingsError(f"{recipe} learns from a table of measurements: name its --label column")
        network = recipe not in TABLE_RECIPES and isinstance(find_recipe(recipe), NetworkRecipe)
        if recipe not in TABLE_RECIPES and self.label is not None:
            raise SettingsError(
                f"{recipe} learns from photos; for a table, choose from {', '.join(TABLE_RECIPES)}"
            )
        if recipe == "fast" and self.protocol == "paper":
            raise SettingsError("fast comes from no paper: choose another --model for --protocol paper")
        if self._further and not network:
            raise SettingsError(
                f"{recipe} learns only health and sex; --task takes photos and a network, such as fast"
            )
        if variant and not (network or recipe == "resnet50-rf"):
            raise SettingsError(f"{name}: {recipe} fine-tunes no network, so it has no such form")

    def recipes(self, patterns: Sequence[str]) -> list[str]:
        """The recipes that these names or patterns stand for."""
        names = []
        for given in map(str.lower, patterns):
            (pattern, plus, variant), known = given.partition("+"), TABLE_RECIPES if self.label else RECIPES
            names += [name + plus + variant for name in known if fnmatchcase(name, pattern)] or [given]
        for name in names:
            self.check(name)
        return list(dict.fromkeys(names))

    def prepare(self, name: str) -> tuple[Prepared, Recipe]:
        own, paper = split_variant(name)[0], self.protocol == "paper"
        if self.label is not None:
            data = replace(self._table, recipe=own, cross_fitted=not paper)
            return data, TableRecipe(TABLE_RECIPES[own], data.input)
        recipe = published_recipe(find_recipe(own)) if paper else find_recipe(own)
        cross_fitted = isinstance(recipe, NetworkRecipe) and recipe.cross_fitted
        return replace(self._photos.prepare(own, recipe.input), cross_fitted=cross_fitted), recipe

    def try_recipe(
        self,
        name: str,
        options: FitOptions,
        run: Path,
        work: Path,
        *,
        fold: int | None = None,
        folds: int | None = None,
    ) -> Trial | None:
        """Writes a run that holds back `fold`, and scores that fold alone or the first `folds`.

        Without a fold, a recipe that is cross-fitted holds nothing back and is scored on every fold.
        None in the processes that only help under `torchrun`.
        """
        with part(0, 0.05):
            data, recipe = self.prepare(name)
        options = replace(options, **split_variant(name)[1])
        options = published_options(data.recipe, options) if self.protocol == "paper" else options
        seed = options.seed
        division = by_column(data, self.leave_out, seed) if self.leave_out else by_animal(data, seed)
        count, on_all = len(division.splits), data.cross_fitted and fold is None and not self.leave_out
        fold = fold or 0
        if fold >= count:
            raise SettingsError(f"--fold {fold} is too high: this data has folds 0 to {count - 1}")
        folds = folds or (count if on_all else None)
        scored = range(max(fold + 1, min(folds, count))) if folds else range(fold, fold + 1)
        fitting = Fitting(data, recipe, options, work)
        with part(0.05, 0.95):
            split = data.split(np.empty(0, int), seed) if on_all else division.splits[fold]
            fitting.write_run(split, RunFolder(run), overwrite=self.overwrite)
        report("Scoring", 0.95)
        with reporting_to(None):
            outcome = pool(
                [fitting.score(division.splits[own]) for own in sorted(scored, key=lambda own: own != fold)]
            )
            published = None
            if self.protocol == "paper":
                log.info("%s: split by %s, as in the paper", name, data.item)
                published = pool([fitting.score(split) for split in as_published(data, seed)])
        if not is_leader():
            return None
        outcome.write_predictions(RunFolder(run).predictions)
        outcome.write_suspects(RunFolder(run).suspects)
        split_text = division.describe(scored) + (" The model itself then learnt from all." if on_all else "")
        return Trial(name, options, split_text, data.notes, outcome, trial_export(RunFolder(run)), published)

    @cached_property
    def _further(self) -> list[Task]:
        return [task for task in dict.fromkeys(map(task_name, self.tasks)) if task not in LABELS]

    @cached_property
    def _photos(self) -> PhotoSet:
        samples = read_datasets(self.data, self.classes, tasks=dict.fromkeys(self._further, ()))
        return PhotoSet(samples, self._further, self.sex_view)

    @cached_property
    def _table(self) -> Prepared:
        assert self.label is not None
        return prepare_table(
            self.data,
            "",
            label=self.label,
            features=self.features,
            animal=self.animal,
            left_out=self.leave_out and self.leave_out.partition("=")[0],
            classes=self.classes,
        )
