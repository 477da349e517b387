"""What a page needs from its request."""

from flask import abort, current_app, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from catchsort.dashboard.fleet import Station
from catchsort.dashboard.services import Services


def services() -> Services:
    parts: Services = current_app.extensions["catchsort"]
    return parts


def find_station(station_id: int) -> Station:
    return services().fleet.by_id(station_id) or abort(404, "There is no such station.")


def choose_station(title: str, endpoint: str) -> ResponseReturnValue:
    """Asks which station, unless there is only one."""
    stations = services().fleet.shown()
    if len(stations) == 1:
        return redirect(url_for(endpoint, station_id=stations[0].id))
    return render_template("choose.html", title=title, endpoint=endpoint, stations=stations)
