"""Fits a recipe, scores it, and writes the run's folder: all that `export` needs."""

import logging
from collections.abc import Callable
from pathlib import Path

import numpy as np

from catchsort.core.disk.files import replacing
from catchsort.core.errors import SettingsError
from catchsort.core.system.threads import usable_cores
from catchsort.core.types import Floats
from catchsort.model.prediction import Prediction
from catchsort.model.runtime import Model
from catchsort.model.scores.scoring import NO_LABEL
from catchsort_export.cases import Cases
from catchsort_export.progress import part
from catchsort_export.run_folder import Part, RunFolder
from catchsort_export.stamp import stamp
from catchsort_export.unseen import Unseen
from catchsort_train.cache import cached, fingerprint, is_leader
from catchsort_train.data.prepared import LOOKS, Prepared, Recipe
from catchsort_train.data.splits import Split
from catchsort_train.options import FitOptions
from catchsort_train.runs.outcome import Outcome

log = logging.getLogger(__name__)

MOST_KEPT: dict[Part, int] = {"calibration": 256, "thresholds": 2000, "held-back": 2000}


class Fitting:
    """One recipe on one data set. What it has worked out is kept in `work`, and is not worked out again."""

    def __init__(self, data: Prepared, recipe: Recipe, options: FitOptions, work: Path) -> None:
        self._data, self._seed, self._work = data, options.seed, work
        self._learner = recipe.learner(data, options, work)
        self._key = fingerprint(data.digest, data.spec, recipe, options)

    def score(self, split: Split) -> Outcome:
        """On the held-back items, of a model fitted without them."""
        data = self._data
        if data.cross_fitted:
            outputs = {name: looks[0] for name, looks in self._looks(split.fit, split.held_back).items()}
        else:
            outputs = self._held_back(split, lambda: self._learner.model(self._announce(split)))
        return Outcome.of(data, split.held_back, Prediction.of(outputs, data.spec).probability)

    def write_run(self, split: Split, run: RunFolder, *, overwrite: bool = False) -> None:
        data, key, marker = self._data, self._name(split), run.path / "fingerprint"
        if run.float_model.exists() and marker.exists():
            if marker.read_text() == key:
                log.info("%s is finished already", run.path)
                return
            if not overwrite:
                raise SettingsError(
                    f"{run.path} holds a finished run from other data or options: "
                    "choose another --out, or add --overwrite"
                )
        run.path.mkdir(parents=True, exist_ok=True)
        final_from = 0.8 if data.cross_fitted else 0
        with part(0, final_from):
            unseen = self._out_of_fold(split.fit) if data.cross_fitted else None
        with part(final_from, 1):
            graph = stamp(self._learner.graph(self._announce(split)), data.spec)
        if not data.cross_fitted:
            self._held_back(split, lambda: Model(run.float_model, threads=usable_cores(), graph=graph))
        if not is_leader():
            return
        for stale in (marker, run.float_model, run.held_back, run.out_of_fold):
            stale.unlink(missing_ok=True)
        for name, chosen in zip(MOST_KEPT, (split.fit, split.thresholds, split.held_back), strict=True):
            cases = data.cases if name == "calibration" else data.scorable
            run.save_cases(name, cases.subset(_some(chosen, cases, MOST_KEPT[name])))
        if unseen:
            unseen.save(run.out_of_fold)
        if len(split.held_back):
            data.write(split.held_back, run.held_back)
        with replacing(run.float_model) as file:
            file.write(graph)
        marker.write_text(key)

    def _out_of_fold(self, chosen: Floats) -> Unseen:
        """Each of these items as judged by a model fitted on their other folds."""
        data, parts = self._data, []
        folds = data.folds(self._seed)[chosen]
        numbers = np.unique(folds[folds >= 0])
        for done, fold in enumerate(numbers):
            log.info(
                "Trying the recipe on animals that it has not seen: part %d of %d", done + 1, len(numbers)
            )
            others, unseen = chosen[folds != fold], chosen[folds == fold]
            data.require_classes(others)
            with part(done / len(numbers), (done + 1) / len(numbers)):
                looks = self._looks(others, unseen)
            cases = data.scorable.subset(unseen)
            for look in range(LOOKS):
                outputs = {name: values[look] for name, values in looks.items()}
                parts.append(Unseen.of(cases, outputs, plain=look == 0, fair=data.random[unseen]))
        return Unseen.join(parts)

    def _looks(self, chosen: Floats, wanted: Floats) -> dict[str, Floats]:
        """Every item that was not chosen is judged, so that one fit serves any question about them."""
        others = np.setdiff1d(np.arange(len(self._data.samples)), chosen)
        path = self._work / f"looks-{fingerprint(self._key, chosen)}.npz"
        looks = cached(path, lambda: self._learner.looks(chosen, others))
        return {name: values[:, np.searchsorted(others, wanted)] for name, values in looks.items()}

    def _held_back(self, split: Split, model: Callable[[], Model]) -> dict[str, Floats]:
        return cached(
            self._work / f"scores-{self._name(split)}.npz",
            lambda: model().outputs(self._data.cases.subset(split.held_back).rows(self._data.input)),
        )

    def _announce(self, split: Split) -> Floats:
        data = self._data
        uses = zip(
            ("Learning from {}", "{} set thresholds", "{} are held back"), vars(split).values(), strict=True
        )
        sizes = (
            use.format(f"{len(own)} {data.item}s of {len(set(data.groups[own]))} animals")
            for use, own in uses
            if len(own)
        )
        log.info("%s", "; ".join(sizes))
        return split.fit

    def _name(self, split: Split) -> str:
        return fingerprint(self._key, *vars(split).values())


def _some(indices: Floats, cases: Cases, most: int) -> Floats:
    """At most `most` at random, and a few more if a task would otherwise have none."""
    order = np.random.default_rng(0).permutation(indices)
    labelled = [order[labels[order] != NO_LABEL][: most // 8] for labels in cases.labels.values()]
    return np.unique(np.concatenate([order[:most], *labelled]))
