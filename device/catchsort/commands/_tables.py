"""`classify` and `evaluate` for a model that takes measurements."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from catchsort.core.errors import DataError
from catchsort.core.verdict import Verdict
from catchsort.data.datasets import Sample
from catchsort.data.measurements import feature_rows, label_column, labelled_rows, open_table
from catchsort.data.tables import Table, is_table
from catchsort.model.judge import Judge


def table_results(
    judge: Judge, files: Sequence[Path]
) -> Iterator[tuple[dict[str, object], Verdict] | DataError]:
    """A verdict for every row, with its file and line, or what is wrong with a file."""
    for file in files:
        try:
            table = _open(judge, file)
            verdicts = judge.judge_rows(feature_rows(table, _features(judge)))
        except DataError as error:
            yield error
            continue
        for row, verdict in zip(table.rows, verdicts, strict=True):
            yield {"file": str(file), "line": row.line}, verdict


def judge_table(
    judge: Judge, file: Path, label: str | None, animal: str | None, classes: Mapping[str, str]
) -> tuple[list[Sample], list[Verdict]]:
    """The labelled rows and their verdicts."""
    (task,), table = judge.tasks, _open(judge, file, label, animal)
    label = label or label_column(table, task, classes)
    data = labelled_rows([table], _features(judge), label, animal, classes)
    if task not in data.samples[0].labels:
        raise DataError(f"{file}: column {label!r} does not hold the {task}, which is what this model tells")
    return data.samples, judge.judge_rows(data.rows)


def _features(judge: Judge) -> tuple[str, ...]:
    return judge.models[0].spec.input.features


def _open(judge: Judge, file: Path, *names: str | None) -> Table:
    if not is_table(file):
        raise DataError(f"{file}: this model takes a .csv or .xlsx table with {', '.join(_features(judge))}")
    return open_table(file, *_features(judge), *names)
