"""What `train` and `compare` share: one data set, on which each recipe is trained, scored and timed alike."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from catchsort.core.errors import SettingsError
from catchsort.data.datasets import read_datasets
from catchsort_export.run_folder import RunFolder
from catchsort_train.cost import Cost, trial_export
from catchsort_train.divisions import Division, as_published, by_animal, by_column
from catchsort_train.fitting import FitOptions
from catchsort_train.photo_data import PhotoSet
from catchsort_train.pipeline import Outcome, Prepared, pool, score_split, train_run
from catchsort_train.recipes import RECIPES, TABLE_RECIPES, find_recipe
from catchsort_train.recipes.published import published_options, published_recipe
from catchsort_train.runs import is_leader
from catchsort_train.table_data import TableData, prepare_table

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Trial:
    """All that was measured of one recipe."""

    recipe: str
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

    def check(self, recipe: str) -> None:
        """Refuses a recipe that does not suit the data, before any is trained."""
        if recipe in TABLE_RECIPES:
            if self.label is None:
                raise SettingsError(f"{recipe} learns from a table of measurements: name its --label column")
            return
        find_recipe(recipe)
        if self.label is not None:
            raise SettingsError(
                f"{recipe} learns from photos; for a table, choose from {', '.join(TABLE_RECIPES)}"
            )
        if recipe == "fast" and self.protocol == "paper":
            raise SettingsError("fast comes from no paper: choose another --model for --protocol paper")

    def recipes(self, patterns: Sequence[str]) -> list[str]:
        """The recipes that these names or patterns stand for."""
        names = []
        for pattern in map(str.lower, patterns):
            known = TABLE_RECIPES if self.label else RECIPES
            names += [name for name in known if fnmatchcase(name, pattern)] or [pattern]
        for name in names:
            self.check(name)
        return list(dict.fromkeys(names))

    def prepare(self, recipe: str) -> Prepared:
        if self.label is not None:
            return replace(self._table, recipe=recipe)
        method = find_recipe(recipe)
        return self._photos.prepare(recipe, published_recipe(method) if self.protocol == "paper" else method)

    def try_recipe(
        self,
        recipe: str,
        options: FitOptions,
        run: Path,
        work: Path,
        *,
        fold: int = 0,
        folds: int | None = None,
    ) -> Trial | None:
        """Writes the run of one `fold`, and scores that fold alone or the first `folds`.

        None in the processes that only help under `torchrun`.
        """
        data = self.prepare(recipe)
        options = published_options(recipe, options) if self.protocol == "paper" else options
        division = self._divide(data, options.seed)
        if fold >= len(division.splits):
            raise SettingsError(
                f"--fold {fold} is too high: this data has folds 0 to {len(division.splits) - 1}"
            )
        scored = range(max(fold + 1, min(folds, len(division.splits)))) if folds else range(fold, fold + 1)
        outcomes: list[Outcome | None] = []
        for done, own in enumerate(sorted(scored, key=lambda own: own != fold), 1):
            if folds:
                log.info("%s: fold %d of %d", recipe, done, len(scored))
            if own == fold:
                outcomes.append(
                    train_run(
                        data,
                        division.splits[own],
                        options,
                        RunFolder(run),
                        work=work,
                        overwrite=self.overwrite,
                    )
                )
            else:
                outcomes.append(score_split(data, division.splits[own], options, work))
        published = None
        if self.protocol == "paper":
            log.info("%s: split by %s, as in the paper", recipe, data.item)
            published = [
                score_split(data, split, options, work) for split in as_published(data, options.seed)
            ]
        if not is_leader():
            return None
        outcome = pool([own for own in outcomes if own])
        outcome.write_predictions(RunFolder(run).predictions)
        cost = trial_export(RunFolder(run))
        return Trial(
            recipe,
            division.describe(scored),
            data.notes,
            outcome,
            cost,
            pool(published) if published else None,
        )

    def _divide(self, data: Prepared, seed: int) -> Division:
        return by_column(data, self.leave_out, seed) if self.leave_out else by_animal(data, seed)

    @cached_property
    def _photos(self) -> PhotoSet:
        return PhotoSet(read_datasets(self.data, self.classes), self.sex_view)

    @cached_property
    def _table(self) -> TableData:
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
