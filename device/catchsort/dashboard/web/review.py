"""The Review tab: labelling photos, accuracy in the field, and the data set for the next model."""

from datetime import date

from flask import Blueprint, Response, abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from catchsort.core.types import LABELS, Task
from catchsort.dashboard.labels import QUEUES, Queue
from catchsort.dashboard.queries.downloads import dataset_zip
from catchsort.dashboard.web.context import services

pages = Blueprint("review", __name__)

PHOTO_MAX_AGE_S = 86400


@pages.get("/review")
def index() -> ResponseReturnValue:
    labels, task = services().labels, _task()
    waiting = labels.waiting(task)
    fallback: Queue = "doubtful" if waiting["doubtful"] or not waiting["random"] else "random"
    queue = next((name for name in QUEUES if name == request.args.get("queue")), fallback)
    photos = labels.next_photos(task, queue, 2)
    if undone := request.args.get("photo", 0, int):
        photos.insert(0, undone % 2**63)
    return render_template(
        "review.html",
        task=task,
        queue=queue,
        waiting=waiting,
        choices=LABELS[task],
        animal=labels.describe(photos[0]) if photos else None,
        upcoming=photos[1:],
        last=labels.last_labelled(task),
    )


@pages.post("/review/<int:photo>")
def label(photo: int) -> ResponseReturnValue:
    task, given = _task(), request.form.get("label") or None
    try:
        services().labels.label(photo, task, given)
    except ValueError as error:
        abort(400, str(error))
    again = None if given else photo
    return redirect(url_for("review.index", task=task, queue=request.args.get("queue"), photo=again))


@pages.get("/learn")
def learn() -> ResponseReturnValue:
    parts = services()
    scores = [score for task in LABELS for score in parts.lots.accuracy.field_scores(task)]
    return render_template("learn.html", scores=scores, counts=parts.labels.counts(), labels=LABELS)


@pages.get("/dataset.zip")
def dataset() -> ResponseReturnValue:
    parts = services()
    headers = {"Content-Disposition": f'attachment; filename="catchsort-{date.today()}.zip"'}
    return Response(dataset_zip(parts.database, parts.labels), mimetype="application/zip", headers=headers)


@pages.get("/photos/<int:photo>.jpg")
def picture(photo: int) -> ResponseReturnValue:
    jpeg = services().labels.picture(photo, evidence="evidence" in request.args) or abort(404)
    return Response(
        jpeg, mimetype="image/jpeg", headers={"Cache-Control": f"private, max-age={PHOTO_MAX_AGE_S}"}
    )


def _task() -> Task:
    return "sex" if request.args.get("task") == "sex" else "health"
