"""The Set-up tab: pairing, the belt's region and scale, gate tests and the alarm level."""

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from pydantic import ValidationError

from catchsort.core.errors import SettingsError
from catchsort.dashboard.web.context import choose_station, find_station, services
from catchsort.dashboard.web.guard import tap_time
from catchsort.protocol.commands import ApplySetup, FireGate, Ping, TakeSnapshot
from catchsort.protocol.pairing import read_code

pages = Blueprint("setup", __name__)


@pages.get("/setup")
def choose() -> ResponseReturnValue:
    return choose_station("Set-up", "setup.index")


@pages.get("/stations/<int:station_id>/setup")
def index(station_id: int) -> ResponseReturnValue:
    return render_template("setup.html", station=find_station(station_id))


@pages.post("/stations/<int:station_id>/pair")
def pair(station_id: int) -> ResponseReturnValue:
    station = find_station(station_id)
    services().orders.pair(station, read_code(request.form.get("code", "")))
    flash(f"Paired with {station.name}.", "good")
    return redirect(url_for("setup.index", station_id=station_id))


@pages.post("/stations/<int:station_id>/snapshot")
def snapshot(station_id: int) -> ResponseReturnValue:
    taken = services().orders.send(find_station(station_id), TakeSnapshot()).snapshot
    return taken.model_dump() if taken else {}


@pages.post("/stations/<int:station_id>/setup")
def save(station_id: int) -> ResponseReturnValue:
    try:
        change = ApplySetup.model_validate_json(request.get_data())
    except ValidationError:
        raise SettingsError("That area or length makes no sense. Mark it again.") from None
    services().orders.send(find_station(station_id), change, tap_time())
    return {}


@pages.post("/stations/<int:station_id>/gate/sections")
def sections(station_id: int) -> ResponseReturnValue:
    gate = services().orders.send(find_station(station_id), Ping()).gate
    return {"sections": gate and [section.model_dump() for section in gate]}


@pages.post("/stations/<int:station_id>/gate")
def gate(station_id: int) -> ResponseReturnValue:
    try:
        test = FireGate.model_validate_json(request.get_data())
    except ValidationError:
        abort(400, "Name a lane and a section.")
    services().orders.send(find_station(station_id), test, tap_time())
    return {}


@pages.post("/stations/<int:station_id>/alarm")
def alarm(station_id: int) -> ResponseReturnValue:
    level = request.form.get("level", -1.0, float)
    if not 0 <= level <= 100:
        raise SettingsError("The alarm level is a percentage from 0 to 100.")
    services().fleet.set_alarm_level(find_station(station_id), level / 100)
    flash(f"The alarm level is now {level:g}%.", "good")
    return redirect(url_for("setup.index", station_id=station_id))


@pages.post("/stations/<int:station_id>/hide")
def hide(station_id: int) -> ResponseReturnValue:
    services().fleet.hide(find_station(station_id))
    return redirect(url_for("live.home"))
