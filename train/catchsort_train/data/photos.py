"""A set of photos, read and audited once for any number of recipes."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from catchsort.core.errors import DataError, PhotoError
from catchsort.core.system.threads import map_in_threads
from catchsort.core.types import LABELS, Floats, Task, View
from catchsort.data.samples import Sample
from catchsort.model.scores.scoring import class_columns
from catchsort.model.spec import InputSpec
from catchsort.model.views.inputs import photo_view
from catchsort_export.cases import Cases
from catchsort_export.progress import report
from catchsort_train.audit.findings import Findings, audit_samples
from catchsort_train.data.lookalikes import with_lookalikes
from catchsort_train.data.prepared import Prepared
from catchsort_train.data.splits import sample_groups
from catchsort_train.data.tasks import find_aids, learnable_tasks, sex_views, visible_labels

log = logging.getLogger(__name__)

MOST_PHOTOS = 100_000


class PhotoSet:
    def __init__(
        self, samples: Sequence[Sample], further: Sequence[Task] = (), named_sex_views: Sequence[str] = ()
    ) -> None:
        self._samples = [sample for sample in samples if any(map(sample.class_of, (*LABELS, *further)))]
        if len(self._samples) < len(samples):
            log.info("%d photos have no label and are left out", len(samples) - len(self._samples))
        if len(self._samples) > MOST_PHOTOS:
            raise DataError(
                f"{len(self._samples):,} photos is more than the {MOST_PHOTOS:,} that a run can hold"
            )
        self._further, self._sex_views = further, sex_views(self._samples, named_sex_views)
        self._read: tuple[InputSpec, list[View]] | None = None
        self._findings: Findings | None = None
        self._alike: Floats | None = None
        self.unreadable: list[str] = []

    def prepare(self, recipe: str, spec: InputSpec) -> Prepared:
        if self._read is None or self._read[0] != spec:
            self._read = spec, self._views(spec)
        if not self._samples:
            raise DataError("no readable photo has a health or sex label")
        if self._findings is None:
            report("Looking for copies among the photos", 0.5)
            self._findings = audit_samples(self._samples, self._further)
            for line in self._findings.summary():
                log.info("%s", line)
        notes = [*self._findings.summary(), *(f"left out: {error}" for error in self.unreadable)]
        data = prepare_views(
            recipe,
            spec,
            self._samples,
            self._read[1],
            self._further,
            self._findings.groups,
            self._sex_views,
            notes,
        )
        if self._alike is None:  # once, so that recipes are compared on the same folds
            self._alike = with_lookalikes(data.groups, data.cases.labels["health"], self._read[1])
        return replace(data, alike=self._alike)

    def _views(self, spec: InputSpec) -> list[View]:
        """A photo that cannot be read is named, and leaves the set."""

        def read(sample: Sample) -> View | PhotoError:
            try:
                return photo_view(sample.path, spec, sample.region)
            except PhotoError as error:
                return error

        report("Reading the photos")
        loaded = list(map_in_threads(read, self._samples, "Reading photos"))
        for error in (item for item in loaded if isinstance(item, PhotoError)):
            log.warning("Left out: %s", error)
            self.unreadable.append(str(error))
        self._samples = [
            sample for sample, item in zip(self._samples, loaded, strict=True) if isinstance(item, View)
        ]
        return [item for item in loaded if isinstance(item, View)]


def prepare_views(
    recipe: str,
    spec: InputSpec,
    samples: list[Sample],
    views: list[View],
    further: Sequence[Task] = (),
    copies: Sequence[Sequence[Path]] = (),
    shows_sex: tuple[str, ...] = (),
    notes: Sequence[str] = (),
) -> Prepared:
    groups = sample_groups(samples, copies)
    tasks = learnable_tasks(samples, further, groups, shows_sex)
    aids = find_aids(samples, tasks, groups)
    labels = {
        task: visible_labels(samples, task, own, shows_sex) for task, own in (LABELS | tasks | aids).items()
    }
    return Prepared(
        recipe=recipe,
        input=spec,
        samples=samples,
        # Copies of one photo are one animal when thresholds are set, or they would overstate the evidence.
        cases=Cases(views, labels, list(map(str, groups)), class_columns(samples)),
        tasks=tasks,
        groups=groups,
        aids=aids,
        sex_views=shows_sex,
        notes=notes,
    )
