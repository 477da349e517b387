"""The released settings, model and MQTT payloads still mean what they meant."""

import json

import pytest
from click.testing import CliRunner

from catchsort.cli import main
from catchsort.protocol.pairing import stored_key
from catchsort.protocol.schemas import PAYLOADS
from catchsort.protocol.signing import Envelope
from catchsort.protocol.topics import split_topic
from catchsort.settings import load_settings
from tests.support.released import RELEASED, released_json

MESSAGES = [each for each in released_json("messages.json") if each["topic"].startswith("catchsort/")]


def holds(now, then):
    """Whether every released field is still there with its value. New ones may have joined it."""
    if isinstance(then, dict):
        return all(name in now and holds(now[name], value) for name, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


def test_the_settings_load():
    settings = load_settings(RELEASED / "catchsort.toml", {})
    assert (settings.station, settings.state) == ("deck-1", RELEASED / "station")
    assert (settings.belt.direction, settings.belt.mm_per_px, settings.belt.views) == ("right", 1.0, 2)
    assert (settings.gate.distance_mm, tuple(settings.gate.pins["brood"])) == (600, (22, 23))
    assert [rule.lane for rule in settings.lanes.rules] == ["brood"]
    assert (settings.broker.photos_per_second, settings.storage.keep_days) == (20, 90)


def test_the_model_gives_the_verdicts_that_it_gave(monkeypatch):
    monkeypatch.chdir(RELEASED / "model")
    before = [json.loads(line) for line in (RELEASED / "model" / "verdicts.jsonl").read_text().splitlines()]
    result = CliRunner().invoke(
        main, ["classify", "network.onnx", *(each["file"] for each in before), "--json"]
    )
    assert result.exit_code == 0, result.output
    for line, then in zip(result.stdout.splitlines(), before, strict=True):
        now = json.loads(line)
        # The release itself differs by 0.06 between runtimes, on the one probability far from 0 and 1.
        assert {name: now[name] for name in then} == pytest.approx(then, abs=0.1)


@pytest.mark.parametrize("kind", sorted({each["topic"].rpartition("/")[2] for each in MESSAGES}))
def test_every_message_is_read_with_every_field(kind):
    payloads = [each["payload"] for each in MESSAGES if split_topic(each["topic"]) == ("deck-1", kind)]
    assert payloads
    for payload in payloads:
        if kind in ("command", "reply"):
            envelope = Envelope.model_validate_json(payload)
            assert envelope.is_signed(stored_key(RELEASED / "station"), kind)
            payload = envelope.body
        assert holds(
            json.loads(PAYLOADS[kind].model_validate_json(payload).model_dump_json()), json.loads(payload)
        )
