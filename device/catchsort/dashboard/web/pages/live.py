"""The Live tab: every station at a glance, and one station in full."""

import sqlite3

from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue

from catchsort.dashboard.fleet import Station
from catchsort.dashboard.web.context import find_station, services

pages = Blueprint("live", __name__)

TILES = 8
LATEST_BLOCKS = 600


@pages.get("/")
def home() -> ResponseReturnValue:
    parts = services()
    stations = parts.fleet.shown()
    if len(stations) == 1:
        return station(stations[0].id)
    return render_template("live/fleet.html", cards=[(each, parts.current_lot(each)) for each in stations])


@pages.get("/stations/<int:station_id>")
def station(station_id: int) -> ResponseReturnValue:
    parts, found = services(), find_station(station_id)
    lot = parts.current_lot(found)
    holes = (
        parts.lots.holes(lot) if lot.reported > lot.total and not parts.fleet.condition(found).up else None
    )
    return render_template(
        "live/station.html",
        station=found,
        lot=lot,
        sizes=parts.sizes.of(lot),
        trend=parts.lots.trend(lot, LATEST_BLOCKS),
        noticeable=parts.alarms.noticeable_share(found, lot),
        to_settle=parts.queues.to_settle(lot, found.alarm_level),
        unheard=holes.awaited if holes else 0,
        latest=_latest(found),
        slots=TILES,
    )


@pages.get("/stations/<int:station_id>/latest")
def latest(station_id: int) -> ResponseReturnValue:
    """The animals that `live.js` picks its tiles from."""
    found = find_station(station_id)
    return render_template("live/latest.html", station=found, latest=_latest(found), slots=TILES)


def _latest(station: Station) -> list[sqlite3.Row]:
    """One tile is always empty: see `live.js`."""
    return services().animals.latest(station, TILES - 1)
