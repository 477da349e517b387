"""Shows why a request was refused, and gives a refused form back with what was typed into it."""

import sqlite3

from flask import Flask, flash, g, render_template, request
from flask.typing import ResponseReturnValue
from werkzeug.datastructures import MultiDict
from werkzeug.exceptions import HTTPException

from catchsort.core.errors import CatchsortError
from catchsort.dashboard.web.context import back, visitor

MOST_KEPT = 50


class Refusals:
    """The forms stay on the server: they may hold secrets, or more than fits in a cookie."""

    def __init__(self, app: Flask) -> None:
        self._forms: dict[str, MultiDict[str, str]] = {}
        app.register_error_handler(CatchsortError, self._refused)
        app.register_error_handler(sqlite3.OperationalError, self._refused)
        app.register_error_handler(HTTPException, _http_error)
        app.jinja_env.globals["typed"] = self._typed

    def _refused(self, error: Exception) -> ResponseReturnValue:
        message = (
            str(error) if isinstance(error, CatchsortError) else f"The dashboard's database failed: {error}."
        )
        if request.is_json:
            return {"error": message}, 409
        if request.method != "POST":
            return render_template("error.html", message=message), 500
        flash(message, "bad")
        self._forms = dict(list(self._forms.items())[-MOST_KEPT:]) | {visitor(): request.form}
        return back()

    def _typed(self, name: str, default: object = "") -> object:
        """What the field held if its form has just been refused."""
        if "typed" not in g:
            g.typed = {} if "X-Poll" in request.headers else self._forms.pop(visitor(), {})
        return g.typed.get(name, default)


def _http_error(error: HTTPException) -> ResponseReturnValue:
    if request.is_json:
        return {"error": error.description}, error.code or 500
    return render_template("error.html", message=error.description), error.code or 500
