"""The Review tab: labelling photos, the user's own tasks, accuracy in the field, and the data set."""

import tempfile
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from catchsort.core.errors import DataError
from catchsort.core.types import Task
from catchsort.dashboard.labelling.labels import LabelledMeanwhile, Queue, verdict
from catchsort.dashboard.labelling.queues import SOURCES
from catchsort.dashboard.streaming import zipped
from catchsort.dashboard.web.context import download, find_lot, number_arg, services, visitor

pages = Blueprint("review", __name__)

LARGEST_LIST = 2**21


@dataclass(frozen=True)
class Sitting:
    """What is being labelled, as the address gives it."""

    task: Task
    queue: Queue | None
    lot: int | None

    @classmethod
    def asked_for(cls) -> "Sitting":
        task, lot = request.args.get("task", ""), number_arg("lot")
        queue = next((name for name in SOURCES if name == request.args.get("queue")), None)
        if queue == "called-sick":
            return cls("health", queue if lot else None, lot)
        return cls(task if task in services().tasks.all() else "health", queue, None)

    def url(self, endpoint: str, **more: Any) -> str:
        return url_for(endpoint, **vars(self) | more)


@pages.get("/review")
def index() -> ResponseReturnValue:
    parts, asked, reviewer = services(), Sitting.asked_for(), visitor()
    task = asked.task
    waiting = {name: parts.queues.waiting(task, name, asked.lot) for name in SOURCES}
    queue = asked.queue or ("doubtful" if waiting["doubtful"] or not waiting["random"] else "random")
    if photo := number_arg("photo"):
        parts.queues.hold(task, photo, reviewer)
    else:
        photo = parts.queues.next_photo(task, queue, reviewer, asked.lot)
    last = parts.animals.by_photo(parts.labels.last(task, reviewer))
    lot = find_lot(asked.lot) if asked.lot else None
    return render_template(
        "review/review.html",
        sitting=Sitting(task, queue, asked.lot),
        waiting=waiting,
        lot=lot,
        animal=parts.animals.by_photo(photo),
        seen=parts.labels.of_photo(photo).get(task),
        suggested=parts.suspects.suggested(photo, task) if photo and queue == "suspect" else None,
        last=last and (last, parts.labels.of_photo(last["photo"]).get(task), verdict(last, task)),
    )


@pages.post("/review/<int:photo>")
def label(photo: int) -> ResponseReturnValue:
    """An empty label undoes the reviewer's own."""
    parts, sitting, given = services(), Sitting.asked_for(), request.form.get("label")
    if not given:
        parts.labels.undo(photo, sitting.task, visitor())
        return redirect(sitting.url("review.index", photo=photo))
    queue, seen = sitting.queue or "picked", request.form.get("seen") or None
    if queue == "random" and (animal := parts.animals.by_photo(photo)) and animal["chosen"] != "random":
        queue = "picked"  # shown here after an undo, but no part of the sample
    try:
        parts.labels.label(photo, sitting.task, given, queue=queue, reviewer=visitor(), seen=seen)
    except ValueError as error:
        abort(400, str(error))
    except LabelledMeanwhile as error:
        flash(str(error), "warn")
    return redirect(sitting.url("review.index"))


@pages.route("/tasks", methods=["GET", "POST"])
def tasks() -> ResponseReturnValue:
    form = request.form
    if request.method != "POST":
        return render_template("review/tasks.html")
    if "remove" in form:
        services().tasks.remove(form.get("of", ""), form["remove"])
    else:
        services().tasks.add(form.get("task", ""), form.get("classes", "").splitlines())
    return redirect(url_for("review.tasks"))


@pages.post("/suspects")
def load_suspects() -> ResponseReturnValue:
    file = request.files.get("suspects")
    content = file.read(LARGEST_LIST + 1) if file else b""
    if not 0 < len(content) <= LARGEST_LIST:
        raise DataError("Choose the suspects.csv from the folder that training wrote.")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "suspects.csv")
        path.write_bytes(content)
        flash(f"Labels to look at again: {services().suspects.load(path)}.", "good")
    return redirect(url_for("review.index", queue="suspect"))


@pages.get("/learn")
def learn() -> ResponseReturnValue:
    parts = services()
    scores = [score for task in parts.tasks.all() for score in parts.lots.accuracy.field_scores(task)]
    return render_template("review/learn.html", scores=scores, dataset=parts.dataset)


@pages.get("/dataset.zip")
def dataset() -> ResponseReturnValue:
    labelled, coco = services().dataset, request.args.get("format") == "coco"
    files = labelled.files(labelled.examples(), coco=coco)
    return download(zipped(files), "application/zip", f"catchsort-{date.today()}{'-coco' * coco}.zip")
