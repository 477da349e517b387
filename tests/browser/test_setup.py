import itertools
import re
import time

import pytest
from playwright.sync_api import expect

from catchsort.protocol.commands import Setup
from catchsort.protocol.pairing import show_code, station_key
from tests.support.mosquitto import Listener, wait_for
from tests.support.station import GREEN, blobs

GATE = {"distance_mm": 200, "pins": {"pass": 17, "reject": 27}}
SECTIONS = [
    {"from_mm": 0, "to_mm": 100, "pins": {"pass": 17, "reject": 27}},
    {"from_mm": 100, "to_mm": 240, "pins": {"pass": 22, "reject": 23}},
]


def press(tab, name):
    tab.get_by_role("button", name=name, exact=True).click()


def at(tab, x, y):
    box = tab.locator("#picture").bounding_box()
    return box["x"] + x * box["width"] / 320, box["y"] + y * box["height"] / 120


def open_set_up(tab, line, colour=None):
    line.camera.play(blobs(itertools.repeat(colour)))
    tab.goto(line.url + "setup")
    expect(tab.locator("#picture")).to_have_attribute("viewBox", "0 0 320 120")


def save(tab):
    press(tab, "Save")
    expect(tab.get_by_text("The station uses it now")).to_be_visible()


def test_pairing_and_marking_the_belt(tab, line):
    station = line.start(paired=False)
    line.camera.play(blobs(itertools.repeat(GREEN)))
    tab.goto(line.url + "setup")
    tab.get_by_label("Pairing code").fill("00000-00000-00000-00000")
    press(tab, "Pair")
    expect(tab.get_by_text("not the pairing code")).to_be_visible()
    tab.get_by_label("Pairing code").fill(show_code(station_key(line.state)).lower())
    press(tab, "Pair")
    expect(tab.locator("#boxes")).to_have_attribute("d", re.compile("M"))

    tab.mouse.click(*at(tab, 100, 40))
    tab.mouse.click(*at(tab, 130, 70))
    press(tab, "Save")
    expect(tab.locator("#saved")).to_have_class("note bad")
    assert station.choices.setup.region is None

    tab.mouse.move(*at(tab, 310, 115))
    tab.mouse.down()
    tab.mouse.move(*at(tab, 10, 5), steps=3)
    tab.mouse.up()
    press(tab, "Let the station learn it")
    press(tab, "Known length")
    for x in (20, 60):
        tab.mouse.click(*at(tab, x, 60))
    press(tab, "Clear the ruler")
    expect(tab.locator("#ruler")).to_have_attribute("d", "")
    for x in (100, 200):
        tab.mouse.click(*at(tab, x, 60))
    press(tab, "Save")
    expect(tab.get_by_text("Type the length")).to_be_visible()
    tab.get_by_label("Its length").fill("150")
    save(tab)
    setup = station.choices.setup
    assert (setup.region, setup.direction) == ((10, 5, 300, 110), None)
    assert setup.mm_per_px == pytest.approx(1.5, rel=0.01)


def test_saving_from_a_held_picture_keeps_a_colleagues_newer_scale(tab, line):
    station = line.start(belt={"mm_per_px": 0.5})
    open_set_up(tab, line)
    press(tab, "Hold picture")
    tab.route("**/snapshot", lambda route: route.abort())
    expect(tab.locator("#camera-fault")).to_be_visible()
    station.choices.apply(Setup(mm_per_px=0.6), ["mm_per_px"])
    press(tab, "Left")
    save(tab)
    assert station.choices.setup == Setup(direction="left", mm_per_px=0.6)


def test_on_a_phone_a_swipe_scrolls_and_two_taps_mark(browser, line):
    line.start()
    with browser.new_context(viewport={"width": 360, "height": 640}, has_touch=True, is_mobile=True) as phone:
        tab = phone.new_page()
        open_set_up(tab, line)
        x, y = at(tab, 200, 110)
        touch = phone.new_cdp_session(tab)
        for step, kind in enumerate(["touchStart", *["touchMove"] * 8]):
            point = {"x": x - 5 * step, "y": y - 12 * step}
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
        wait_for(lambda: tab.evaluate("scrollY") > 0)
        touch.send("Input.dispatchTouchEvent", {"type": "touchCancel", "touchPoints": []})
        expect(tab.locator("#region")).to_have_attribute("d", "M0 0h320v120h-320z")
        expect(tab.locator("#save")).to_be_disabled()
        for corner in ((20, 10), (300, 110)):
            tab.touchscreen.tap(*at(tab, *corner))
        expect(tab.locator("#save")).to_be_enabled()


def test_each_section_is_drawn_and_tested(tab, line):
    station = line.start(gate={"distance_mm": 200, "sections": SECTIONS}, belt={"mm_per_px": 2})
    open_set_up(tab, line)
    expect(tab.locator("#strips")).to_have_attribute("d", "M0 0h320v50h-320zM0 50h320v70h-320z")
    line.camera.wait_for_reads(60)  # until it has learnt the belt, the station takes specks for things
    wait_for(lambda: not station.pipeline.sorter.loaded(time.monotonic()))
    pins = {number: line.pins.pin(number) for number in (17, 27, 22, 23)}
    for pin in pins.values():
        pin.clear_states()
    press(tab, "2")
    expect(tab.locator("#strip")).to_have_attribute("d", "M0 50h320v70h-320z")
    press(tab, "Open reject")
    expect(tab.locator("#fired")).to_contain_text("opened reject in section 2")
    wait_for(lambda: not pins[23].state)
    assert [number for number, pin in pins.items() if any(change.state for change in pin.states)] == [23]


def test_the_gate_is_tested_without_a_picture_and_never_by_a_stalled_tap(tab, line, monkeypatch):
    line.start(gate=GATE)
    pin = line.pins.pin(27)
    tab.goto(line.url + "setup")
    expect(tab.locator("#camera-fault")).to_contain_text("no picture")

    stalled = []
    tab.route("**/gate", lambda route: stalled.append(route), times=1)
    press(tab, "Open reject")
    expect(tab.locator("#fired")).to_contain_text("Opening reject")
    with Listener(line.broker.url) as heard:
        time.sleep(5)  # the tablet's stall, as long as a gate test may take
        wait_for(lambda: tab.title() and stalled)
        stalled[0].continue_()
        expect(tab.locator("#fired")).to_contain_text("nothing was done")
        assert not any("test_gate" in command["body"] for command in heard.payloads("command"))
    assert not any(change.state for change in pin.states)

    press(tab, "Open reject")
    expect(tab.locator("#fired")).to_contain_text("opened reject")
    assert any(change.state for change in pin.states)

    def stuck(_state):
        raise OSError("the pin is gone")

    wait_for(lambda: not pin.state)
    with monkeypatch.context() as patch:
        patch.setattr(pin, "_set_state", stuck)
        press(tab, "Open reject")
        expect(tab.locator("#fired")).to_have_class("note bad")
