"""The handlers inside a real station, on a real broker."""

import itertools
import json
import re

import jinja2
import pytest
from click.testing import CliRunner
from gpiozero.pins.mock import MockFactory

from catchsort.cli import main
from catchsort.dashboard.control.commander import Commander
from catchsort.protocol.commands import Command, Ping, SetLot, Setup
from catchsort.protocol.pairing import station_key
from catchsort.protocol.signing import seal
from catchsort.settings import BrokerSettings
from catchsort.station.remote.choices import SavedChoices
from tests.support.dashboard import Visitor, dashboard
from tests.support.models import colour_model
from tests.support.mosquitto import Listener, Mosquitto, wait_for
from tests.support.station import GREEN, HandCamera, blobs, running, settings_for, stored


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as started:
        yield started


def catchsort(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def test_install_switches_between_two_animals_and_misses_none(broker, tmp_path, monkeypatch):
    monkeypatch.setattr("catchsort.protocol.commands.CHUNK_BYTES", 500)
    old, new = colour_model(tmp_path / "old.onnx"), colour_model(tmp_path / "new.onnx", ["health"])
    camera, state, sent, enough = HandCamera(), tmp_path / "state", [], False

    def animals():
        while not enough:
            sent.append(GREEN)
            yield GREEN

    with Listener(broker.url) as heard, running(settings_for(state, broker.url, model=old), camera):
        camera.play(blobs(animals()))
        wait_for(lambda: heard.payloads("animal"))
        code = catchsort("pair", "--state", state).stdout.strip()
        target = "--station", "deck-1", "--broker", broker.url, "--code"
        assert "not the pairing code" in catchsort("install", new, *target, "0" * 20).stderr
        assert "add --drop-tasks" in catchsort("install", new, *target, code).stderr
        installed = json.loads(catchsort("install", new, *target, code, "--drop-tasks", "--json").stdout)
        new_id, old_id = (installed[which][0]["id"] for which in ("current", "previous"))
        wait_for(lambda: heard.payloads("animal")[-1]["health_model"] == new_id)
        assert "old.onnx" in catchsort("install", "--roll-back", *target, code).stdout
        enough = True
        wait_for(lambda: len(heard.payloads("animal")) == len(sent))
    events = heard.payloads("animal")
    assert [model for model, _ in itertools.groupby(e["health_model"] for e in events)] == [
        old_id,
        new_id,
        old_id,
    ]
    assert {event["health"] for event in events} == {"healthy"}


def test_a_model_check_that_outlasts_the_commands_lifetime_still_gets_its_answer(
    broker, tmp_path, monkeypatch
):
    monkeypatch.setattr(
        "catchsort.protocol.commands.lifetime_s", lambda action: 2 if action.do == "roll_back" else 60
    )
    calls = []
    with Listener(broker.url) as heard, running(settings_for(tmp_path, broker.url), HandCamera()) as station:

        def slowly(request, _):
            if request.check_only:
                wait_for(lambda: sum("roll_back" in c["body"] for c in heard.payloads("command")) > 1)
            calls.append(request.check_only)

        monkeypatch.setattr(station.registry, "change", slowly)
        wait_for(lambda: heard.payloads("status"))
        result = catchsort(
            "install", "--roll-back", "--station", "deck-1", "--broker", broker.url, "--state", tmp_path
        )
    assert (result.stdout, calls) == ("deck-1 uses no model\n", [True, False])


def test_a_retained_command_is_not_run(broker, tmp_path):
    key, commander = station_key(tmp_path), Commander(BrokerSettings(url=broker.url))
    with Listener(broker.url) as heard, running(settings_for(tmp_path, broker.url), HandCamera()):
        commander.link.start()
        wait_for(lambda: commander.link.up.is_set() and heard.payloads("status"))
        ticket = commander.channel("deck-1", key).send(Ping()).ticket
        command = Command(station="deck-1", id="kept", ticket=ticket, action=SetLot(lot="old"))
        commander.link.publish("catchsort/deck-1/command", seal(key, command), retain=True)
        wait_for(lambda: heard.payloads("status")[-1]["lot"] == "old")
        commander.channel("deck-1", key).send(SetLot(lot="new"))
    with Listener(broker.url) as heard, running(settings_for(tmp_path, broker.url), HandCamera()) as station:
        wait_for(lambda: any(status["state"] != "offline" for status in heard.payloads("status")))
        commander.channel("deck-1", key).send(Ping())
        assert station.events.totals().lot == "new"
    commander.link.stop()


def test_a_late_dashboard_gets_events_and_photos_and_pairs_with_a_station_in_its_folder(broker, tmp_path):
    camera = HandCamera()
    with Listener(broker.url) as heard, running(settings_for(tmp_path, broker.url), camera):
        camera.play(blobs([GREEN] * 3))
        wait_for(lambda: len(heard.payloads("photo")) == 3)
        with dashboard(broker.url, tmp_path) as page:
            wait_for(lambda: Visitor(page.url).total() == 3)
            wait_for(lambda: page.services.queues.waiting("health", "random") == 3)
            wait_for(lambda: page.services.pairings.key("deck-1"))
    assert len(heard.payloads("animal")) == 3


def test_home_assistant_finds_a_station_and_can_read_its_payloads(broker, tmp_path):
    settings = settings_for(tmp_path, broker.url, station="Båt 1/#")
    with Listener(broker.url, "#") as heard, running(settings, HandCamera()), dashboard(broker.url, tmp_path):
        wait_for(lambda: all(map(heard.payloads, ("config", "totals", "status", "alarm"))))
        heard.client.publish("homeassistant/status", "online")
        wait_for(lambda: len(heard.payloads("config")) == 2)
        latest = {m.topic: json.loads(m.payload) for m in list(heard.messages) if m.payload != b"online"}
    (where,) = (name for name in latest if name.startswith("homeassistant"))
    assert re.fullmatch("homeassistant/device/[a-zA-Z0-9_-]+/config", where)
    config, templates = latest[where], jinja2.Environment(undefined=jinja2.StrictUndefined)
    assert config["device"]["identifiers"] and config["origin"]["name"]
    values = {
        name: templates.from_string(part["value_template"]).render(value_json=latest[part["state_topic"]])
        for name, part in config["components"].items()
    }
    assert (values["total"], values["lot"], values["alarm"]) == ("0", "none", "OFF")
    assert len({part["unique_id"] for part in config["components"].values() if part["platform"]}) == len(
        values
    )


def test_after_the_picture_changes_size_nothing_is_measured_or_sorted_until_it_is_calibrated(
    broker, tmp_path
):
    gate = {"distance_mm": 500, "pins": {"pass": 17, "reject": 27}}
    settings = settings_for(tmp_path, broker.url, model=colour_model(tmp_path / "model.onnx"), gate=gate)
    earlier = SavedChoices(settings)
    earlier.setup_for(640, 240)
    earlier.apply(Setup(region=(0, 0, 640, 240), direction="right", mm_per_px=1))
    camera, pins = HandCamera(), MockFactory()
    with Listener(broker.url) as heard, running(settings, camera, pins) as station:
        camera.play(blobs(itertools.repeat(GREEN)))
        wait_for(
            lambda: heard.payloads("animal") and "calibrate" in (heard.payloads("status")[-1]["reason"] or "")
        )
        first = heard.payloads("animal")[0]
        assert (first["length_mm"], first["lane"], heard.payloads("status")[-1]["sorting"]) == (
            None,
            "check",
            False,
        )
        assert not any(change.state for change in pins.pin(17).states)
        station.controls.apply_setup(Setup(mm_per_px=2), ["mm_per_px"], (320, 120))
        wait_for(lambda: heard.payloads("animal")[-1]["length_mm"])
        assert heard.payloads("animal")[-1]["length_mm"] == pytest.approx(120, rel=0.1)


@pytest.mark.parametrize("region", [(100, 40, 30, 30), (100, 0, 40, 120)])
def test_a_saved_region_that_cannot_work_keeps_no_station_down(tmp_path, region):
    saved = {"v": 1, "setup": {"region": region, "direction": "right"}, "configured": {"direction": "right"}}
    (tmp_path / "station.json").write_text(json.dumps(saved))
    camera = HandCamera()
    with running(settings_for(tmp_path), camera) as station:
        camera.play(blobs([GREEN]))
        wait_for(lambda: stored(tmp_path))
        assert "mark the belt area again" in station.choices.fault
