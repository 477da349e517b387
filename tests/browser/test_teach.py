import base64
import sys

import cv2
import numpy as np
from playwright.sync_api import expect

from catchsort.core.types import View
from catchsort.model.views.stored_view import encode_view
from catchsort.protocol.photos import Photo
from tests.support.browser import press
from tests.support.dashboard import Talkers, ids, matched
from tests.support.mosquitto import wait_for
from tests.support.station import BLUE, GREEN, RED, blobs

COMMAND = "catchsort.dashboard.teaching.process.COMMAND"
BRIEFLY = """import sys
from catchsort.cli import main
options = {"train": ["--model=texture-nb", "--no-search", "--no-augment"], "export": ["--float"]}
main(sys.argv[1:] + options.get(sys.argv[1], []))"""
"""The real commands, with options that need neither minutes nor a download."""


def photo(colour, seed):
    rng, mask = np.random.default_rng(seed), np.zeros((96, 160), np.uint8)
    cv2.ellipse(mask, (80, 48), (int(rng.integers(45, 70)), int(rng.integers(16, 30))), 0, 0, 360, 255, -1)
    spots = cv2.resize(rng.integers(0, 35, (12, 20, 3), dtype=np.uint8), (160, 96))
    return encode_view(View(np.where(mask[..., None], np.uint8(colour), np.uint8(110)) + spots, mask))


def label_a_week(line, models):
    """60 animals with a health label each, in two lots that were labelled whole for sex."""
    services, names = line.dashboard.services, ids("random")
    with Talkers(line.broker.url) as talkers:
        for number in range(60):
            event = talkers.count("deck-2", id=next(names), lot=f"tank {number // 30}", **models)
            jpeg = photo(RED if number % 2 else (GREEN, BLUE)[number // 30], number)
            talkers.say("photo", Photo(**event.model_dump(), jpeg=base64.b64encode(jpeg)))
        matched(line.dashboard, 60)
    for row in services.database.rows(
        "SELECT p.id, p.lot, e.seq FROM photos p JOIN events e ON e.id = p.event"
    ):
        services.labels.label(row["id"], "health", "healthy" if row["seq"] % 2 else "sick", queue="random")
        services.labels.label_lot(row["lot"], "sex", "male" if row["seq"] <= 30 else "female")


def test_from_labels_of_mixed_kinds_to_a_trained_and_installed_model(tab, line, monkeypatch):
    monkeypatch.setattr(COMMAND, (sys.executable, "-c", BRIEFLY))
    station = line.start()
    (first,) = station.registry.models().ids
    label_a_week(line, {"health_model": first, "sex_model": first})
    tab.goto(line.url + "stations/1/models")
    press(tab, "Teach a model")
    expect(tab.get_by_text("30 healthy, 30 sick")).to_be_visible()
    expect(tab.get_by_text("30 female, 30 male")).to_be_visible()
    press(tab, "Train a new model")
    expect(tab.locator("#training progress")).to_be_visible()
    expect(tab.locator("#training progress")).to_be_hidden(timeout=600_000)
    expect(tab.locator("#taught")).to_contain_text("from 48 photos")
    # The events say that the model in use passed every animal.
    expect(tab.get_by_role("row", name="Sick that pass, of 6").get_by_role("cell").first).to_have_text("6")

    press(tab, "Install on deck-1")
    expect(tab.locator("#change")).to_have_attribute("data-change", "done")
    taught = line.dashboard.services.teacher.taught
    assert station.registry.models().ids == (taught.id,)
    tab.goto(line.url + "stations/1/teach")
    expect(tab.get_by_text("deck-1 uses this model")).to_be_visible()
    assert sorted(path.suffix for path in line.dashboard.services.teacher.folder.iterdir()) == [
        ".json",
        ".onnx",
    ]


def test_the_first_week_leads_to_training_which_can_be_cancelled(tab, line, monkeypatch):
    script = """import sys, time
print('{"stage": "learning", "done": 0.5}', file=sys.stderr, flush=True)
time.sleep(600)"""
    monkeypatch.setattr(COMMAND, (sys.executable, "-c", script))
    services = line.dashboard.services
    line.start(model=[], belt={"mm_per_px": 2})
    line.camera.play(blobs([GREEN]))
    matched(line.dashboard, 1)
    wait_for(lambda: services.orders.setups)
    tab.goto(line.url + "stations/1")
    tab.get_by_text("3 of 6 steps done. Next: Label 100 sick").click()
    press(tab, "Teach a model")
    press(tab, "Train a new model")
    expect(tab.locator("#training")).to_contain_text("No photo has a label yet")

    services.labels.label(1, "health", "healthy", queue="random")
    press(tab, "Train a new model")
    expect(tab.locator("#training")).to_contain_text("Learning…")
    tab.on("dialog", lambda question: question.accept())
    press(tab, "Cancel")
    expect(tab.locator("#training")).to_contain_text("Cancelled")
    assert list(services.teacher.folder.iterdir()) == []

    services.teacher.available = False
    services.tasks.add("shell", ["soft", "hard"])
    tab.reload()
    assert "--out run --task shell\ncatchsort export run" in tab.locator("pre").inner_text()
    tab.goto(line.url + "stations/1")
    tab.locator("#first-week summary").click()
    press(tab, "Hide this list")
    expect(tab.locator("#first-week")).to_have_count(0)
