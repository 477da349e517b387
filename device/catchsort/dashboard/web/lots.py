"""The Lots tab: starting and ending a haul or tank, and its report."""

import re
import unicodedata

from flask import Blueprint, Response, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.utils import secure_filename

from catchsort.core.errors import SettingsError
from catchsort.core.types import LABELS
from catchsort.dashboard.fleet import Station
from catchsort.dashboard.queries.downloads import lot_csv
from catchsort.dashboard.queries.lots import PAGE, Lot
from catchsort.dashboard.web.context import choose_station, find_station, services
from catchsort.protocol.commands import MAX_LOT_LENGTH, SetLot
from catchsort.protocol.photos import MAX_PHOTOS_ASKED

pages = Blueprint("lots", __name__)

MOST_FETCHED = 2000


@pages.get("/lots")
def index() -> ResponseReturnValue:
    search, page = request.args.get("search", "").strip(), request.args.get("page", 0, int)
    page = min(max(page, 0), 10**9)
    lots = services().lots.recent(search, page)
    return render_template("lots.html", lots=lots[:PAGE], more=len(lots) > PAGE, search=search, page=page)


@pages.get("/lots/new")
def choose() -> ResponseReturnValue:
    return choose_station("Start a lot", "lots.new")


@pages.get("/stations/<int:station_id>/lot")
def new(station_id: int) -> ResponseReturnValue:
    station = find_station(station_id)
    return render_template("new_lot.html", station=station, name=_next_name(station), longest=MAX_LOT_LENGTH)


@pages.post("/stations/<int:station_id>/lot")
def start(station_id: int) -> ResponseReturnValue:
    station = find_station(station_id)
    name = " ".join(unicodedata.normalize("NFC", request.form.get("name", "")).split())
    if not 0 < len(name) <= MAX_LOT_LENGTH or not name.isprintable():
        raise SettingsError(f"A lot needs a name of 1 to {MAX_LOT_LENGTH} printable characters.")
    if name != station.lot and "again" not in request.form and _is_used(station, name):
        raise SettingsError(
            f"There is already a lot called {name}. Pick another name, or continue it from its report."
        )
    _set_lot(station, name)
    return redirect(url_for("live.station", station_id=station.id))


@pages.post("/stations/<int:station_id>/lot/end")
def end(station_id: int) -> ResponseReturnValue:
    station = find_station(station_id)
    lot = services().current_lot(station)
    if request.form.get("name") != lot.name:
        raise SettingsError("That lot has already ended.")
    _set_lot(station, None)
    if lot.id is None:
        return redirect(url_for("live.station", station_id=station.id))
    return redirect(url_for("lots.report", lot_id=lot.id))


@pages.get("/lots/<int:lot_id>")
def report(lot_id: int) -> ResponseReturnValue:
    parts, lot = services(), _find(lot_id)
    return render_template(
        "report.html",
        lot=lot,
        owner=find_station(lot.station),
        sizes=parts.lots.sizes(lot),
        trend=parts.lots.trend(lot),
        holes=parts.lots.holes(lot),
        photos=parts.labels.photo_count(lot_id),
        choices=LABELS,
    )


@pages.get("/lots/<int:lot_id>.csv")
def csv(lot_id: int) -> ResponseReturnValue:
    lot = _find(lot_id)
    name = secure_filename(f"{lot.station_name} {lot.name}") or "lot"
    headers = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
    return Response(lot_csv(services().database, lot), mimetype="text/csv", headers=headers)


@pages.post("/lots/<int:lot_id>/label")
def label(lot_id: int) -> ResponseReturnValue:
    lot = _find(lot_id)
    if not lot.name:
        raise SettingsError("Animals outside any lot have nothing in common: label them one at a time.")
    for task, labels in LABELS.items():
        if (given := request.form.get(task)) in (*labels, ""):
            services().labels.label_lot(lot_id, task, given or None)
            if given:
                _fetch_photos(lot, lot_id)
    return redirect(url_for("lots.report", lot_id=lot_id, _anchor="label"))


@pages.post("/lots/<int:lot_id>/photos")
def fetch_photos(lot_id: int) -> ResponseReturnValue:
    asked = _fetch_photos(_find(lot_id), lot_id)
    flash(f"Asked the station for {asked} photos. Those that it still has arrive at a few a second.", "good")
    return redirect(url_for("lots.report", lot_id=lot_id))


def _fetch_photos(lot: Lot, lot_id: int) -> int:
    parts, station = services(), find_station(lot.station)
    missing = parts.labels.without_photo(lot_id, MOST_FETCHED)
    for stream, seqs in missing.items():
        for start in range(0, len(seqs), MAX_PHOTOS_ASKED):
            parts.feed.ask_for_photos(station, stream, seqs[start : start + MAX_PHOTOS_ASKED])
    return sum(map(len, missing.values()))


def _find(lot_id: int) -> Lot:
    return services().lots.by_id(lot_id) or abort(404, "There is no such lot.")


def _set_lot(station: Station, name: str | None) -> None:
    services().orders.send(station, SetLot(lot=name))
    station.lot = name


def _is_used(station: Station, name: str) -> bool:
    return services().lots.named(station.id, station.name, name).id is not None


def _next_name(station: Station) -> str:
    """After `haul-07` comes `haul-08`, so that most lots start without typing."""
    name = station.lot or services().lots.last_name(station.id) or "Lot 0"
    while True:
        stem, digits = (
            re.split(r"(?=(?<![0-9])[0-9]+\Z)", name) if name[-1] in "0123456789" else (f"{name} ", "1")
        )
        name = f"{stem}{int(digits) + 1:0{len(digits)}}"
        if not _is_used(station, name):
            return name
