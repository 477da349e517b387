"""A lot's report: on the screen, as one file to send, and as CSV. Also its notes, labels and size grades."""

import base64
import time
from typing import Any

from flask import Blueprint, current_app, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from catchsort.core.errors import SettingsError
from catchsort.core.types import LABELS
from catchsort.dashboard.queries.animals import Filter
from catchsort.dashboard.queries.downloads import lot_csv
from catchsort.dashboard.queries.lot import Lot
from catchsort.dashboard.queries.sizes import GRADED
from catchsort.dashboard.web.context import download, find_lot, find_station, number_arg, services
from catchsort.dashboard.web.pages.animals import ask_for_photos

pages = Blueprint("reports", __name__)

SICK_ON_PAGE, SICK_IN_FILE = 8, 32
EARLIER_LOTS = 12
GRADES = 8


@pages.get("/lots/<int:lot_id>")
def report(lot_id: int) -> ResponseReturnValue:
    parts, lot = services(), find_lot(lot_id)
    return render_template(
        "lots/report.html",
        **_findings(lot),
        trend=parts.lots.trend(lot),
        photos=parts.photos.count(lot_id),
        sick=parts.photos.of_the_sick(lot_id, SICK_ON_PAGE),
        to_settle=parts.queues.to_settle(lot, find_station(lot.station).alarm_level),
    )


@pages.get("/lots/<int:lot_id>.html")
def file(lot_id: int) -> ResponseReturnValue:
    """With its photos and styles inside and no script, so that it opens from a mail on any phone."""
    parts, lot = services(), find_lot(lot_id)
    sick = [
        (animal, base64.b64encode(jpeg).decode())
        for animal in parts.photos.of_the_sick(lot_id, SICK_IN_FILE)
        if (jpeg := parts.photos.picture(animal["photo"]))
    ]
    others = parts.lots.recent(tank=lot.tank)[:EARLIER_LOTS] if lot.tank else []
    with current_app.open_resource("static/style.css", "r") as style:
        page = render_template(
            "lots/file.html",
            **_findings(lot),
            sick=sick,
            tank_lots=[(each, parts.sizes.of(each)) for each in others],
            style=style.read(),
            now=time.time(),
        )
    return download(page, "text/html", f"{_file_name(lot)}.html")


@pages.get("/lots/<int:lot_id>.csv")
def csv(lot_id: int) -> ResponseReturnValue:
    lot = find_lot(lot_id)
    return download(lot_csv(services().database, lot), "text/csv", f"{_file_name(lot)}.csv")


@pages.post("/lots/<int:lot_id>/details")
def describe(lot_id: int) -> ResponseReturnValue:
    logbook, lot = services().logbook, _named(lot_id)
    tank, notes = logbook.read_details(request.form.get("tank", ""), request.form.get("notes", ""))
    logbook.describe(lot.station, lot.name, tank, notes)
    flash("Saved.", "good")
    return redirect(url_for("reports.report", lot_id=lot_id))


@pages.post("/lots/<int:lot_id>/label")
def label(lot_id: int) -> ResponseReturnValue:
    """A field is named after its task, behind a prefix unless that is health or sex."""
    parts = services()
    _named(lot_id)
    for task, classes in parts.tasks.all().items():
        if (given := request.form.get(task if task in LABELS else f"task {task}")) in (*classes, ""):
            parts.labels.label_lot(lot_id, task, given or None)
            if given:
                ask_for_photos(lot_id, Filter())
    return redirect(url_for("reports.report", lot_id=lot_id, _anchor="label"))


@pages.route("/grades", methods=["GET", "POST"])
def grades() -> ResponseReturnValue:
    sizes, form, lot_id = services().sizes, request.form, number_arg("lot")
    done = url_for("reports.report", lot_id=lot_id) if lot_id else url_for("lots.index")
    if request.method != "POST":
        return render_template(
            "lots/grades.html", grades=sizes.grades(), rows=GRADES, units=GRADED, done=done
        )
    typed = [(form.get(f"name{row}", ""), form.get(f"least{row}", "")) for row in range(GRADES)]
    sizes.set_grades(form.get("measure", ""), typed)
    return redirect(done)


def _findings(lot: Lot) -> dict[str, Any]:
    parts = services()
    sizes = parts.sizes.of(lot)
    return {
        "lot": lot,
        "owner": find_station(lot.station),
        "sizes": sizes,
        "graded": parts.sizes.graded(sizes),
        "holes": parts.lots.holes(lot),
        "warnings": parts.lots.count_warnings(lot),
        "alarms": parts.alarms.log.of_lot(lot.id),
        "broken": [
            n for n in map(parts.lots.accuracy.health_score, lot.tallies["model"]) if n.promise_broken
        ],
    }


def _named(lot_id: int) -> Lot:
    lot = find_lot(lot_id)
    if not lot.name:
        raise SettingsError("Animals outside any lot have nothing in common: label them one at a time.")
    return lot


def _file_name(lot: Lot) -> str:
    return f"{lot.station_name} {lot.name}".strip()
