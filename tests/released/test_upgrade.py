"""A station and a dashboard carry on from the released version's folders, with nothing lost."""

import base64
import csv
import io
import zipfile

import pytest
from gpiozero.pins.mock import MockFactory

from catchsort.settings import load_settings
from tests.support.dashboard import Visitor, dashboard
from tests.support.mosquitto import Listener, Mosquitto, wait_for
from tests.support.released import RELEASED, released_copy, released_json
from tests.support.station import BLUE, HandCamera, blobs, running

EVENTS = released_json("events.json")
PHOTOS = {int(path.stem): path.read_bytes() for path in RELEASED.glob("station/photos/*/*/*.jpg")}


@pytest.fixture
def folder(tmp_path):
    return released_copy(tmp_path)


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as running:
        yield running


def station_in(folder, broker, camera):
    return running(
        load_settings(folder / "catchsort.toml", {"broker.url": broker.url}), camera, MockFactory()
    )


def rows(data):
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"))))


def dataset(data):
    """The photo's bytes and the labels of each animal."""
    archive = zipfile.ZipFile(io.BytesIO(data))
    return {
        row["animal"]: (archive.read(row["file"]), row["health"], row["sex"])
        for row in rows(archive.read("labels.csv"))
    }


def test_the_station_sends_what_was_left_and_goes_on_as_it_was_set_up(folder, broker):
    camera, stream = HandCamera(), EVENTS[0]["stream"]
    with Listener(broker.url) as heard, station_in(folder, broker, camera):
        wait_for(lambda: len(heard.payloads("animal")) == 4 and len(heard.payloads("photo")) == 3)
        asked = f'"station": "deck-1", "stream": "{stream}"'
        heard.client.publish("catchsort/deck-1/resend", f'{{{asked}, "first": 1, "last": 13}}')
        heard.client.publish("catchsort/deck-1/photo-request", f'{{{asked}, "seqs": {list(range(1, 10))}}}')
        wait_for(lambda: heard.payloads("history") and len(heard.payloads("photo")) == 12)
        photos = heard.payloads("photo")
        camera.play(blobs([BLUE, None, None, None, None]))
        wait_for(lambda: len(heard.payloads("animal")) == 5)
    *left, new = heard.payloads("animal")
    for now, then in zip([*left, *heard.payloads("history")[0]["events"]], EVENTS[9:] + EVENTS, strict=True):
        assert now.items() >= then.items()
    assert {each["seq"]: base64.b64decode(each["jpeg"]) for each in photos} == PHOTOS
    assert (new["stream"], new["seq"], new["lot"], new["sex"]) == (stream, 14, "Tank Å", "female")
    assert new["health_model"] == EVENTS[-1]["health_model"]
    assert new["length_mm"] == pytest.approx(EVENTS[-1]["length_mm"], rel=0.1)  # the dashboard's scale
    assert heard.payloads("totals")[-1]["total"] == 10
    assert (folder / "station/pairing-code").read_bytes() == (RELEASED / "station/pairing-code").read_bytes()
    assert not list(folder.glob("**/*damaged*"))


def test_the_dashboard_keeps_every_event_photo_and_label(folder, broker):
    with dashboard(broker.url, folder / "dashboard") as page, Listener(broker.url) as heard:
        visitor = Visitor(page.url)
        for lot in (1, 2):
            before = rows((RELEASED / f"lot-{lot}.csv").read_bytes())
            for now, then in zip(rows(visitor.open(f"lots/{lot}.csv").body), before, strict=True):
                assert now.items() >= then.items()
        status = [each for each in released_json("messages.json") if each["topic"].endswith("/status")][-1]
        heard.client.publish(**status)
        wait_for(lambda: visitor.stations()["deck-1"]["state"] == "online")
        (then,), now = released_json("api-stations.json"), visitor.stations()["deck-1"]
        assert all(now[name] == then[name] for name in ("lot", "total", "health", "sex", "lane"))
        assert now["sick_share"]["value"] == pytest.approx(then["sick_share"]["value"], abs=0.01)
        assert {visitor.open(f"photos/{photo}.jpg").body for photo in range(1, 10)} == {
            PHOTOS[seq] for seq in range(1, 10)
        }
        expected = dataset((RELEASED / "dataset.zip").read_bytes())
        # The release dropped a lot's label for sex from a photo that had its own for health.
        expected[EVENTS[5]["id"]] = PHOTOS[6], "sick", "female"
        assert dataset(visitor.open("dataset.zip").body) == expected
        assert page.services.fleet.by_id(1).alarm_level == 0.12


def test_together_they_catch_up_and_are_still_paired(folder, broker):
    with station_in(folder, broker, HandCamera()), dashboard(broker.url, folder / "dashboard") as page:
        visitor = Visitor(page.url)
        wait_for(lambda: visitor.total() == 9)
        assert [row["id"] for row in rows(visitor.open("lots/2.csv").body)] == [
            each["id"] for each in EVENTS[4:]
        ]
        visitor.post("stations/1/lot", name="after")
        wait_for(lambda: visitor.stations()["deck-1"]["lot"] == "after")
