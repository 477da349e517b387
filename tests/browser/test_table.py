"""The screen and the lamp beside a table, from a camera's frames."""

import itertools

import cv2
import numpy as np
from playwright.sync_api import expect

from catchsort.core.types import Frame
from tests.support.mosquitto import wait_for

RED, GREEN = (30, 30, 200), (30, 200, 30)


def test_the_lane_shows_on_the_screen_and_the_lamp_until_the_animal_is_gone(tab, line):
    lying = {}

    def frames():
        for index in itertools.count():
            image = np.full((180, 320, 3), 170, np.uint8)
            for x, colour in list(lying.items()):
                cv2.ellipse(image, (x, 90), (40, 14), 60, 0, 360, colour, -1)
            yield Frame(index, index / 10, image)

    station = line.start(scene="table", gate={"pins": {"pass": 17, "reject": 27}})
    line.camera.play(frames())
    wait_for(lambda: station.pipeline.latest)
    tab.goto(line.url)
    tab.get_by_role("link", name="Show the lane").click()
    for change, words, pins in [
        ({}, ["Ready"], (0, 0)),
        ({220: GREEN}, ["Pass"], (1, 0)),
        ({220: GREEN, 80: RED}, ["Reject", "Pass"], (0, 1)),
        ({}, ["Ready"], (0, 0)),
    ]:
        lying = change
        expect(tab.locator("#lanes .large")).to_have_text(words)
        wait_for(lambda pins=pins: (line.pins.pin(17).state, line.pins.pin(27).state) == pins)
    line.stop()
    expect(tab.locator("#lanes .large")).to_have_text(["Not sorting"])
