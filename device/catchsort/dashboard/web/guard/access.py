"""Who may use the page: the right host name, a login if there is a password, and no other site's forms."""

import ipaddress
import logging
import re
import secrets
import socket
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn
from urllib.parse import urlsplit

from flask import Flask, Response, abort, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from flask_wtf.csrf import CSRFError, CSRFProtect
from limits import RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import MovingWindowRateLimiter
from werkzeug.urls import iri_to_uri

from catchsort.core.disk.files import write_whole
from catchsort.core.errors import SettingsError
from catchsort.dashboard.web.guard.logins import LIFETIME_S, Logins
from catchsort.dashboard.web.guard.taps import CLOCK_HEADER, clock

log = logging.getLogger(__name__)

GUESSES_OF_ONE, GUESSES_OF_ALL = RateLimitItemPerMinute(10), RateLimitItemPerMinute(50)
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none';"
    " form-action 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")


def is_loopback(host: str) -> bool:
    address = _address(host)
    return host == "localhost" or (address is not None and address.is_loopback)


class Access:
    def __init__(self, state: Path, password_file: Path | None, names: Sequence[str]) -> None:
        self._logins = None if password_file is None else Logins(state, password_file)
        own = socket.gethostname()
        self._names = {name.lower().rstrip(".") for name in (*names, own, f"{own.partition('.')[0]}.local")}
        self._guesses = MovingWindowRateLimiter(MemoryStorage())
        self._guessing = threading.Lock()
        self._csrf = CSRFProtect()
        self._key_file = state / "session-key"
        if not self._key_file.exists() or not self._key_file.stat().st_size:
            write_whole(self._key_file, secrets.token_hex())

    def protect(self, app: Flask) -> None:
        app.config.update(
            SECRET_KEY=self._key_file.read_bytes(),
            PERMANENT_SESSION_LIFETIME=LIFETIME_S,
            WTF_CSRF_CHECK_DEFAULT=False,  # `_check` reads a form only once its sender is known
            WTF_CSRF_FIELD_NAME="token",
            WTF_CSRF_HEADERS=["X-Token"],
            WTF_CSRF_TIME_LIMIT=None,  # a page stays open for weeks
        )
        self._csrf.init_app(app)
        app.jinja_env.globals.update(clock=clock, has_password=self._logins is not None)
        app.before_request(self._check)
        app.after_request(_add_headers)
        app.add_url_rule("/login", "login", self._login, methods=["GET", "POST"])
        app.add_url_rule("/logout", "logout", self._logout, methods=["POST"])

    def _check(self) -> ResponseReturnValue | None:
        self._check_host()
        if request.endpoint == "static":
            return None
        if self._logins is not None and (refusal := self._check_login(self._logins)):
            return refusal
        if request.method not in ("GET", "HEAD"):
            self._check_form()
        return None

    def _check_host(self) -> None:
        """DNS rebinding brings a hostile page's own name here. A bare address cannot be rebound."""
        try:
            host = (urlsplit(f"//{request.headers.get('Host', '')}").hostname or "").rstrip(".")
        except ValueError:
            host = ""
        known = self._logins is not None and (_address(host) is not None or host in self._names)
        if not (known or is_loopback(host)):
            _stop(
                400, "Unknown host name. Use the address, or start the dashboard with --name and a password."
            )

    def _check_login(self, logins: Logins) -> ResponseReturnValue | None:
        try:
            if logins.holds(str(session.get("in"))):
                return None
        except SettingsError as error:
            log.error("%s", error)
            _stop(503, "Nobody can log in: the password file is missing, or holds under 8 characters.")
        if "in" in session:
            session.clear()
        if request.endpoint == "login":
            return None
        if request.blueprint == "tools":
            basic = request.authorization
            if basic is not None and self._is_password(logins, basic.password or ""):
                return None
            return "Give the dashboard's password.\n", 401, {"WWW-Authenticate": 'Basic realm="Catchsort"'}
        if request.is_json:
            return {"error": "You are logged out. Reload the page."}, 401
        return redirect(url_for("login", next=_page_asked_for()))

    def _check_form(self) -> None:
        """Logging in needs no token, which would only turn away a form that has been open for long."""
        origin = request.headers.get("Origin", request.host_url).partition("//")[2].rstrip("/")
        if origin != request.host or request.headers.get("Sec-Fetch-Site", "same-origin") != "same-origin":
            abort(403, "This form came from another site.")
        if request.endpoint != "login":
            try:
                self._csrf.protect()
            except CSRFError:
                abort(403, "This form is out of date. Go back, and reload the page.")

    def _login(self) -> ResponseReturnValue:
        logins, wanted = self._logins, request.args.get("next", "")
        if logins is not None and (request.method == "POST" or "in" not in session):
            if request.method != "POST":
                return render_template("login.html")
            if not self._is_password(logins, request.form.get("password", "")):
                return render_template("login.html", wrong=True), 401
            if "in" not in session:  # a second tab must not void the forms of the first
                session.clear()
                session["in"], session.permanent = logins.begin(), True
        return redirect(wanted if OWN_PATH.fullmatch(wanted) else url_for("live.home"))

    def _logout(self) -> ResponseReturnValue:
        if self._logins is not None:
            self._logins.end(session["in"])
        session.clear()
        return redirect(url_for("login"))

    def _is_password(self, logins: Logins, guess: str) -> bool:
        limits = (GUESSES_OF_ONE, str(request.remote_addr)), (GUESSES_OF_ALL, "all")
        with self._guessing:
            if not all(self._guesses.test(*limit) for limit in limits):
                abort(429, "Too many wrong passwords. Wait a minute.")
            if logins.is_password(guess):
                return True
            for limit in limits:
                self._guesses.hit(*limit)
            return False


def _page_asked_for() -> str | None:
    """For a form, that is the page which held it."""
    url = iri_to_uri(request.url) if request.method == "GET" else request.referrer or ""
    path = "/" + url.split("/", 3)[-1]
    return None if path == "/" else path


def _stop(status: int, message: str) -> NoReturn:
    """In plain text, since a page would show the stations' alarms."""
    abort(Response(f"{message}\n", status, mimetype="text/plain"))


def _add_headers(response: Response) -> Response:
    response.headers.update(HEADERS | {CLOCK_HEADER: clock()})
    response.headers.setdefault("Cache-Control", "no-store")
    return response


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None
