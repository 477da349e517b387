import csv
import re
import zipfile

import pytest
from playwright.sync_api import expect

from tests.support.dashboard import SICK, Talkers, dashboard
from tests.support.mosquitto import Listener, wait_for
from tests.support.station import BLUE, GREEN, RED, blobs, catchsort, write_video


def count(tab, name):
    return tab.locator(f'[data-count="{name}"]')


def press(tab, name):
    tab.get_by_role("button", name=name).or_(tab.get_by_role("link", name=name)).first.click()


def test_live_counts_photos_and_charts(tab, line):
    tab.goto(line.url)
    expect(tab.get_by_text("No station yet")).to_be_visible()
    line.start(belt={"mm_per_px": 2})
    line.camera.play(blobs([GREEN, RED, BLUE]))
    for name, text in {"total": "3", "lane-pass": "2", "lane-reject": "1", "sex-female": "1"}.items():
        expect(count(tab, name)).to_have_text(text)
    expect(tab.locator(".animals img")).to_have_count(3)
    series = "(id) => Chart.getChart(document.querySelector(`#${id} canvas`)).data.datasets[0].data"
    assert sum(tab.evaluate(series, "lengths")) == 3
    assert tab.evaluate(series, "trend")[0] == pytest.approx(100 * (1 / 3 - 0.1) / 0.8)
    tab.get_by_alt_text("Animal 2").click()
    expect(tab.get_by_alt_text("with the evidence outlined")).not_to_have_js_property("naturalWidth", 0)


def test_a_killed_station_goes_offline_and_looks_stale(tab, line, tmp_path):
    video = write_video(tmp_path / "belt.avi", blobs([GREEN, *[None] * 5]), fps=1)
    options = "--source", video, "--broker", line.broker.url, "--station", "deck-1", "--state", line.state
    with Listener(line.broker.url) as heard, catchsort("run", *options) as process:
        tab.goto(line.url)
        expect(tab.locator("[data-state]")).to_have_text(re.compile("Online|Degraded"))
        expect(tab.locator("#figures")).to_have_css("filter", "none")
        process.kill()
        expect(tab.locator("[data-state]")).to_have_text("Offline")
        expect(tab.locator("#figures")).to_have_css("filter", "grayscale(1)")
        expect(tab.get_by_text("Alarm, deck-1")).to_be_visible()
        wait_for(lambda: heard.payloads("alarm")[-1]["quiet"])


def test_a_page_that_loses_the_dashboard_says_so(tab, line, tmp_path):
    (tmp_path / "password").write_text("open sesame")
    with dashboard(line.broker.url, tmp_path / "other", password_file=tmp_path / "password") as other:
        tab.goto(other.url)
        tab.get_by_label("Password").fill("open sesame")
        press(tab, "Log in")
        expect(tab.get_by_text("No station yet")).to_be_visible()
        expect(tab.get_by_text("Not live")).to_be_hidden()
    expect(tab.get_by_text("Not live")).to_be_visible()


def test_a_lot_its_report_and_its_csv(tab, line):
    line.start(belt={"mm_per_px": 2})
    tab.goto(line.url)
    press(tab, "New lot")
    tab.get_by_label("Name").fill("<Tromsø> 07")
    press(tab, "Start lot")
    expect(tab.get_by_text("<Tromsø> 07")).to_be_visible()
    line.camera.play(blobs([GREEN, RED, BLUE, BLUE]))
    expect(count(tab, "total")).to_have_text("4")
    press(tab, "End lot")
    expect(tab.get_by_role("heading", level=1)).to_have_text("<Tromsø> 07")
    expect(count(tab, "share")).to_have_text("19%")
    expect(tab.get_by_text("0 not judged")).to_be_visible()
    with tab.expect_download() as download:
        press(tab, "CSV")
    with download.value.path().open(encoding="utf-8-sig") as file:
        rows = [(row["lot"], row["lane"]) for row in csv.DictReader(file)]
    assert rows == [("<Tromsø> 07", lane) for lane in ("pass", "reject", "pass", "pass")]
    assert len(re.findall(rb"/Type /Page\b", tab.pdf(format="A4"))) == 1

    tab.goto(line.url + "lots/new")
    expect(tab.get_by_label("Name")).to_have_value("<Tromsø> 08")
    tab.get_by_label("Name").fill(" <Tromsø>  07")
    press(tab, "Start lot")
    expect(tab.get_by_text("already a lot called")).to_be_visible()


def test_labelling_by_key_tap_undo_and_lot(tab, line):
    line.start(model=[]).controls.set_lot("tank")
    line.camera.play(blobs([GREEN, GREEN, RED]))
    wait_for(lambda: line.dashboard.services.queues.waiting("health", "random") == 3)
    tab.goto(line.url + "review")

    def after(left):
        expect(count(tab, "random")).to_have_text(str(left))
        expect(tab.locator("#review")).not_to_have_attribute("aria-busy", "true")

    assert tab.evaluate("document.documentElement.scrollHeight") == tab.viewport_size["height"]
    tab.keyboard.press("h")
    after(2)
    tab.keyboard.press("u")
    after(3)
    expect(tab.get_by_text("no. 3")).to_be_visible()
    press(tab, "Sick")
    after(2)
    tab.goto(line.url + "lots/1")
    press(tab, "All healthy")
    expect(tab.get_by_role("button", name="All healthy")).to_have_attribute("aria-pressed", "true")
    tab.goto(line.url + "learn")
    with tab.expect_download() as download:
        press(tab, "Download")
    table = zipfile.ZipFile(download.value.path()).read("labels.csv").decode().splitlines()
    labels = [(row["health"], row["lot"], row["chosen"]) for row in csv.DictReader(table)]
    assert labels == [("healthy", "tank", "lot")] * 2 + [("sick", "tank", "random")]


def test_every_page_fits_a_phone_and_a_glove(tab, line):
    tab.set_viewport_size({"width": 360, "height": 740})
    name = "W" * 64
    with Talkers(line.broker.url) as talkers:
        for station in (name, "deck-2"):
            line.dashboard.pair(station, "0" * 20)
            talkers.report(station, lot=name)
            talkers.count(station, lot=name, photo=True, **SICK | {"health_model": None})
        wait_for(lambda: line.dashboard.services.queues.waiting("health", "random") == 2)
    small = """[...document.querySelectorAll("button, .button, nav a, input, summary")]
        .filter((each) => each.offsetParent && Math.min(each.offsetWidth, each.offsetHeight) < 48)
        .map((each) => each.outerHTML)"""
    own = [f"stations/1{page}" for page in ("", "/lot", "/models", "/setup")]
    for path in ("", "lots", "lots/1", "review", "learn", "setup", "photos/1", *own):
        assert tab.goto(line.url + path).ok
        assert (path, tab.evaluate("document.documentElement.scrollWidth")) == (path, 360)
        assert tab.evaluate(small) == []
    press(tab, "Night")
    tab.reload()
    expect(tab.locator("body")).to_have_css("background-color", "rgb(6, 7, 8)")
