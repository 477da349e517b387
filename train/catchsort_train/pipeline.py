"""One training run, from a data set to a run folder and its scores."""

import hashlib
import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from catchsort.core.errors import SettingsError
from catchsort.core.threads import usable_cores
from catchsort.core.types import LABELS, Floats, Task
from catchsort.data.datasets import Sample
from catchsort.data.tables import write_table
from catchsort.model.metrics import Scores
from catchsort.model.runtime import Model
from catchsort.model.scoring import score_levels
from catchsort.model.spec import InputSpec, ModelSpec, TaskSpec
from catchsort_export.cases import Cases
from catchsort_export.run_folder import RunFolder
from catchsort_export.stamp import stamp
from catchsort_train.fitting import FitOptions
from catchsort_train.runs import is_leader, save_arrays, write_run
from catchsort_train.splits import Split, is_random, split_groups

if TYPE_CHECKING:
    import onnx

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Prepared(ABC):
    """A data set of photos or of rows, read for one recipe."""

    item: ClassVar[str]
    recipe: str
    input: InputSpec
    samples: list[Sample]
    cases: Cases
    tasks: tuple[Task, ...]
    groups: Floats
    sex_views: tuple[str, ...] = ()
    notes: Sequence[str] = ()

    @abstractmethod
    def fit(self, chosen: Floats, options: FitOptions, work: Path) -> "onnx.ModelProto": ...

    @abstractmethod
    def write_dataset(self, chosen: Floats, path: Path) -> None: ...

    @abstractmethod
    def digest(self) -> str:
        """Changes with the recipe's settings or with any item."""

    def split(self, seed: int, fold: int = 0, held_back: Floats | None = None) -> Split:
        return split_groups(
            self.groups,
            {task: self.cases.labels[task] for task in self.tasks},
            seed=seed,
            fold=fold,
            held_back=held_back,
            may_set_thresholds=np.array([is_random(sample) for sample in self.samples]),
        )

    def spec(self, *, demo: bool = False) -> ModelSpec:
        tasks = {
            task: TaskSpec(labels=LABELS[task], low=0, shown_in=self.sex_views if task == "sex" else ())
            for task in self.tasks
        }
        return ModelSpec(recipe=self.recipe, input=self.input, tasks=tasks, demo=demo)


@dataclass(frozen=True)
class Outcome:
    """How the float model did on the animals that were held back."""

    item: str
    samples: list[Sample]
    groups: Floats
    probability: dict[Task, Floats]
    sex_views: tuple[str, ...]

    @cached_property
    def scores(self) -> dict[Task, dict[str, Scores]]:
        return {
            task: score_levels(self.samples, task, own, self.sex_views if task == "sex" else (), self.item)
            for task, own in self.probability.items()
        }

    def write_predictions(self, path: Path) -> None:
        tasks, place = list(self.probability), ["line"] if self.item == "row" else []
        rows = (
            [
                sample.path,
                *(sample.columns[name] for name in place),
                sample.animal,
                *(LABELS[task][sample.labels[task]] if task in sample.labels else "" for task in tasks),
                *(round(float(self.probability[task][index]), 5) for task in tasks),
            ]
            for index, sample in enumerate(self.samples)
        )
        write_table(path, ["file", *place, "animal", *tasks, *(f"{task}_p" for task in tasks)], rows)


def pool(outcomes: Sequence[Outcome]) -> Outcome:
    """Several folds as one."""
    return replace(
        outcomes[0],
        samples=[sample for outcome in outcomes for sample in outcome.samples],
        groups=np.concatenate([outcome.groups for outcome in outcomes]),
        probability={
            task: np.concatenate([outcome.probability[task] for outcome in outcomes])
            for task in outcomes[0].probability
        },
    )


def train_run(
    data: Prepared,
    split: Split,
    options: FitOptions,
    run: RunFolder,
    *,
    work: Path | None = None,
    demo: bool = False,
    overwrite: bool = False,
) -> Outcome | None:
    """Fit, write the run and score it. None in the processes that only help under `torchrun`.

    `work` keeps what lets a repeated command resume; by default the run's folder does.
    """
    work = work or run.path
    key, marker = _key(data, split, options, demo), run.path / "fingerprint"
    if run.float_model.exists() and marker.exists():
        if marker.read_text() == key:
            log.info("%s is finished already", run.path)
            return _scored(data, split, work / f"scores-{key}.npz", lambda: Model(run.float_model))
        if not overwrite:
            raise SettingsError(
                f"{run.path} holds a finished run from other data or options: "
                "choose another --out, or add --overwrite"
            )
    run.path.mkdir(parents=True, exist_ok=True)
    graph = _fit(data, split, options, work)
    if not is_leader():
        return None
    marker.unlink(missing_ok=True)
    data.write_dataset(split.held_back, run.held_back)
    # Copies of one photo are one animal when thresholds are set, or they would overstate the evidence.
    cases = replace(data.cases, animals=[str(group) for group in data.groups])
    model = write_run(run, graph, data.spec(demo=demo), cases, split)
    outcome = _scored(data, split, work / f"scores-{key}.npz", lambda: model)
    outcome.write_predictions(run.predictions)
    marker.write_text(key)
    return outcome


def score_split(data: Prepared, split: Split, options: FitOptions, work: Path) -> Outcome:
    """Fit and score, keeping only the predictions."""

    def fitted() -> Model:
        graph = stamp(_fit(data, split, options, work), data.spec())
        return Model(Path(data.recipe), threads=usable_cores(), graph=graph)

    return _scored(data, split, work / f"scores-{_key(data, split, options)}.npz", fitted)


def _fit(data: Prepared, split: Split, options: FitOptions, work: Path) -> "onnx.ModelProto":
    sizes = (f"{len(part)} {data.item}s of {len(set(data.groups[part]))}" for part in vars(split).values())
    log.info("Fitting on %s animals; %s set thresholds; %s are held back", *sizes)
    work.mkdir(parents=True, exist_ok=True)
    return data.fit(split.fit, options, work)


def _scored(data: Prepared, split: Split, cache: Path, model: Callable[[], Model]) -> Outcome:
    if cache.exists():
        with np.load(cache) as stored:
            probability = {task: stored[task] for task in data.tasks}
    else:
        probability = model().predict(data.cases.subset(split.held_back).rows(data.input)).probability
        if is_leader():
            save_arrays(cache, **{str(task): own for task, own in probability.items()})
    samples = [data.samples[index] for index in split.held_back]
    return Outcome(data.item, samples, data.groups[split.held_back], probability, data.sex_views)


def _key(data: Prepared, split: Split, options: FitOptions, demo: bool = False) -> str:
    parts = [part.tolist() for part in vars(split).values()]
    facts = data.digest(), data.spec(demo=demo), data.cases.animals, parts, options
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:12]
