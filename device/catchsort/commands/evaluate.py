"""`catchsort evaluate`."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from catchsort.commands._options import json_option
from catchsort.core.errors import DataError, PhotoError
from catchsort.data.options import map_option

if TYPE_CHECKING:
    from catchsort.core.verdict import Verdict
    from catchsort.data.datasets import Sample
    from catchsort.model.judge import Judge


@click.command()
@click.argument("model", type=Path)
@click.argument("data", type=Path)
@click.option("--label", metavar="COLUMN", help="A table's column of labels, if its name does not tell.")
@click.option("--animal", metavar="COLUMN", help="A table's column that names each row's animal.")
@map_option
@json_option
def evaluate(
    model: Path, data: Path, label: str | None, animal: str | None, classes: dict[str, str], as_json: bool
) -> None:
    """Score an exported model on labelled data.

    A photo that cannot be read is named and left out, and the exit status is 1.
    """
    import numpy as np

    from catchsort.model.judge import Judge
    from catchsort.model.metrics import score_table
    from catchsort.model.runtime import Model
    from catchsort.model.scoring import lane_counts, lane_table, score_levels

    loaded = Model(model)
    judge = Judge([loaded])
    unreadable: list[str] = []
    item = "row" if loaded.spec.input.kind == "measurements" else "photo"
    if item == "row":
        from catchsort.commands._tables import judge_table

        samples, verdicts = judge_table(judge, data, label, animal, classes)
    elif label or animal:
        raise DataError(f"{model} takes photos, and --label and --animal are for a table of measurements")
    else:
        samples, verdicts, unreadable = _judge_dataset(judge, data, classes)
    result: dict[str, Any] = {"model": loaded.id, "demo": judge.demo, "unreadable": unreadable}
    tables = ["A demo model: these scores say nothing about real animals."] if judge.demo else []
    for task, spec in loaded.spec.tasks.items():
        labelled = [
            verdict for sample, verdict in zip(samples, verdicts, strict=True) if task in sample.labels
        ]
        if not labelled:
            continue
        probability = np.array([verdict[task].probability for verdict in verdicts])
        levels = score_levels(samples, task, probability, spec.shown_in, item)
        unknown = sum(verdict[task].label == "unknown" for verdict in labelled)
        result[task] = {**levels, "unknown": unknown}
        tables.append(
            f"{score_table(task, levels)}\n  {unknown} of {len(labelled)} would be published as unknown"
        )
    if "health" in result:
        truth = [sample.labels.get("health", -1) for sample in samples]
        result["lanes"] = lane_counts(truth, [verdict.lane for verdict in verdicts])
        tables.append(lane_table(result["lanes"]))
    click.echo(json.dumps(result) if as_json else "\n\n".join(tables))
    sys.exit(int(bool(unreadable)))


def _judge_dataset(
    judge: "Judge", data: Path, classes: dict[str, str]
) -> tuple[list["Sample"], list["Verdict"], list[str]]:
    from catchsort.data.datasets import read_datasets
    from catchsort.model.batch import judge_photos

    labelled = [
        sample for sample in read_datasets([data], classes) if sample.labels.keys() & judge.tasks.keys()
    ]
    samples, verdicts, unreadable = [], [], []
    photos = judge_photos(judge, labelled, "Judging")
    for sample, photo in zip(labelled, photos, strict=True):
        if isinstance(photo, PhotoError):
            click.echo(f"Error: {photo}", err=True)
            unreadable.append(str(sample.path))
        else:
            samples.append(sample)
            verdicts.append(photo.verdict)
    if not samples:
        raise DataError(f"{data}: no readable photo has a label for {' or '.join(judge.tasks)}")
    return samples, verdicts, unreadable
