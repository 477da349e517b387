"""Who may use the page: the right host name, a login if there is a password, and no other site's forms."""

import hmac
import ipaddress
import secrets
import socket
import threading
import time
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit

from flask import Flask, Response, abort, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from catchsort.core.files import write_whole

GUESSES, GUESS_WINDOW_S = 10, 60
"""For each address; all addresses together get five times as many."""
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none';"
    " form-action 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def is_loopback(host: str) -> bool:
    address = _address(host)
    return host == "localhost" or (address is not None and address.is_loopback)


def csrf_token() -> str:
    if "token" not in session:
        session["token"] = secrets.token_urlsafe()
    return str(session["token"])


class Access:
    def __init__(self, state: Path, password: str | None, names: Sequence[str]) -> None:
        self.password = password
        own = socket.gethostname()
        self._names = {name.lower().rstrip(".") for name in (*names, own, f"{own.partition('.')[0]}.local")}
        self._guesses: deque[tuple[float, str | None]] = deque()
        self._lock = threading.Lock()
        file = state / "session-key"
        if not file.exists() or not file.stat().st_size:
            write_whole(file, secrets.token_hex())
        # With the password in the key, changing it logs everyone out.
        self._session_key = hmac.digest(file.read_bytes(), (password or "").encode(), "sha256")

    def protect(self, app: Flask) -> None:
        app.secret_key = self._session_key
        app.before_request(self._check)
        app.after_request(_add_headers)
        app.add_url_rule("/login", "login", self._login, methods=["GET", "POST"])
        app.add_url_rule("/logout", "logout", _logout, methods=["POST"])

    def _check(self) -> ResponseReturnValue | None:
        self._check_host()
        if request.endpoint == "static":
            return None
        if self.password is not None and not session.get("in") and request.endpoint != "login":
            if request.blueprint != "tools":
                return redirect(url_for("login"))
            basic = request.authorization
            if basic is None or not self._is_password(basic.password or ""):
                return (
                    "Give the dashboard's password.\n",
                    401,
                    {"WWW-Authenticate": 'Basic realm="Catchsort"'},
                )
        if request.method not in ("GET", "HEAD"):
            token = request.headers.get("X-Token") or request.form.get("token", "")
            foreign = request.headers.get("Sec-Fetch-Site", "same-origin") != "same-origin"
            if foreign or not hmac.compare_digest(token.encode(), csrf_token().encode()):
                abort(403, "This form is out of date, or came from another site. Reload the page.")
        return None

    def _check_host(self) -> None:
        """DNS rebinding brings a hostile page's own name here. A bare address cannot be rebound."""
        try:
            host = (urlsplit(f"//{request.headers.get('Host', '')}").hostname or "").rstrip(".")
        except ValueError:
            host = ""
        known = self.password is not None and (_address(host) is not None or host in self._names)
        if not (known or is_loopback(host)):
            message = (
                "Unknown host name. Use the address, or start the dashboard with --name and a password.\n"
            )
            abort(Response(message, 400, mimetype="text/plain"))

    def _login(self) -> ResponseReturnValue:
        wrong = request.method == "POST" and not self._is_password(request.form.get("password", ""))
        if self.password is not None and (request.method != "POST" or wrong):
            return render_template("login.html", wrong=wrong), 401 if wrong else 200
        session.clear()
        session["in"], session.permanent = True, True
        return redirect(url_for("live.home"))

    def _is_password(self, guess: str) -> bool:
        with self._lock:
            now, guesses = time.monotonic(), self._guesses
            while guesses and now - guesses[0][0] > GUESS_WINDOW_S:
                guesses.popleft()
            own = sum(address == request.remote_addr for _, address in guesses)
            if own >= GUESSES or len(guesses) >= 5 * GUESSES:
                abort(429, "Too many wrong passwords. Wait a minute.")
            right = hmac.compare_digest(guess.encode(), (self.password or "").encode())
            if not right:
                guesses.append((now, request.remote_addr))
            return right


def _logout() -> ResponseReturnValue:
    session.clear()
    return redirect(url_for("login"))


def _add_headers(response: Response) -> Response:
    response.headers.update(HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")
    return response


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None
