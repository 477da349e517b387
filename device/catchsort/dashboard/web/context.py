"""What a page needs from its request."""

import secrets
import unicodedata
from collections.abc import Iterable
from urllib.parse import quote, urlsplit

from flask import Response, abort, current_app, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from werkzeug.utils import secure_filename

from catchsort.dashboard.fleet import Station
from catchsort.dashboard.queries.lot import Lot
from catchsort.dashboard.services import Services


def services() -> Services:
    parts: Services = current_app.extensions["catchsort"]
    return parts


def find_station(station_id: int) -> Station:
    return services().fleet.by_id(station_id) or abort(404, "There is no such station.")


def find_lot(lot_id: int) -> Lot:
    return services().lots.by_id(lot_id) or abort(404, "There is no such lot.")


def number_arg(name: str) -> int | None:
    """A whole number from the address, if it is one that SQLite can hold."""
    number = request.args.get(name, -1, int)
    return number if 0 <= number < 2**56 else None


def visitor() -> str:
    """Tells browsers apart, so that people who work at the same time do not disturb each other."""
    return str(session.setdefault("reviewer", secrets.token_hex(8)))


def choose_station(title: str, endpoint: str) -> ResponseReturnValue:
    """Asks which station, unless there is only one."""
    stations = services().fleet.shown()
    if len(stations) == 1:
        return redirect(url_for(endpoint, station_id=stations[0].id))
    return render_template("choose.html", title=title, endpoint=endpoint, stations=stations)


def back() -> ResponseReturnValue:
    """To the page that held the form."""
    own_page = request.referrer and urlsplit(request.referrer).netloc == request.host
    return redirect(request.referrer if own_page else url_for("live.home"))


def download(content: Iterable[bytes] | str, mimetype: str, name: str) -> Response:
    """Browsers save it under its name in any script. Other programs get the part that is ASCII."""
    name = "".join(
        "_" if char in ' <>:"/\\|?*' or unicodedata.category(char) == "Cc" else char for char in name
    )
    stem, _, suffix = name.rpartition(".")
    stem = stem.encode()[:200].decode(errors="ignore")  # file systems count a name's length in bytes
    names = {
        "filename": f"{secure_filename(stem) or 'catchsort'}.{suffix}",
        "filename*": f"UTF-8''{quote(stem, safe='')}.{suffix}",
    }
    response = Response(content, mimetype=mimetype)
    response.headers.set("Content-Disposition", "attachment", **names)
    return response
