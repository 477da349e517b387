"""The dashboard's end of a command against the station's, over a link that the test spoils."""

import contextlib
import queue
import time
from types import SimpleNamespace

import pytest

from catchsort.dashboard.control.changes import ModelChanges
from catchsort.dashboard.control.channel import Channel, CommandError, NoAnswer
from catchsort.model.judge import Judge
from catchsort.protocol.commands import Command, FireGate, InstallModel, Ping, SetLot
from catchsort.protocol.signing import Envelope, seal
from catchsort.station.remote.actions import Actions
from catchsort.station.remote.registry import ModelRegistry
from tests.support.models import colour_model
from tests.support.mosquitto import wait_for

KEY = "7K2QDM9XA40TPW6HC3RB"


class Line:
    def __init__(self, state):
        self.done, self.held_up, self.later = [], [], 0.0
        self.holds_up = self.loses_reply_to = lambda action: False
        self.registry = ModelRegistry(state, configured=[], load=Judge.load, max_seconds=60)
        controls = SimpleNamespace(
            set_lot=self.done.append,
            test_gate=lambda lane, section: self.done.append(lane),
            switch_judge=self.done.append,
            setup=lambda: None,
            sections=list,
        )
        self.station = Actions(
            "deck-1", controls, self.registry, key=KEY, clock=lambda: time.monotonic() + self.later
        )

    def channel(self, watch=lambda: None):
        return Channel("deck-1", KEY, self.post, {}, watch)

    @contextlib.contextmanager
    def post(self, _station, _id, envelope):
        command = Command.model_validate_json(Envelope.model_validate_json(envelope).body)
        replies = queue.SimpleQueue()
        if command.ticket and self.holds_up(command.action):
            self.held_up.append(envelope.encode())
        else:
            reply = self.station.answer(envelope.encode())
            if not (command.ticket and self.loses_reply_to(command.action)):
                replies.put((Envelope.model_validate_json(seal(KEY, reply)), reply))
        yield replies


@pytest.fixture
def line(tmp_path, monkeypatch):
    monkeypatch.setattr("catchsort.dashboard.control.channel.REPLY_S", 0)
    return Line(tmp_path)


def test_a_tap_that_reaches_the_dashboard_late_moves_nothing(line):
    with pytest.raises(CommandError, match="nothing was done"):
        line.channel().send(FireGate(lane="pass"), time.monotonic() - 46)
    assert line.done == []


def test_delays_before_and_after_the_dashboard_add_up(line):
    line.holds_up = lambda action: True
    with pytest.raises(NoAnswer):
        line.channel().send(FireGate(lane="pass"), time.monotonic() - 4)
    line.later = 1  # well within the ticket's own five seconds
    assert [line.station.answer(late).outcome for late in line.held_up] == ["stale"]
    assert line.done == []


def test_no_answer_says_so_if_it_may_have_happened(line, monkeypatch):
    monkeypatch.setattr("catchsort.protocol.commands.lifetime_s", lambda action: 1)
    line.loses_reply_to = lambda action: True
    with pytest.raises(NoAnswer, match="may have happened"):
        line.channel().send(SetLot(lot="haul"))
    assert line.done == ["haul"]
    with pytest.raises(NoAnswer, match="Check that it is running"):
        line.channel().send(Ping())


@pytest.mark.parametrize("cut", ["model_chunk", "install_model"])
def test_a_cancelled_install_does_not_complete_when_the_link_returns(line, tmp_path, cut):
    model, changes, ended = colour_model(tmp_path / "new.onnx").read_bytes(), ModelChanges(), []

    def install(change):
        try:
            channel = line.channel(change.require_wanted)
            request = InstallModel(sha256=channel.upload(model, lambda held: None), name="new")
            channel.change_model(request, lambda: changes.begin_switch(change))
            return "In use."
        finally:
            ended.append(change)

    line.holds_up = lambda action: action.do == cut
    changes.start("deck-1", "Sending", install)
    wait_for(lambda: line.held_up)
    changes.cancel("deck-1")
    wait_for(lambda: ended)
    assert {line.station.answer(late).outcome for late in line.held_up} <= {"done", "ready"}
    assert (changes.get("deck-1").state, line.done, line.registry.models().current) == ("cancelled", [], [])

    line.holds_up = lambda action: False
    changes.start("deck-1", "Sending", install)
    wait_for(lambda: changes.get("deck-1").state == "done")
    with pytest.raises(CommandError, match="too late"):
        changes.cancel("deck-1")
    assert len(line.done) == 1
