"""Builds the Flask application."""

import secrets
import sqlite3
from datetime import timedelta
from urllib.parse import urlsplit

from flask import Flask, flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException
from werkzeug.routing import IntegerConverter

from catchsort.core.errors import CatchsortError
from catchsort.dashboard.services import Services
from catchsort.dashboard.web import formats, live, lots, models, review, setup, tools
from catchsort.dashboard.web.context import services
from catchsort.dashboard.web.guard import Access, csrf_token


class RowId(IntegerConverter):
    """No more digits than SQLite's integers hold."""

    regex = "[0-9]{1,18}"


def create_app(parts: Services, access: Access, port: int) -> Flask:
    app = Flask("catchsort.dashboard")
    app.extensions["catchsort"] = parts
    app.config.update(
        # Browsers share cookies among ports, so two dashboards on one machine need two names.
        SESSION_COOKIE_NAME=f"catchsort-{port}",
        SESSION_COOKIE_SAMESITE="Lax",
        PERMANENT_SESSION_LIFETIME=timedelta(days=90),
        # A poll that rewrote the cookie could bring back a message, or a login, that had just gone.
        SESSION_REFRESH_EACH_REQUEST=False,
    )
    app.url_map.converters["int"] = RowId
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.jinja_env.filters.update(formats.FILTERS)
    app.jinja_env.globals.update(
        csrf_token=csrf_token,
        fleet=parts.fleet,
        feed=parts.feed,
        orders=parts.orders,
        has_password=access.password is not None,
        run=secrets.token_hex(4),  # in photo addresses, so a cached one is never another database's
    )
    access.protect(app)
    for module in (live, lots, review, setup, models, tools):
        app.register_blueprint(module.pages)
    app.url_value_preprocessor(_note_station)
    app.register_error_handler(CatchsortError, _refused)
    app.register_error_handler(sqlite3.OperationalError, _refused)
    app.register_error_handler(HTTPException, _http_error)
    return app


def _note_station(_endpoint: str | None, values: dict[str, int] | None) -> None:
    """The tabs stay with the station that the operator is looking at."""
    g.station = services().fleet.by_id((values or {}).get("station_id", 0))


def _refused(error: Exception) -> ResponseReturnValue:
    message = (
        str(error) if isinstance(error, CatchsortError) else f"The dashboard's database failed: {error}."
    )
    if request.is_json:
        return {"error": message}, 409
    if request.method != "POST":
        return render_template("error.html", message=message), 500
    flash(message, "bad")
    own_page = request.referrer and urlsplit(request.referrer).netloc == request.host
    return redirect(request.referrer if own_page else url_for("live.home"))


def _http_error(error: HTTPException) -> ResponseReturnValue:
    if request.is_json:
        return {"error": error.description}, error.code or 500
    return render_template("error.html", message=error.description), error.code or 500
