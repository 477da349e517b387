import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import count, press
from tests.support.dashboard import SICK, Talkers, Webhook, dashboard, ids, matched
from tests.support.mosquitto import Listener, wait_for
from tests.support.station import BLUE, GREEN, RED, blobs, catchsort, write_video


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


def test_a_tap_opens_the_animal_that_was_seen_in_the_tile(tab, line):
    """At 20,000 animals an hour, on the page's clock. Whenever one is seen, a tap 0.6 s later finds it."""
    tiles = """() => [...document.querySelectorAll("#tiles li")].map((tile) => {
        const { x, y, width } = tile.getBoundingClientRect(), picture = tile.querySelector("img");
        const opens = document.elementFromPoint(x + width / 2, y + 30).closest("a")?.href;
        return { x, y, opens, seen: picture?.checkVisibility({ visibilityProperty: true }) };
    })"""
    with Talkers(line.broker.url) as talkers:
        talkers.report()
        for _ in range(7):
            talkers.count(photo=True)
        matched(line.dashboard, 7)
        tab.clock.install(time=0)
        tab.goto(line.url)
        tab.clock.pause_at(1000)
        looks = []
        for step in range(36):
            for _ in range(2):
                talkers.count(photo=True, **SICK if step % 9 == 0 else {})
            matched(line.dashboard, 9 + 2 * step)
            tab.clock.run_for(300)
            tab.evaluate("fetch('/alerts').then(() => {})")  # the page's own request gets its turn
            looks.append(tab.evaluate(tiles))
    for before, later in zip(looks, looks[2:], strict=False):
        for tile, tapped in zip(before, later, strict=True):
            assert (tile["x"], tile["y"]) == (tapped["x"], tapped["y"])
            assert not tile["seen"] or tile["opens"] == tapped["opens"]
    assert len({tile["opens"] for look in looks for tile in look}) >= 10
    tile = next(tile for tile in looks[-1] if tile["seen"])
    tab.mouse.click(tile["x"] + 20, tile["y"] + 30)
    expect(tab).to_have_url(tile["opens"])


def test_an_alarm_stays_in_view_and_in_the_title_until_it_is_acknowledged(tab, line):
    tab.set_viewport_size({"width": 360, "height": 740})
    with Talkers(line.broker.url) as talkers, Webhook() as phone:
        tab.goto(line.url)
        press(tab, "Alarms")
        tab.get_by_label("Address").fill("json:/127.0.0.1")
        press(tab, "Add")
        expect(tab.get_by_text("not an address")).to_be_visible()
        expect(tab.get_by_label("Address")).to_have_value("json:/127.0.0.1")
        tab.get_by_label("Address").fill(phone.address)
        press(tab, "Add")
        press(tab, "Send a test")
        expect(tab.get_by_text("Sent a test")).to_be_visible()
        talkers.report()
        talkers.count()
        wait_for(line.dashboard.services.fleet.shown)
        tab.goto(line.url)
        for _ in range(40):
            talkers.count(**SICK)
        expect(tab).to_have_title("(1) Alarm · deck-1 · Catchsort")
        tab.locator(".vitals").scroll_into_view_if_needed()
        expect(tab.get_by_text("Alarm, deck-1")).to_be_in_viewport()
        press(tab, "Acknowledge")
        expect(tab).to_have_title("deck-1 · Catchsort")
        expect(tab.get_by_text("Acknowledged, and still so")).to_be_attached()
        wait_for(
            lambda: [each["title"] for each in phone.messages] == ["Catchsort test", "Alarm, deck-1: sick"]
        )


@pytest.mark.parametrize("text_px", [16, 28])
def test_every_page_fits_a_phone_and_a_glove(tab, line, text_px):
    tab.set_viewport_size({"width": 360, "height": 740})
    tab.context.new_cdp_session(tab).send("Page.setFontSizes", {"fontSizes": {"standard": text_px}})
    name, parts = "W" * 64, line.dashboard.services
    with Talkers(line.broker.url) as talkers:
        for station, animal in zip((name, "deck-2"), ids("random"), strict=False):
            line.dashboard.pair(station, "0" * 20)
            talkers.report(station, lot=name, tasks={"disease": ["none", name, "other"]})
            talkers.count(
                station, id=animal, lot=name, photo=True, weight_g=9, disease=name, disease_p=1, **SICK
            )
        talkers.report("deck-2", state="offline", reason="connection lost")
        matched(line.dashboard, 2)
    parts.labels.label(1, "health", "sick", queue="random")
    parts.labels.label(1, "disease", name, queue="random")
    parts.logbook.describe(1, name, name, name)
    wait_for(parts.alarms.log.unseen)
    small = """[...document.querySelectorAll("button, .button, nav a, input, select, summary")]
        .filter((each) => each.offsetParent && Math.min(each.offsetWidth, each.offsetHeight) < 48)
        .map((each) => each.outerHTML)"""
    too_wide = """[...document.querySelectorAll("body *")]
        .filter((each) => each.getBoundingClientRect().right > 360).slice(0, 3)
        .map((each) => each.outerHTML.slice(0, 100))"""
    for path in (
        *("", "alarms", "lots", "lots/1", "lots/1/animals", "lots/2/continue", "photos/1", "grades", "tanks"),
        *(f"tank?name={name}", "review", "review?task=disease", "tasks", "learn", "setup"),
        *(f"stations/1{page}" for page in ("", "/lot", "/models", "/setup")),
    ):
        assert tab.goto(line.url + path).ok
        assert tab.evaluate("getComputedStyle(document.documentElement).fontSize") == f"{text_px}px"
        assert tab.evaluate("document.documentElement.scrollWidth") == 360, (path, tab.evaluate(too_wide))
        assert tab.evaluate(small) == []
    press(tab, "Night")
    tab.reload()
    expect(tab.locator("body")).to_have_css("background-color", "rgb(6, 7, 8)")
