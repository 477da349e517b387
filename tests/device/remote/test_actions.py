import base64
import hashlib
import uuid
from types import SimpleNamespace

import pytest

from catchsort.core.errors import SettingsError
from catchsort.model.judge import Judge
from catchsort.protocol.commands import Command, FireGate, Ping, Reply, SendChunk, SetLot
from catchsort.protocol.pairing import read_code, show_code, station_key
from catchsort.protocol.signing import seal
from catchsort.station.remote.actions import REMEMBERED, Actions
from catchsort.station.remote.registry import ModelRegistry

KEY = "7K2QDM9XA40TPW6HC3RB"


class Bench:
    def __init__(self, state):
        self.now, self.done = 1000.0, []
        control = SimpleNamespace(
            set_lot=self.done.append,
            test_gate=lambda lane, _: self.done.append(lane),
            setup=lambda: None,
            sections=list,
        )
        self.registry = ModelRegistry(state, configured=[], load=Judge.load)
        self.actions = Actions("deck-1", control, self.registry, key=KEY, clock=lambda: self.now)

    def sealed(self, action, *, key=KEY, station="deck-1"):
        first = Command(station="deck-1", id="ticket", ticket=None, action=Ping())
        ticket = self.actions.answer(seal(KEY, first).encode()).ticket
        return seal(key, Command(station=station, id=uuid.uuid4().hex, ticket=ticket, action=action)).encode()

    def send(self, action):
        return self.actions.answer(self.sealed(action))


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


def test_a_command_runs_once_however_often_it_arrives(bench):
    message = bench.sealed(FireGate(lane="pass"))
    assert bench.actions.answer(message).outcome == "done"
    for _ in range(REMEMBERED + 1):
        bench.send(Ping())
    assert bench.actions.answer(message).outcome == "done"
    bench.now += 3600
    bench.send(Ping())
    assert bench.actions.answer(message).outcome == "stale"
    assert bench.done == ["pass"]


def test_a_late_command_does_not_run_and_a_gate_is_strictest(bench):
    gate, lot, late_lot = (bench.sealed(a) for a in (FireGate(lane="pass"), SetLot(lot="a"), SetLot(lot="b")))
    bench.now += 6
    assert [bench.actions.answer(message).outcome for message in (gate, lot)] == ["stale", "done"]
    bench.now += 10
    assert bench.actions.answer(late_lot).outcome == "stale"
    assert bench.done == ["a"]


def test_a_command_from_before_a_restart_does_not_run(bench, tmp_path):
    restarted = Bench(tmp_path)
    assert restarted.actions.answer(bench.sealed(FireGate(lane="pass"))).outcome == "stale"
    assert restarted.done == []


def test_only_the_right_key_for_the_right_station_runs_anything(bench):
    fire = FireGate(lane="pass")
    for message in (bench.sealed(fire, key="0" * 20), bench.sealed(fire).replace(b"pass", b"fail")):
        reply = bench.actions.answer(message)
        assert (reply.outcome, reply.ticket) == ("unauthenticated", None)
    reflected = seal(KEY, Reply(station="deck-1", id="x", outcome="done")).encode()
    for message in (
        bench.sealed(fire, station="deck-2"),
        reflected,
        b"",
        b"\xff",
        b'{"body": "", "mac": "\xc3\xa9"}',
    ):
        assert bench.actions.answer(message) is None
    assert bench.done == []


def test_an_upload_resumes_and_a_wrong_hash_is_refused(bench):
    def chunk(offset, data):
        sha256 = hashlib.sha256(b"abcdef").hexdigest()
        return bench.send(SendChunk(sha256=sha256, size=6, offset=offset, data=base64.b64encode(data)))

    assert [chunk(0, b"abc").received, chunk(0, b"abc").received] == [3, 3]
    assert "wrong hash" in chunk(3, b"xyz").message
    assert [chunk(3, b"def").received, chunk(0, b"abc").received, chunk(3, b"def").received] == [0, 3, 6]
    assert [path.read_bytes() for path in bench.registry.folder.iterdir()] == [b"abcdef"]


def test_the_pairing_code_is_private_lasting_and_forgiving(tmp_path):
    key = station_key(tmp_path)
    assert station_key(tmp_path) == key == read_code(show_code(key)) != station_key(tmp_path / "other")
    assert (tmp_path / "pairing-code").stat().st_mode & 0o077 == 0
    assert read_code(" 7k2qd m9xa4\u2013otpw6-hc3rb\n") == KEY
    with pytest.raises(SettingsError, match="20 letters"):
        read_code(KEY[1:])
