"""One Chromium for all the tests, and for each a real broker, station and dashboard."""

import contextlib
from types import SimpleNamespace

import pytest
from gpiozero.pins.mock import MockFactory
from playwright.sync_api import expect

from catchsort.protocol.pairing import station_key
from tests.support.browser import chromium
from tests.support.dashboard import dashboard
from tests.support.models import colour_model
from tests.support.mosquitto import Mosquitto, wait_for
from tests.support.station import HandCamera, running, settings_for

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def tab(browser):
    """Fails the test on a script error, or on a request to anywhere but the dashboard."""
    faults = []
    with browser.new_context(viewport={"width": 1280, "height": 900}) as context:
        context.set_default_timeout(60_000)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda r: r.url.startswith(("http://127.0.0.1:", "data:")) or faults.append(r.url))
        yield page
    assert faults == []


@pytest.fixture
def line(tmp_path):
    """`line.start()` gives a running station, by default paired and with a model. `line.stop()` ends it."""
    with contextlib.ExitStack() as stack:
        broker = stack.enter_context(Mosquitto(tmp_path))
        page = stack.enter_context(dashboard(broker.url, tmp_path / "dashboard"))
        own = stack.enter_context(contextlib.ExitStack())
        line = SimpleNamespace(broker=broker, url=page.url, dashboard=page, stop=own.close)
        line.camera, line.pins, line.state = HandCamera(), MockFactory(), tmp_path / "station"

        def start(paired=True, **settings):
            if paired:
                page.pair("deck-1", station_key(line.state))
            settings = {"model": colour_model(tmp_path / "first.onnx"), **settings}
            settings = settings_for(line.state, broker.url, broker={"photos_per_second": 50}, **settings)
            station = own.enter_context(running(settings, line.camera, line.pins))
            wait_for(page.services.fleet.shown)
            return station

        line.start = start
        yield line
