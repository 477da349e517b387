"""The files in examples/, as they are but for addresses and certificates."""

import json
import re
import subprocess
from pathlib import Path
from types import SimpleNamespace

from catchsort.protocol.pairing import station_key
from catchsort.protocol.schemas import PAYLOADS
from catchsort.settings.loading import tomllib
from tests.support.dashboard import Visitor, dashboard
from tests.support.mosquitto import Listener, Mosquitto, free_port, wait_for
from tests.support.station import GREEN, HandCamera, blobs, event, running, settings_for

EXAMPLES = Path(__file__).parents[3] / "examples"


def example(name, **changes):
    """A mosquitto file with other values for some of its options. None leaves one out."""
    text = (EXAMPLES / "mosquitto" / name).read_text()
    for option, value in changes.items():
        text, found = re.subn(f"(?m)^{option} .*", "" if value is None else f"{option} {value}", text)
        assert found == 1
    return text


def test_the_tls_bridge_carries_events_and_commands_through_an_outage_but_no_photos(tmp_path):
    users, acl = {"boat-1": "change-me", "dashboard": "x"}, (EXAMPLES / "mosquitto/shore.acl").read_text()
    cert, key, port = tmp_path / "shore.pem", tmp_path / "shore.key", free_port()
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=shore"
    files = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", key]
    subprocess.run([*request.split(), *files], check=True, capture_output=True)
    tls = example(
        "shore.conf",
        listener=f"{port} 127.0.0.1",
        certfile=cert,
        keyfile=key,
        password_file=None,
        acl_file=None,
    )
    config = example(
        "boat.conf", address=f"127.0.0.1:{port}", bridge_cafile=cert, restart_timeout=1, persistence=None
    )
    shore, camera = Mosquitto(tmp_path, users=users, acl=acl, config=tls, persistent=True), HandCamera()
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
        wait_for(lambda: aboard.payloads("received"))


def test_telegraf_takes_a_backlog_without_waiting_for_its_timer(tmp_path):
    """The consumer does as Telegraf's mqtt_consumer.go: it acknowledges a batch when it has written it."""
    telegraf = tomllib.loads((EXAMPLES / "telegraf-grafana/telegraf.conf").read_text())
    batch_size, batch = telegraf["agent"].get("metric_batch_size", 1000), []

    def collect(client, _data, message):
        consumer.messages.append(message)
        batch.append(message.mid)
        if len(batch) == batch_size:
            while batch:
                client.ack(batch.pop(0), qos=1)

    with Mosquitto(tmp_path, config=(EXAMPLES / "telegraf-grafana/mosquitto.conf").read_text()) as broker:
        with Listener(broker.url, session="telegraf"):
            pass
        publish = ["mosquitto_pub", "-h", "127.0.0.1", "-p", str(broker.port), "-q", "1", "-l"]
        subprocess.run([*publish, "-t", "catchsort/deck-1/animal"], input=b"{}\n" * 1500, check=True)
        consumer = Listener(broker.url, session="telegraf")
        consumer.client.manual_ack_set(True)
        consumer.client.on_message = collect
        with consumer:
            wait_for(lambda: len(consumer.messages) == 1500)


def test_telegraf_keeps_animals_of_one_moment_apart_but_not_a_repeat():
    telegraf, script = tomllib.loads((EXAMPLES / "telegraf-grafana/telegraf.conf").read_text()), {}
    exec(telegraf["processors"]["starlark"][0]["source"], script)  # Starlark is a part of Python
    times = [
        script["apply"](SimpleNamespace(time=10**18, fields={"seq": seq})).time for seq in (7.0, 8.0, 7.0)
    ]
    assert times[0] == times[2] != times[1]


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
