"""What a station says on a real broker when it is renamed, restored, cloned or shares its name."""

import json
import shutil

import jinja2
import numpy as np
import pytest

from catchsort.core.types import View
from catchsort.protocol.events import NAME_CLASH, Totals
from catchsort.station.uplink.discovery import entities
from tests.support.mosquitto import Listener, Mosquitto, wait_for
from tests.support.service import serving

VIEW = View(np.full((60, 80, 3), 120, np.uint8))


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as running:
        yield running


@pytest.fixture
def heard(broker):
    with Listener(broker.url, "#") as listener:
        yield listener


def ask(heard, name, station="deck-1", retain=False, **fields):
    payload = json.dumps({"station": station, **fields})
    heard.client.publish(f"catchsort/{station}/{name}", payload, qos=1, retain=retain).wait_for_publish()


def arrived(heard, name, count):
    return wait_for(lambda: len(found := heard.payloads(name)) >= count and found)


def numbers(events):
    return {(each["stream"], each["seq"]): each["id"] for each in events}


def test_a_renamed_station_sends_everything_under_its_new_name(tmp_path, broker, heard):
    with serving(tmp_path / "a", described={"lot": "haul"}) as before:
        ids = before.count(3, VIEW)
    with serving(tmp_path / "a", broker.url, station="bow/é", broker={"photos_per_second": 100}) as station:
        events = arrived(heard, "animal", 3)
        wait_for(station.link.up.is_set)
        heard.client.publish(
            "catchsort/bow%2Fé/resend",
            json.dumps({"station": "bow/é", "stream": before.store.stream, "first": 1, "last": 9}),
        )
        (history,) = arrived(heard, "history", 1)
        photos = arrived(heard, "photo", 3)
    assert [each["id"] for each in events] == ids and history["events"] == events
    assert {each["station"] for each in events + photos + history["totals"]} == {"bow/é"}
    assert [(each["lot"], each["total"]) for each in history["totals"]] == [("haul", 3)]


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_a_restart_keeps_its_stream_and_raises_no_fault(tmp_path, broker, heard, protocol):
    for run in range(1, 3):
        with serving(tmp_path / "a", broker.url, broker={"protocol": protocol}) as station:
            station.count(2)
            wait_for(lambda run=run: any(each["total"] == 2 * run for each in heard.payloads("totals")))
            station.deliver()
            station.kill()
    assert len({each["stream"] for each in heard.payloads("animal")}) == 1
    assert {each["reason"] for each in heard.payloads("status")} == {None, "connection lost"}


@pytest.mark.parametrize("offline", [2, 9], ids=["behind", "overtaken"])
def test_a_restored_station_uses_no_number_twice(tmp_path, broker, heard, offline):
    with serving(tmp_path / "a") as station:
        ids = station.count(3)
    shutil.copytree(tmp_path / "a", tmp_path / "backup")
    with serving(tmp_path / "a", broker.url) as station:
        ids += station.count(5)
        wait_for(lambda: any(each["total"] == 8 for each in heard.payloads("totals")))
        station.deliver()
        station.kill()
    with serving(tmp_path / "backup") as restored:
        ids += restored.count(offline)
    with serving(tmp_path / "backup", broker.url) as restored:
        events = arrived(heard, "animal", 8 + 3 + offline)
        assert restored.totals().total == 3 + offline
    assert (
        max(each["last_seq"] for each in heard.payloads("totals") if each["stream"] == events[0]["stream"])
        == 8
    )
    assert len(numbers(events)) == len(events) and {each["id"] for each in events} == set(ids)
    with serving(tmp_path / "backup") as again:
        assert again.store.stream == restored.store.stream != station.store.stream


def test_a_consumer_can_tell_a_restored_station_and_still_get_its_photos(tmp_path, broker, heard):
    with serving(tmp_path / "a", broker.url, broker={"photos_per_second": 100}) as station:
        ids, old = station.count(2, VIEW), station.store.stream
        arrived(heard, "photo", 2)
        ask(heard, "received", stream=old, last_seq=2, last_id=ids[1])
        ask(heard, "resend", stream=old, first=1, last=1)
        arrived(heard, "history", 1)
        station.count(1)
        assert arrived(heard, "animal", 3)[2]["stream"] == old
        ask(heard, "received", stream=old, last_seq=2, last_id="another animal")
        new = wait_for(lambda: (stream := heard.payloads("status")[-1]["stream"]) != old and stream)
        ask(heard, "photo-request", stream=new, seqs=[1])
        photo = arrived(heard, "photo", 3)[2]
    assert (photo["id"], photo["stream"]) == (ids[0], new)


def test_a_clone_and_its_original_both_stay_connected_and_name_the_clash(tmp_path, broker, heard):
    with serving(tmp_path / "a") as original:
        original.count(1)
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    with serving(tmp_path / "a", broker.url) as original:
        original.deliver()
        with serving(tmp_path / "b", broker.url) as clone:
            both = original, clone
            wait_for(lambda: all(NAME_CLASH in (each.status().reason or "") for each in both))
            wait_for(lambda: original.store.stream != clone.store.stream)
            ids = original.count(2) + clone.count(2)
            wait_for(lambda: set(ids) <= set(numbers(heard.payloads("animal")).values()))
            for each in both:  # the other keeps quiet, where it would say that they are gone
                ask(heard, "resend", stream=each.store.stream, first=2, last=3)
            assert [len(each["events"]) for each in arrived(heard, "history", 2)] == [2, 2]
            assert [each.link.connections for each in both] == [1, 1]
        wait_for(lambda: heard.payloads("status")[-1]["state"] == "online")


def test_the_death_of_a_station_of_the_same_name_is_not_hidden(tmp_path, broker, heard):
    with serving(tmp_path / "a", broker.url) as one, serving(tmp_path / "b", broker.url) as other:
        wait_for(lambda: one.status().reason and other.status().reason)
        other.kill()
        wait_for(lambda: [each["state"] for each in heard.payloads("status")][-2:] == ["offline", "degraded"])
        assert heard.payloads("status")[-1]["reason"] == f"{NAME_CLASH} 'deck-1': give each its own name"


def test_a_request_is_answered_in_parts_that_the_broker_takes(tmp_path):
    with (
        Mosquitto(tmp_path, config="max_packet_size 20000") as broker,
        Listener(broker.url) as heard,
        serving(tmp_path / "a", broker.url) as station,
    ):
        ids = station.count(250)
        station.deliver()
        for rubbish in (b"", b"[]", b"\xff", b'{"station": "deck-1", "stream": "s", "first": 0, "last": 1}'):
            heard.client.publish("catchsort/deck-1/resend", rubbish, qos=1)
        ask(heard, "resend", stream=station.store.stream, first=1, last=250)
        ask(heard, "resend", stream="another", first=1, last=5)
        wait_for(lambda: any(each["stream"] == "another" for each in heard.payloads("history")))
    assert [each["id"] for part in heard.payloads("history") for each in part["events"]] == ids[:200]


def test_every_rejects_photo_goes_before_the_others_after_an_outage(tmp_path, broker, heard):
    with serving(tmp_path / "a") as station:
        rejects = station.count(5, VIEW, lane="reject", health="sick")
        station.count(40, VIEW, lane="check")
    with serving(tmp_path / "a", broker.url, broker={"photos_per_second": 100}):
        assert {each["id"] for each in arrived(heard, "photo", 5)[:5]} == set(rejects)


def test_home_assistant_follows_the_tasks_and_measurements(tmp_path, broker, heard, monkeypatch):
    monkeypatch.setattr("catchsort.station.uplink.responder.REDISCOVER_WITHIN_S", 0)

    def components(count):
        return arrived(heard, "config", count)[count - 1]["components"]

    with serving(tmp_path / "a", broker.url, {"tasks": {"health": ["sick"], "eggs": ["yes"]}}) as station:
        (eggs,) = [key for key, each in components(1).items() if ":" in each["name"]]
        assert components(1)[eggs]["name"] == "eggs: yes" and "biomass" not in components(1)
        station.count(1, weight_g=20.0)
        assert {"mean_length", "mean_weight", "biomass"} <= components(2).keys()
        station.described["tasks"] = {}
        assert components(3)[eggs] == {"platform": "sensor"}
        heard.client.publish("homeassistant/status", "online")
        assert eggs not in components(4)


def test_home_assistants_templates_give_the_figures_whatever_a_class_is_called():
    name = "it's }} {{ 7*7 \\ 🦐"
    sums = {"total": 5, "weighed": 2, "weight_sum_g": 50, "tasks": {"items": {name: 3}}}
    totals = Totals(station="a", stream="s", last_seq=5, lot=None, **sums).model_dump()
    shown = {
        each["name"]: jinja2.Template(each["value_template"]).render(value_json=totals)
        for each in entities("a", {"items": [name, "none"]}, lengths=True, weights=True).values()
        if each["state_topic"].endswith("totals")
    }
    wanted = {f"items: {name}": "3", "items: none": "0", "Mean weight": "25.0", "Biomass": "0.125"}
    assert shown.items() >= (wanted | {"Mean length": "None"}).items()
