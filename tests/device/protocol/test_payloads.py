"""Whatever arrives is either refused, or is bounded and can be written again."""

import contextlib
import json
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from catchsort.protocol.events import AnimalEvent, Status, Totals, counted
from catchsort.protocol.history import Received
from catchsort.protocol.limits import LONGEST_REASON
from catchsort.protocol.schemas import PAYLOADS
from catchsort.protocol.topics import split_topic, topic
from tests.support.released import released_json
from tests.support.station import event

SAMPLES = {
    each["topic"].rpartition("/")[2]: json.loads(each["payload"]) for each in released_json("messages.json")
}
SAMPLES["received"] = Received(station="a", stream="s", last_seq=1, last_id="i").model_dump()
KINDS = ["animal", "status", "totals", "history", "resend", "received", "photo-request"]
ABSURD = [2**63, -(2**63), 10**400, 1e308, -1e308, math.inf, math.nan, "x" * 5000]
VALUES = st.recursive(
    st.sampled_from(ABSURD) | st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=9),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=4,
)
seeded = settings(max_examples=200, derandomize=True, deadline=None, database=None)


def is_bounded(value):
    if isinstance(value, dict):
        return all(map(is_bounded, [*value, *value.values()]))
    if isinstance(value, list):
        return all(map(is_bounded, value))
    if isinstance(value, str):
        return len(value) <= LONGEST_REASON
    return value is None or abs(value) <= (2**62 if isinstance(value, int) else 1e30)


@pytest.mark.parametrize("kind", KINDS)
def test_no_field_takes_an_absurd_value(kind):
    for name in PAYLOADS[kind].model_fields:
        for absurd in ABSURD:
            for value in (absurd, [absurd], {"a": absurd}, {"a": [absurd]}, {"a": {"b": absurd}}):
                with contextlib.suppress(ValidationError):
                    read = PAYLOADS[kind].model_validate_json(json.dumps(SAMPLES[kind] | {name: value}))
                    assert is_bounded(read.model_dump()), name


@pytest.mark.parametrize(
    "fields", [{"eggs": "yes", "eggs_p": 7}, {"eggs": "yes", "eggs_p": "a"}, {"eggs": "y" * 999, "eggs_p": 1}]
)
def test_nor_does_a_further_task(fields):
    with pytest.raises(ValidationError):
        event(**fields)


@seeded
@given(st.data())
def test_a_changed_payload_is_refused_or_bounded(data):
    kind = data.draw(st.sampled_from(KINDS))
    names = st.sampled_from(sorted(PAYLOADS[kind].model_fields))
    changes = data.draw(st.dictionaries(names, VALUES, min_size=1, max_size=2))
    try:
        read = PAYLOADS[kind].model_validate_json(json.dumps(SAMPLES[kind] | changes))
    except ValidationError:
        return
    assert is_bounded(read.model_dump())
    assert PAYLOADS[kind].model_validate_json(read.model_dump_json()) == read
    if isinstance(read, AnimalEvent):
        assert Totals.model_validate_json(counted(None, read).model_dump_json()).total == 1


@seeded
@given(st.sampled_from([*KINDS, "photo"]), st.floats(0, 1), st.integers(0, 9), st.binary(max_size=4))
def test_damaged_bytes_are_refused_or_read(kind, where, cut, noise):
    whole = json.dumps(SAMPLES[kind]).encode()
    at = int(where * len(whole))
    with contextlib.suppress(ValidationError):
        assert PAYLOADS[kind].model_validate_json(whole[:at] + noise + whole[at + cut :]).v == 1


def test_deep_nesting_is_refused():
    with pytest.raises(ValidationError):
        Status.model_validate_json(
            '{"station": "a", "state": "online", "x": ' + "[" * 9999 + "]" * 9999 + "}"
        )


@seeded
@given(st.text(min_size=1))
def test_any_name_makes_one_level_and_comes_back(station):
    made = topic(station, "status")
    assert made.count("/") == 2 and not set(made) & set("+#\0") and split_topic(made) == (station, "status")


@seeded
@given(
    st.lists(st.sampled_from(["/", "%", "%2F", "%2f", "%FF", "%00", "%ED%A0%80", "+", "#", "a", "é", "\0"]))
)
def test_a_topic_has_one_reading_or_none(parts):
    full = "catchsort/" + "".join(parts) + "/status"
    found = split_topic(full)
    assert found is None or topic(*found) == full
