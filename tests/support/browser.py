"""The Chromium on PATH, driven by Playwright."""

import contextlib
import shutil

from playwright.sync_api import sync_playwright

FLAGS = (
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
)


@contextlib.contextmanager
def chromium():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    assert program, "chromium is not installed: `make test` installs it"
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=program, args=FLAGS) as browser,
    ):
        yield browser


def count(tab, name):
    return tab.locator(f'[data-count="{name}"]')


def control(tab, name):
    return tab.get_by_role("button", name=name).or_(tab.get_by_role("link", name=name)).first


def press(tab, name):
    control(tab, name).click()


def double_tap(tab, name, gap_ms):
    """Two taps on one spot, whatever is there by the second."""
    control(tab, name).hover()
    for wait in (gap_ms, 0):
        tab.mouse.down()
        tab.mouse.up()
        tab.wait_for_timeout(wait)
