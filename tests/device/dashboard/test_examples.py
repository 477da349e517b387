"""The files in examples/, as they are but for addresses and certificates."""

import json
import re
from pathlib import Path

from catchsort.protocol.pairing import station_key
from catchsort.protocol.schemas import PAYLOADS
from catchsort.settings.loading import tomllib
from tests.support.dashboard import Visitor, dashboard
from tests.support.mosquitto import Listener, Mosquitto, wait_for
from tests.support.station import GREEN, HandCamera, blobs, event, running, settings_for

EXAMPLES = Path(__file__).parents[3] / "examples"


def test_the_bridge_carries_events_and_commands_through_an_outage_but_no_photos(tmp_path):
    users, acl = {"boat-1": "change-me", "dashboard": "x"}, (EXAMPLES / "mosquitto/shore.acl").read_text()
    shore, camera = Mosquitto(tmp_path, users=users, acl=acl, persistent=True), HandCamera()
    config = (EXAMPLES / "mosquitto/boat.conf").read_text()
    config = re.sub("address .*\nbridge_cafile .*", f"address 127.0.0.1:{shore.port}", config)
    config = re.sub("restart_timeout .*", "restart_timeout 1", config).replace("persistence true", "")
    ashore = shore.url.replace("//", "//dashboard:x@")
    with (
        shore,
        Mosquitto(tmp_path, config=config, persistent=True) as boat,
        Listener(boat.url) as aboard,
        Listener(ashore, session="office") as landed,
        dashboard(ashore, tmp_path / "shore") as page,
        running(settings_for(tmp_path / "boat", boat.url, broker={"photos_per_second": 50}), camera),
    ):
        visitor = Visitor(page.url)
        wait_for(visitor.stations)
        page.pair("deck-1", station_key(tmp_path / "boat"))
        visitor.post("stations/1/lot", name="from shore")
        shore.stop()
        camera.play(blobs([GREEN] * 2))
        wait_for(lambda: len(aboard.payloads("photo")) == 2)
        shore.start()
        wait_for(lambda: len({each["id"] for each in landed.payloads("animal")}) == 2)
        camera.play(blobs([GREEN]))
        wait_for(lambda: len(aboard.payloads("photo")) == 3 and visitor.total() == 3)
        assert visitor.stations()["deck-1"]["lot"] == "from shore"
        assert landed.payloads("photo") == []


def test_telegraf_and_grafana_name_only_fields_that_are_published():
    config = tomllib.loads((EXAMPLES / "telegraf-grafana/telegraf.conf").read_text())
    for consumer in config["inputs"]["mqtt_consumer"]:
        name = consumer["name_override"]
        assert consumer["topics"] == [f"catchsort/+/{name}"]
        assert {*consumer["tag_keys"], *consumer["json_string_fields"]} <= PAYLOADS[name].model_fields.keys()
    for panel in json.loads((EXAMPLES / "telegraf-grafana/grafana.json").read_text())["panels"]:
        query = panel["targets"][0]["query"]
        (name,) = re.findall(r'FROM "(\w+)"', query)
        assert set(re.findall(r'"(\w+)"', query)) - {name} <= PAYLOADS[name].model_fields.keys()


def test_every_payload_has_a_schema(visitor):
    schemas = {name: json.loads(visitor.open(f"schemas/{name}.json").text) for name in PAYLOADS}
    assert schemas["animal"]["properties"].keys() == event().model_dump().keys()
    assert schemas["status"]["properties"]["state"]["enum"] == ["online", "degraded", "offline"]
