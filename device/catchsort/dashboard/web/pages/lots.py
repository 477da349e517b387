"""The Lots tab: finding lots and tanks, and starting and ending a lot."""

import re
from datetime import date

from flask import Blueprint, abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from catchsort.core.errors import SettingsError
from catchsort.dashboard.fleet import Station
from catchsort.dashboard.labelling.dataset import find_animal
from catchsort.dashboard.logbook import LONGEST_NOTES, LONGEST_TANK
from catchsort.dashboard.names import clean_name
from catchsort.dashboard.queries.downloads import catch_log
from catchsort.dashboard.queries.lots import PAGE
from catchsort.dashboard.web.context import (
    choose_station,
    download,
    find_lot,
    find_station,
    number_arg,
    services,
)
from catchsort.dashboard.web.guard import tap_time
from catchsort.protocol.commands import MAX_LOT_LENGTH, SetLot

pages = Blueprint("lots", __name__)


@pages.app_template_global()
def lot_form() -> dict[str, object]:
    """For the fields of a lot's tank and notes."""
    tanks = [tank["name"] for tank in services().lots.tanks()]
    return {"tanks": tanks, "longest_tank": LONGEST_TANK, "longest_notes": LONGEST_NOTES}


@pages.get("/lots")
def index() -> ResponseReturnValue:
    parts, search, page = services(), request.args.get("search", "").strip(), number_arg("page") or 0
    lots = parts.lots.recent(search, page)
    if not lots and (animal := find_animal(parts.database, search)):
        return redirect(url_for("animals.animal", id=animal))
    return render_template(
        "lots/lots.html",
        lots=lots[:PAGE],
        more=len(lots) > PAGE,
        search=search,
        page=page,
        holes=parts.lots.holes,
    )


@pages.get("/tanks")
def tanks() -> ResponseReturnValue:
    lots, page = services().lots, number_arg("page") or 0
    found = lots.tanks()[page * PAGE :]
    cards = [(tank, lots.by_id(tank["latest"])) for tank in found[:PAGE]]
    return render_template("lots/tanks.html", cards=cards, more=len(found) > PAGE, page=page)


@pages.get("/tank")
def tank() -> ResponseReturnValue:
    parts, name, page = services(), request.args.get("name", ""), number_arg("page") or 0
    lots = parts.lots.recent(page=page, tank=name) or abort(404, "No lot belongs to that tank.")
    return render_template(
        "lots/tank.html",
        name=name,
        lots=[(lot, parts.sizes.of(lot)) for lot in lots[:PAGE]],
        more=len(lots) > PAGE,
        page=page,
    )


@pages.get("/catch-log.csv")
def log() -> ResponseReturnValue:
    parts, name = services(), request.args.get("tank")
    rows = catch_log(parts.lots, parts.sizes, parts.tasks.all(), name)
    return download(rows, "text/csv", f"{name or 'catch'} log {date.today()}.csv")


@pages.get("/lots/new")
def choose() -> ResponseReturnValue:
    return choose_station("Start a lot", "lots.new")


@pages.get("/stations/<int:station_id>/lot")
def new(station_id: int) -> ResponseReturnValue:
    parts, station = services(), find_station(station_id)
    last = parts.current_lot(station) if station.lot else parts.lots.last(station.id)
    return render_template(
        "lots/new.html",
        station=station,
        name=_next_name(station, last.name if last else "Lot 0"),
        tank=last and last.tank,
        longest=MAX_LOT_LENGTH,
        gps=parts.gps,
    )


@pages.post("/stations/<int:station_id>/lot")
def start(station_id: int) -> ResponseReturnValue:
    parts, station = services(), find_station(station_id)
    name = clean_name(request.form.get("name", ""), "A lot", MAX_LOT_LENGTH)
    tank, notes = parts.logbook.read_details(request.form.get("tank", ""), request.form.get("notes", ""))
    if name != station.lot and _is_used(station, name):
        raise SettingsError(
            f"There is already a lot called {name}. Pick another name, or continue it from its report."
        )
    if name != station.lot or tank or notes:
        parts.logbook.describe(station.id, name, tank, notes)  # first: a lost answer must not lose them
    _set_lot(station, name)
    return redirect(url_for("live.station", station_id=station.id))


@pages.route("/lots/<int:lot_id>/continue", methods=["GET", "POST"])
def resume(lot_id: int) -> ResponseReturnValue:
    """Asks first, since it ends the running lot."""
    lot = find_lot(lot_id)
    station = find_station(lot.station)
    if lot.name and station.lot != lot.name:
        if request.method != "POST":
            return render_template("lots/continue.html", lot=lot, station=station)
        if request.form.get("running", "") != (station.lot or ""):
            raise SettingsError("Someone has just changed the running lot. Look again before you continue.")
        services().labels.close_lot_labels(lot_id, lot.total)
        _set_lot(station, lot.name)
    return redirect(url_for("live.station", station_id=station.id))


@pages.post("/stations/<int:station_id>/lot/end")
def end(station_id: int) -> ResponseReturnValue:
    """Ends only the lot that the form names, so a second tap or a second person changes nothing."""
    station, name = find_station(station_id), request.form.get("name")
    if name == station.lot:
        _set_lot(station, None)
    lot = services().lots.named(station.id, station.name, name)
    if not lot.total:
        return redirect(url_for("live.station", station_id=station.id))
    return redirect(url_for("reports.report", lot_id=lot.id))


def _set_lot(station: Station, name: str | None) -> None:
    services().orders.send(station, SetLot(lot=name), tap_time())
    station.lot = name


def _is_used(station: Station, name: str) -> bool:
    lot = services().lots.named(station.id, station.name, name)
    return bool(lot.total or lot.reported)


def _next_name(station: Station, name: str) -> str:
    """After `haul-07` comes `haul-08`, so that most lots start without typing."""
    while True:
        stem, digits = (
            re.split(r"(?=(?<![0-9])[0-9]+\Z)", name) if name[-1] in "0123456789" else (f"{name} ", "1")
        )
        name = f"{stem}{int(digits) + 1:0{len(digits)}}"
        if not _is_used(station, name):
            return name
