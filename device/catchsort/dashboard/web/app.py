"""Builds the Flask application."""

import mimetypes
import secrets

from flask import Flask, g
from werkzeug.routing import IntegerConverter

from catchsort.dashboard.services import Services
from catchsort.dashboard.web import formats
from catchsort.dashboard.web.context import services
from catchsort.dashboard.web.guard import Access
from catchsort.dashboard.web.pages import (
    alarms,
    animals,
    live,
    lots,
    models,
    reports,
    review,
    setup,
    table,
    teaching,
    tools,
)
from catchsort.dashboard.web.refusals import Refusals

PAGES = live, table, alarms, lots, reports, animals, review, setup, models, teaching, tools


class RowId(IntegerConverter):
    """No more digits than SQLite's integers hold."""

    regex = "[0-9]{1,18}"


def create_app(parts: Services, access: Access, port: int) -> Flask:
    # Windows takes these from its registry, where they are often wrong, and browsers then refuse the files.
    for mimetype, suffix in (("text/javascript", ".js"), ("text/css", ".css"), ("image/svg+xml", ".svg")):
        mimetypes.add_type(mimetype, suffix)
    app = Flask("catchsort.dashboard")
    app.extensions["catchsort"] = parts
    app.config.update(
        # Browsers share cookies among ports, so two dashboards on one machine need two names.
        SESSION_COOKIE_NAME=f"catchsort-{port}",
        SESSION_COOKIE_SAMESITE="Lax",
        # A poll that rewrote the cookie could bring back a message, or a login, that had just gone.
        SESSION_REFRESH_EACH_REQUEST=False,
    )
    app.url_map.converters["int"] = RowId
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.jinja_env.filters.update(formats.FILTERS)
    app.jinja_env.globals.update(
        fleet=parts.fleet,
        feed=parts.feed,
        orders=parts.orders,
        alarm_log=parts.alarms.log,
        known_tasks=parts.tasks.all,
        run=secrets.token_hex(4),  # in photo addresses, so a cached one is never another database's
    )
    access.protect(app)
    Refusals(app)
    for module in PAGES:
        app.register_blueprint(module.pages)
    app.url_value_preprocessor(_note_station)
    return app


def _note_station(_endpoint: str | None, values: dict[str, int] | None) -> None:
    """The tabs stay with the station that the operator is looking at."""
    g.station = services().fleet.by_id((values or {}).get("station_id", 0))
