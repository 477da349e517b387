import csv
import zipfile

import pytest
from playwright.sync_api import expect

from tests.support.browser import count, press
from tests.support.dashboard import NO_MODEL, SICK, Talkers, matched
from tests.support.station import GREEN, RED, blobs


@pytest.fixture
def labels(line):
    """Four photos wait in the Random queue. Gives a function that lists their health labels."""
    with Talkers(line.broker.url) as talkers:
        for _ in range(4):
            talkers.count(photo=True, **NO_MODEL)
        matched(line.dashboard, 4)
    return lambda: [line.dashboard.services.labels.of_photo(photo).get("health") for photo in range(1, 5)]


def showing(tab, text):
    expect(tab.locator(".photo")).to_contain_text(text)
    expect(tab.locator("#review")).not_to_have_attribute("aria-busy", "true")


def test_labelling_by_key_tap_undo_lot_and_own_class(tab, line):
    line.start(model=[]).controls.set_lot("tank")
    line.camera.play(blobs([GREEN, GREEN, RED]))
    matched(line.dashboard, 3)
    tab.goto(line.url + "review")
    assert tab.evaluate("document.documentElement.scrollHeight") == tab.viewport_size["height"]
    first = tab.locator("figcaption").inner_text().strip()
    for key, left in (("h", "2"), ("u", "3")):
        tab.keyboard.press(key)
        expect(count(tab, "random")).to_have_text(left)
        showing(tab, "no.")
    showing(tab, first)
    press(tab, "Sick")
    expect(count(tab, "random")).to_have_text("2")

    press(tab, "Own classes")
    tab.get_by_label("Task").fill("Disease")
    tab.get_by_label("Classes").fill("none\nblack gill")
    press(tab, "Add")
    press(tab, "Label photos")
    press(tab, "black gill")
    expect(count(tab, "random")).to_have_text("2")

    tab.goto(line.url + "lots/1")
    press(tab, "All healthy")
    expect(tab.get_by_role("button", name="All healthy")).to_have_attribute("aria-pressed", "true")
    tab.goto(line.url + "learn")
    with tab.expect_download() as download:
        press(tab, "Download")
    table = zipfile.ZipFile(download.value.path()).read("labels.csv").decode().splitlines()
    rows = [(row["health"], row["disease"], row["chosen"]) for row in csv.DictReader(table)]
    assert rows == [("healthy", "", "lot")] * 2 + [("sick", "black gill", "random")]


def test_a_double_tap_labels_one_animal(tab, line, labels):
    tab.clock.install(time=0)
    tab.goto(line.url + "review")
    tab.clock.pause_at(1000)
    press(tab, "Sick")
    expect(tab.locator(".photo")).to_contain_text("no. 3")
    tab.clock.run_for(500)
    tab.mouse.down()
    tab.mouse.up()
    tab.keyboard.press("s")
    tab.clock.resume()
    showing(tab, "no. 3")
    assert labels() == [None, None, None, "sick"]


def test_two_reviewers_share_the_work(tab, browser, line, labels):
    with browser.new_context() as context:
        other = context.new_page()
        for page, seq in ((tab, 4), (other, 3)):
            page.goto(line.url + "review")
            showing(page, f"no. {seq}")
        press(tab, "Sick")
        showing(tab, "no. 2")
        press(other, "Healthy")
        showing(other, "no. 1")
        press(tab, "Undo")
        showing(tab, "no. 4")
        assert labels() == [None, None, "healthy", None]

        other.goto(line.url + "photos/4")
        press(other, "Healthy")
        expect(other.get_by_role("button", name="Healthy")).to_have_attribute("aria-pressed", "true")
        press(tab, "Sick")
        expect(tab.get_by_text("Theirs is kept")).to_be_visible()
    assert labels() == [None, None, "healthy", "healthy"]


def test_a_label_whose_answer_is_lost_is_not_called_unsaved(tab, line, labels):
    tab.goto(line.url + "review")
    tab.route("**/review/*", lambda route: (route.fetch(max_redirects=0), route.abort()))
    press(tab, "Sick")
    expect(tab.get_by_text("may not have been saved")).to_be_visible()
    tab.unroute_all()
    press(tab, "Sick")
    showing(tab, "no. 3")
    expect(tab.locator("#messages")).to_be_empty()
    assert labels() == [None, None, None, "sick"]


def test_a_few_photos_settle_a_suspicion(tab, line):
    with Talkers(line.broker.url) as talkers:
        talkers.report(health_sick_n=10, health_healthy_n=10)
        for index in range(200):
            talkers.count(photo=index < 32, **SICK if index % 4 == 0 else {})
        matched(line.dashboard, 32)
    tab.goto(line.url)
    expect(count(tab, "total")).to_have_text("200")
    expect(tab.locator("#noticeable")).to_contain_text("would raise an alarm")
    press(tab, "Label 8 photos")
    expect(tab.locator("#settling")).to_contain_text("Each label narrows that")
    for _ in range(3):
        press(tab, "Sick")
    expect(tab.locator("#settling")).to_contain_text("Settled: above 5%")
