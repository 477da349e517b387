"""The Models tab: what a station judges with, installing a new model and rolling back."""

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from catchsort.core.errors import ModelError
from catchsort.dashboard.control.channel import read_model
from catchsort.dashboard.web.context import choose_station, find_station, services
from catchsort.dashboard.web.guard import tap_time
from catchsort.protocol.commands import KeepModel

pages = Blueprint("models", __name__)


@pages.get("/models")
def choose() -> ResponseReturnValue:
    return choose_station("Models", "models.index")


@pages.get("/stations/<int:station_id>/models")
def index(station_id: int) -> ResponseReturnValue:
    station = find_station(station_id)
    services().orders.refresh(station)
    return render_template("models.html", station=station)


@pages.post("/stations/<int:station_id>/models")
def install(station_id: int) -> ResponseReturnValue:
    file = request.files.get("model")
    if file is None or not file.filename:
        raise ModelError("Choose a model file first.")
    services().orders.install(find_station(station_id), file.filename, read_model(file.stream))
    return redirect(url_for("models.index", station_id=station_id))


@pages.post("/stations/<int:station_id>/models/<any(back, cancel, confirm, dismiss, keep):step>")
def change(station_id: int, step: str) -> ResponseReturnValue:
    orders, station = services().orders, find_station(station_id)
    match step:
        case "back":
            shown = request.form.get("to")
            orders.roll_back(station, None if shown is None else tuple(shown.split()), tap_time())
        case "cancel":
            orders.cancel(station)
        case "confirm":
            orders.confirm(station, tap_time())
        case "dismiss":
            orders.dismiss(station)
        case "keep":
            orders.send(station, KeepModel(), tap_time())
    return redirect(url_for("models.index", station_id=station_id))
