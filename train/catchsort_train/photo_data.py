"""A set of photos, read and audited once for any number of recipes."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from catchsort.core.types import Floats
from catchsort.data.datasets import Sample, write_dataset
from catchsort.model.spec import InputSpec
from catchsort_train.audit.findings import Findings, audit_samples
from catchsort_train.examples import Example, as_cases, load_examples, sex_views, tasks_of
from catchsort_train.fitting import FitOptions, fingerprint
from catchsort_train.pipeline import Prepared
from catchsort_train.recipes import find_recipe
from catchsort_train.recipes.base import Recipe
from catchsort_train.splits import sample_groups

if TYPE_CHECKING:
    import onnx

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class PhotoData(Prepared):
    item = "photo"
    method: Recipe
    examples: list[Example]

    def fit(self, chosen: Floats, options: FitOptions, work: Path) -> "onnx.ModelProto":
        return self.method.fit([self.examples[index] for index in chosen], self.tasks, options, work)

    def write_dataset(self, chosen: Floats, path: Path) -> None:
        write_dataset([self.samples[index] for index in chosen], path)

    def digest(self) -> str:
        return fingerprint(self.method, self.examples, self.tasks, FitOptions())


class PhotoSet:
    def __init__(self, samples: Sequence[Sample], named_sex_views: Sequence[str] = ()) -> None:
        self._samples = [sample for sample in samples if sample.labels]
        if len(self._samples) < len(samples):
            log.info("%d photos have no label and are left out", len(samples) - len(self._samples))
        self._sex_views = sex_views(self._samples, named_sex_views)
        self._loaded: tuple[InputSpec, list[Example]] | None = None
        self._findings: Findings | None = None
        self.unreadable: list[str] = []

    def prepare(self, recipe: str, method: Recipe | None = None) -> PhotoData:
        """`method` stands in for the recipe of that name."""
        method = method or find_recipe(recipe)
        if self._loaded is None or self._loaded[0] != method.input:
            examples, unreadable = load_examples(self._samples, method.input, self._sex_views)
            self._loaded, self._samples = (method.input, examples), [example.sample for example in examples]
            self.unreadable += unreadable
        examples = self._loaded[1]
        tasks = tasks_of(examples)
        if self._findings is None:
            self._findings = audit_samples(self._samples)
            for line in self._findings.summary():
                log.info("%s", line)
        return PhotoData(
            recipe=recipe,
            input=method.input,
            samples=self._samples,
            cases=as_cases(examples),
            tasks=tasks,
            groups=sample_groups(self._samples, self._findings.groups),
            sex_views=self._sex_views,
            notes=[*self._findings.summary(), *(f"left out: {error}" for error in self.unreadable)],
            method=method,
            examples=examples,
        )
