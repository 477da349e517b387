"""The Models tab: what a station judges with, installing a new model and rolling back."""

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from catchsort.core.errors import ModelError
from catchsort.dashboard.control.commander import read_model
from catchsort.dashboard.web.context import choose_station, find_station, services

pages = Blueprint("models", __name__)


@pages.get("/models")
def choose() -> ResponseReturnValue:
    return choose_station("Models", "models.index")


@pages.get("/stations/<int:station_id>/models")
def index(station_id: int) -> ResponseReturnValue:
    return render_template("models.html", station=find_station(station_id))


@pages.post("/stations/<int:station_id>/models")
def install(station_id: int) -> ResponseReturnValue:
    file = request.files.get("model")
    if file is None or not file.filename:
        raise ModelError("Choose a model file first.")
    services().orders.install(find_station(station_id), file.filename, read_model(file.stream))
    return redirect(url_for("models.index", station_id=station_id))


@pages.post("/stations/<int:station_id>/models/<any(confirm, dismiss, back):step>")
def change(station_id: int, step: str) -> ResponseReturnValue:
    orders = services().orders
    steps = {"confirm": orders.confirm, "dismiss": orders.dismiss, "back": orders.roll_back}
    steps[step](find_station(station_id))
    return redirect(url_for("models.index", station_id=station_id))
