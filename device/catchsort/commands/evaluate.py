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
    from catchsort.data.samples import Sample
    from catchsort.model.classifier import Classifier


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
    from catchsort.core.system.process import tune_for_pictures
    from catchsort.model.classifier import Classifier
    from catchsort.model.scores.metrics import score_table
    from catchsort.model.scores.scoring import called_right, label_numbers, probabilities, score_levels

    tune_for_pictures()
    classifier = Classifier(model)
    spec = classifier.model.spec
    unreadable: list[str] = []
    item = "row" if spec.input.kind == "measurements" else "photo"
    if item == "row":
        from catchsort.commands._tables import judge_table

        samples, verdicts = judge_table(classifier.judge, data, label, animal, classes)
    elif label or animal:
        raise DataError(f"{model} takes photos, and --label and --animal are for a table of measurements")
    else:
        samples, verdicts, unreadable = _judge_dataset(classifier, data, classes)
    result: dict[str, Any] = {"model": classifier.model.id, "demo": spec.demo, "unreadable": unreadable}
    blocks = ["A demo model: these scores say nothing about real animals."] if spec.demo else []
    for task, own in spec.tasks.items():
        calls = called_right(verdicts, task, label_numbers(samples, task, own.labels), own.labels)
        if labelled := sum(calls.values()):
            levels = score_levels(samples, task, own, probabilities(verdicts, task), item)
            result[task] = {**levels, **calls}
            unknown = f"  {calls['unknown']} of {labelled} would be published as unknown"
            blocks.append(f"{score_table(task, levels)}\n{unknown}")
        if strange := sorted({name for one in samples if (name := one.class_of(task))} - set(own.labels)):
            blocks.append(f"Not scored, since the model has no such {task}: {', '.join(strange)}")
    if "health" in result:
        lanes, text = _lanes(samples, verdicts, spec.tasks["health"].miss_rate)
        result |= lanes
        blocks.append(text)
    click.echo(json.dumps(result) if as_json else "\n\n".join(blocks))
    sys.exit(int(bool(unreadable)))


def _lanes(
    samples: list["Sample"], verdicts: list["Verdict"], miss_rate: float | None
) -> tuple[dict[str, Any], str]:
    """Where healthy and sick animals went, as JSON fields and as text."""
    from dataclasses import asdict

    from catchsort.core.types import LABELS
    from catchsort.model.scores.lane_counts import lane_counts, lane_sentences, lane_table, lanes_by_class
    from catchsort.model.scores.scoring import class_columns, label_numbers

    health = label_numbers(samples, "health", LABELS["health"])
    lanes = lane_counts(health.tolist(), [verdict.lane for verdict in verdicts])
    by_class = lanes_by_class(health, verdicts, class_columns(samples), miss_rate)
    text = "\n".join([lane_table(lanes, by_class), "", *lane_sentences(lanes, by_class, miss_rate)])
    return {"lanes": lanes, "by_class": list(map(asdict, by_class))}, text


def _judge_dataset(
    classifier: "Classifier", data: Path, classes: dict[str, str]
) -> tuple[list["Sample"], list["Verdict"], list[str]]:
    from catchsort.data.datasets import read_datasets

    tasks = classifier.tasks
    labelled = [one for one in read_datasets([data], classes, tasks=tasks) if any(map(one.class_of, tasks))]
    samples, verdicts, unreadable = [], [], []
    for sample, photo in zip(labelled, classifier.classify_all(labelled, "Judging"), strict=True):
        if isinstance(photo, PhotoError):
            click.echo(f"Error: {photo}", err=True)
            unreadable.append(str(sample.path))
        else:
            samples.append(sample)
            verdicts.append(photo.verdict)
    if not samples:
        raise DataError(f"{data}: no readable photo has a label for {' or '.join(tasks)}")
    return samples, verdicts, unreadable
