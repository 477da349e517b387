"""The screen beside a table: the lane of each animal that lies there, large enough to read at a glance."""

from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue

from catchsort.dashboard.web.context import find_station, services

pages = Blueprint("table", __name__)

MOST_SHOWN = 12


@pages.get("/stations/<int:station_id>/table")
def show(station_id: int) -> ResponseReturnValue:
    station = find_station(station_id)
    condition, status = services().fleet.condition(station), station.status
    # A lane that may be old must not be acted on, so it is not shown at all.
    watching = status is not None and condition.up and not status.blind
    animals = sorted(status.table, key=lambda animal: animal.x) if status and watching else []
    return render_template(
        "live/table.html",
        station=station,
        condition=condition,
        watching=watching,
        animals=animals[:MOST_SHOWN],
        more=max(0, len(animals) - MOST_SHOWN),
    )
