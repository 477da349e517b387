"""`catchsort classify`."""

import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from catchsort.commands._options import json_option
from catchsort.core.errors import CatchsortError, ModelError, PhotoError

if TYPE_CHECKING:
    from catchsort.core.verdict import Verdict
    from catchsort.model.classifier import Classifier, JudgedPhoto


@click.command()
@click.argument("model", type=Path)
@click.argument("files", nargs=-1, required=True, type=Path)
@click.option(
    "--explain", is_flag=True, help="Draw where the evidence for sick lies, a picture for each photo."
)
@click.option("--out", type=Path, default="explained", help="The folder for those pictures.")
@json_option
def classify(model: Path, files: tuple[Path, ...], explain: bool, out: Path, as_json: bool) -> None:
    """Judge photos, folders of photos or a table.

    A file that cannot be read is named, the others go on, and the exit status is 1.
    """
    from catchsort.core.system.process import tune_for_pictures
    from catchsort.model.classifier import Classifier

    tune_for_pictures()
    classifier = Classifier(model)
    results = _photo_results(classifier, files, out if explain else None)
    if classifier.model.spec.input.kind == "measurements":
        from catchsort.commands._tables import table_results

        if explain:
            raise ModelError(f"{model} takes a table, so it has no picture to explain")
        results = table_results(classifier.judge, files)
    failed = False
    for result in results:
        if isinstance(result, CatchsortError):
            click.echo(f"Error: {result}", err=True)
            failed = True
            continue
        source, verdict = result
        click.echo(json.dumps(source | verdict.fields()) if as_json else _line(source, verdict))
    sys.exit(int(failed))


def _photo_results(
    classifier: "Classifier", files: Sequence[Path], pictures: Path | None
) -> Iterator[tuple[dict[str, object], "Verdict"] | CatchsortError]:
    from catchsort.data.datasets import read_datasets
    from catchsort.data.photos import find_photos
    from catchsort.data.tables import is_table

    paths: list[Path] = []
    for file in files:
        if file.is_dir():
            paths += (found := find_photos(file))
            if not found:
                yield PhotoError(f"{file}: no photos in this folder")
        elif is_table(file):
            paths += dict.fromkeys(sample.path for sample in read_datasets([file], strict=False))
        elif not file.name.startswith("._"):
            paths.append(file)
    for path, photo in zip(paths, classifier.classify_all(paths), strict=True):
        if isinstance(photo, PhotoError):
            yield photo
            continue
        source: dict[str, object] = {"file": str(path)}
        if pictures is not None:
            source["explanation"] = str(_save_explanation(classifier, path, photo, pictures))
        yield source, photo.verdict


def _save_explanation(classifier: "Classifier", path: Path, photo: "JudgedPhoto", folder: Path) -> Path:
    from catchsort.commands._pictures import save_picture
    from catchsort.model.explain import draw_evidence

    model = classifier.model
    if photo.verdict.evidence is None:
        raise ModelError(f"{model.path} has no evidence map: that takes a network trained for health")
    picture = draw_evidence(photo.view, photo.verdict.evidence, model.spec.input)
    return save_picture(picture, path, folder, ".png")


def _line(source: dict[str, object], verdict: "Verdict") -> str:
    words = [
        " ".join(f"line {value}" if key == "line" else str(value) for key, value in source.items()) + ":"
    ]
    health, sex = verdict["health"], verdict["sex"]
    if health.probability is not None:
        words.append(f"{health.label} (sick {health.probability:.2f}),")
    if sex.probability is not None:
        words.append(f"sex {sex.label} (female {sex.probability:.2f}),")
    further = {task: call for task, call in verdict.calls.items() if task not in ("health", "sex")}
    words += [f"{task} {call.label} ({call.probability:.2f})," for task, call in further.items()]
    words.append(f"lane {verdict.lane}" + (f": {verdict.reason}" if verdict.reason else ""))
    if verdict.doubt == "clump":
        words.append("(more than one animal: `catchsort count` judges each)")
    return " ".join([*words, "[demo]"] if verdict.demo else words)
