"""A lot's gallery, and each animal's own page, where its labels can be changed."""

import sqlite3

from flask import Blueprint, Response, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from catchsort.dashboard.labelling.labels import verdict
from catchsort.dashboard.queries.animals import NEWEST, Filter
from catchsort.dashboard.web.context import back, find_lot, find_station, number_arg, services, visitor

pages = Blueprint("animals", __name__)

MOST_FETCHED = 2000
PHOTO_MAX_AGE_S = 86400
FILTERS = "lane", "class", "label", "no"


@pages.get("/lots/<int:lot_id>/animals")
def gallery(lot_id: int) -> ResponseReturnValue:
    parts, lot = services(), find_lot(lot_id)
    stream, seq = number_arg("stream"), number_arg("before")
    animals, older = parts.animals.page(lot_id, _filter(), (stream, seq) if stream and seq else NEWEST)
    return render_template(
        "lots/gallery.html",
        lot=lot,
        owner=find_station(lot.station),
        animals=[(animal, parts.labels.of_photo(animal["photo"])) for animal in animals],
        older=older,
        filters={name: value for name in FILTERS if (value := request.args.get(name))},
    )


@pages.post("/lots/<int:lot_id>/photos")
def fetch_photos(lot_id: int) -> ResponseReturnValue:
    asked = ask_for_photos(lot_id, _filter())
    flash(f"Asked the station for {asked} photos. Those that it still has arrive at a few a second.", "good")
    return back()


@pages.get("/animal")
def animal() -> ResponseReturnValue:
    return _page(
        services().animals.by_id(request.args.get("id", "")) or abort(404, "There is no such animal.")
    )


@pages.get("/photos/<int:photo>")
def by_photo(photo: int) -> ResponseReturnValue:
    return _page(services().animals.by_photo(photo) or abort(404, "That photo is no longer kept."))


@pages.post("/photos/<int:photo>/label")
def label(photo: int) -> ResponseReturnValue:
    form = request.form
    given, seen = form.get("label") or None, form.get("seen") or None
    try:
        services().labels.label(photo, form.get("task", ""), given, reviewer=visitor(), seen=seen)
    except ValueError as error:
        abort(400, str(error))
    return back() if request.referrer else redirect(url_for("animals.by_photo", photo=photo))


@pages.get("/photos/<int:photo>.jpg")
def picture(photo: int) -> ResponseReturnValue:
    jpeg = services().photos.picture(photo, evidence="evidence" in request.args) or abort(404)
    return Response(
        jpeg, mimetype="image/jpeg", headers={"Cache-Control": f"private, max-age={PHOTO_MAX_AGE_S}"}
    )


def ask_for_photos(lot_id: int, wanted: Filter) -> int:
    """Returns for how many."""
    parts, station = services(), find_station(find_lot(lot_id).station)
    missing = parts.animals.without_photo(lot_id, wanted, MOST_FETCHED)
    parts.feed.follow_up.ask_for_photos(station, missing)
    return sum(map(len, missing.values()))


def _page(found: sqlite3.Row) -> ResponseReturnValue:
    parts = services()
    view = {name: value for name in (*FILTERS, "stream", "before") if (value := request.args.get(name))}
    return render_template(
        "lots/animal.html",
        animal=found,
        station=find_station(found["station"]),
        verdicts={task: verdict(found, task) for task in parts.tasks.all()},
        labels=parts.labels.of_photo(found["photo"]),
        from_lot=parts.labels.from_lot(found["photo"]),
        gallery=url_for("animals.gallery", lot_id=found["lot"], _anchor=f"no-{found['seq']}", **view),  # type: ignore[arg-type]
    )


def _filter() -> Filter:
    """`class` and `label` are written `task:class`."""
    verdict_, label_ = (
        value.partition(":")[::2] if (value := request.args.get(name)) else None
        for name in ("class", "label")
    )
    return Filter(request.args.get("lane") or None, verdict_, label_, number_arg("no"))
