import csv
import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import count, double_tap, press
from tests.support.dashboard import SICK, Talkers, matched
from tests.support.mosquitto import wait_for
from tests.support.station import BLUE, GREEN, RED, blobs


def test_a_lot_its_report_and_its_files(tab, line, tmp_path):
    line.start(belt={"mm_per_px": 2})
    tab.goto(line.url)
    press(tab, "New lot")
    tab.get_by_label("Name").fill("<Tromsø> 虾 07")
    tab.get_by_label("Tank").fill("Merd 2")
    tab.get_by_label("Notes").fill("Calm sea")
    press(tab, "Start lot")
    expect(tab.get_by_text("<Tromsø> 虾 07")).to_be_visible()
    line.camera.play(blobs([GREEN, RED, BLUE, BLUE]))
    expect(count(tab, "total")).to_have_text("4")
    matched(line.dashboard, 4)
    press(tab, "End lot")
    expect(tab.get_by_role("heading", level=1)).to_have_text("<Tromsø> 虾 07")
    expect(count(tab, "share")).to_have_text("19%")
    expect(tab.get_by_text("0 not judged")).to_be_visible()
    with tab.expect_download() as download:
        press(tab, "CSV")
    assert download.value.suggested_filename == "deck-1__Tromsø__虾_07.csv"
    with download.value.path().open(encoding="utf-8-sig") as file:
        rows = [(row["lot"], row["lane"]) for row in csv.DictReader(file)]
    assert rows == [("<Tromsø> 虾 07", lane) for lane in ("pass", "reject", "pass", "pass")]
    assert len(re.findall(rb"/Type /Page\b", tab.pdf(format="A4"))) == 1

    with tab.expect_download() as download:
        press(tab, "Report to send")
    download.value.save_as(tmp_path / "report.html")
    with tab.context.browser.new_context(offline=True, java_script_enabled=False) as vet:
        sent = vet.new_page()
        sent.goto((tmp_path / "report.html").as_uri())
        expect(sent.get_by_text("Calm sea")).to_be_visible()
        assert sent.get_by_alt_text("Animal 2").evaluate("(picture) => picture.naturalWidth") > 0

    tab.goto(line.url + "lots/new")
    expect(tab.get_by_label("Name")).to_have_value("<Tromsø> 虾 08")
    expect(tab.get_by_label("Tank")).to_have_value("Merd 2")
    tab.get_by_label("Name").fill(" <Tromsø>  虾 07")
    tab.get_by_label("Notes").fill("A long note")
    press(tab, "Start lot")
    expect(tab.get_by_text("already a lot called")).to_be_visible()
    expect(tab.get_by_label("Notes")).to_have_value("A long note")


def test_a_double_tap_ends_a_lot_once_and_continuing_asks_first(tab, line):
    controls, parts = line.start().controls, line.dashboard.services
    controls.set_lot("first")
    line.camera.play(blobs([GREEN]))
    matched(line.dashboard, 1)
    wait_for(lambda: parts.fleet.by_id(1).lot == "first")
    for page in ("", "lots/1"):
        tab.goto(line.url + page)
        double_tap(tab, "End lot", 350)
        expect(tab.get_by_role("link", name="Continue lot")).to_be_visible()
        press(tab, "All sick")
        expect(tab.get_by_role("button", name="All sick")).to_have_attribute("aria-pressed", "true")
        expect(tab.get_by_text("Running")).to_be_hidden()
        controls.set_lot("second")
        wait_for(lambda: parts.fleet.by_id(1).lot == "second")
        press(tab, "Continue lot")
        expect(tab.get_by_text("The new ones do not get it")).to_be_visible()
        press(tab, "End second and continue")
        expect(tab.locator(".name")).to_have_text("first")
    line.camera.play(blobs([GREEN]))
    matched(line.dashboard, 2)
    assert [example.photo for example in parts.dataset.examples()] == [1]


def test_a_tank_is_charted_and_any_animal_can_be_found_and_relabelled(tab, line):
    with Talkers(line.broker.url) as talkers:
        for week in (1, 2):
            for seq in range(4):
                sizes = {"length_mm": 80 + 10 * week + seq, "weight_g": 10 * week}
                time = f"2027-01-0{week}T00:00:00Z"
                talkers.count(lot=f"week {week}", time=time, photo=True, **sizes, **SICK if seq == 1 else {})
        matched(line.dashboard, 8)
    for lot in (1, 2):
        tab.goto(f"{line.url}lots/{lot}")
        tab.get_by_label("Tank").fill("Tank 3")
        press(tab, "Save")
        expect(tab.get_by_text("Saved.")).to_be_visible()
    press(tab, "Size grades")
    tab.get_by_label("Name of grade 1").fill("Large")
    tab.get_by_label("Grade 1 from").fill("103")
    press(tab, "Save")
    expect(tab.locator("#grades tr").last).to_have_text(re.compile(r"Large\s*from 103 mm\s*1\s*25%"))
    press(tab, "Tank 3")
    expect(tab.get_by_role("heading", level=1)).to_have_text("Tank 3")
    tab.wait_for_load_state()
    series = "(id) => Chart.getChart(document.querySelector(`#${id} canvas`)).data.datasets[0].data"
    drawn = [tab.evaluate(series, name) for name in ("sick", "count", "length", "weight")]
    assert drawn == [pytest.approx([25, 25]), [4, 4], [91.5, 101.5], [10, 20]]

    press(tab, "week 1")
    press(tab, "All animals")
    tab.get_by_label("Lane").select_option("reject")
    press(tab, "Show")
    expect(tab.locator(".animals li")).to_have_count(1)
    tab.get_by_alt_text("Animal 2").click()
    for label in ("Sick", "Healthy"):
        press(tab, label)
        expect(tab.get_by_role("button", name=label)).to_have_attribute("aria-pressed", "true")
    press(tab, "All animals")
    expect(tab.locator(".animals li")).to_have_text([re.compile("Label: healthy")])
