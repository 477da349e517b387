"""Tells a table's measurements from the numbers that only name a row. Ids often give the label away."""

import logging
import re
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from catchsort.core.errors import DataError
from catchsort.core.types import Floats
from catchsort.data.datasets import Sample
from catchsort.data.numbers import is_number
from catchsort.data.tables import Table, name_key

log = logging.getLogger(__name__)

MOST_FEATURES = 500
_ANIMAL_WORDS = {"id", "tag", "animal", "individual", "specimen"}
_ID_WORDS = _ANIMAL_WORDS | {"index", "idx", "row", "rownames", "number", "num", "no", "nr", "#", "serial"}
_ID_WORDS |= {
    "sample",
    "name",
    "code",
    "unnamed",
    "lot",
    "tank",
    "batch",
    "year",
    "season",
    "month",
    "date",
    "time",
    "timestamp",
}


def choose_features(tables: Sequence[Table], label: str, taken: Collection[str]) -> list[str]:
    """The numeric columns that all tables share, less ids and the columns `taken` for something else."""
    features, skipped = [], []
    for name in tables[0].names:
        if name_key(name) in map(name_key, (label, *taken)) or not all(table.has(name) for table in tables):
            continue
        filled = [text for table in tables for text in table.texts(name) if text]
        if 2 * sum(map(is_number, filled)) <= len(filled):
            continue
        if reason := _why_not(name, tables, label, filled):
            skipped.append(f"{name} ({reason})")
        else:
            features.append(name)
    if skipped:
        log.info("Not taken as features, unless named with --features: %s", ", ".join(skipped))
    if not features:
        raise DataError(f"{tables[0].path} has no column of measurements; name them with --features")
    return features


def repeated_ids(samples: Sequence[Sample]) -> list[str]:
    """Columns such as `crayfish.id` whose values each stand in a few rows: these may be one animal's."""
    names = []
    for name in sorted({name for sample in samples for name in sample.columns}):
        counts = Counter(sample.columns[name] for sample in samples if name in sample.columns)
        if _words(name) & _ANIMAL_WORDS and len(counts) >= 10 and 1 < max(counts.values()) <= 20:
            names.append(name)
    return names


def _words(name: str) -> set[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return set(re.findall(r"[^\W\d_]+|#", spaced.lower()))


def _why_not(name: str, tables: Sequence[Table], label: str, filled: list[str]) -> str | None:
    words = _words(name)
    if words & {"resid", "residual", "residuals"}:
        return "the residual of a fit that may have seen the label"
    if is_number(name) and not all(map(is_number, tables[0].names)):
        return "it has no name"
    named_as_id = bool(words & _ID_WORDS) and "of" not in words
    if named_as_id and not all(map(is_number, filled)):
        return "an id"
    columns = [table.numbers(name) for table in tables]
    values = np.concatenate(columns)
    known = ~np.isnan(values)
    whole = bool((values[known] % 1 == 0).all())
    if (named_as_id and (whole or "id" in words)) or (whole and all(map(_counts_rows, columns))):
        return "an id or a row number"
    labels = np.array([name_key(text)[:1] for table in tables for text in table.texts(label)])
    pairs = {(value, own) for value, own in zip(values[known], labels[known], strict=True) if own}
    if len(pairs) == len(set(values[known])) == len({own for _, own in pairs}) == 2:
        return "the label again"
    return None


def _counts_rows(values: Floats) -> bool:
    """Whether whole numbers mostly rise by one, always rise, or fill their range with no repeat."""
    values = values[~np.isnan(values)]
    if len(values) < 6:
        return False
    steps = np.diff(values)
    distinct = len(set(values)) == len(values)
    return bool(
        (steps == 1).mean() > 0.7 or (steps > 0).all() or (distinct and np.ptp(values) < 2 * len(values))
    )
