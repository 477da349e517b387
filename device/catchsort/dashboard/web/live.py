"""The Live tab: every station at a glance, and one station in full."""

from flask import Blueprint, abort, render_template
from flask.typing import ResponseReturnValue

from catchsort.dashboard.web.context import find_station, services

pages = Blueprint("live", __name__)

LATEST = 8
LATEST_BLOCKS = 600


@pages.get("/")
def home() -> ResponseReturnValue:
    parts = services()
    stations = parts.fleet.shown()
    if len(stations) == 1:
        return station(stations[0].id)
    return render_template("fleet.html", cards=[(each, parts.current_lot(each)) for each in stations])


@pages.get("/stations/<int:station_id>")
def station(station_id: int) -> ResponseReturnValue:
    parts, found = services(), find_station(station_id)
    lot = parts.current_lot(found)
    return render_template(
        "station.html",
        station=found,
        lot=lot,
        sizes=parts.lots.sizes(lot),
        trend=parts.lots.trend(lot, LATEST_BLOCKS),
        latest=parts.lots.latest(lot, found.stream, LATEST),
    )


@pages.get("/photos/<int:photo>")
def animal(photo: int) -> ResponseReturnValue:
    found = services().labels.describe(photo) or abort(404, "That photo is no longer kept.")
    return render_template("animal.html", animal=found, station=services().fleet.stations[found["station"]])


@pages.get("/alerts")
def alerts() -> ResponseReturnValue:
    return render_template("alerts.html")
