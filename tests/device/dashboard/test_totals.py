import json
import random
import sqlite3

import pytest

from catchsort.core.errors import CatchsortError
from catchsort.dashboard.ingest.ledger import Ledger
from catchsort.protocol.events import Totals
from tests.support.dashboard import SICK, Visitor, dashboard
from tests.support.mosquitto import Listener, wait_for
from tests.support.station import event


def test_totals_survive_repeats_losses_and_disorder(visitor, talkers):
    rng = random.Random(0)
    events = [talkers.count(send=False, **rng.choice([SICK, {}])) for _ in range(600)]
    for each in rng.choices(events, k=600):
        talkers.say("animal", each)
    talkers.report()
    wait_for(lambda: visitor.total() == 600 and not visitor.stations()["deck-1"]["missing"])
    for kind in ("health", "sex", "lane"):
        assert visitor.stations()["deck-1"][kind] == talkers.tally("deck-1", kind)
    assert "Not complete" not in visitor.open("lots/1").text


def test_a_dashboard_that_was_down_catches_up(broker, talkers, tmp_path):
    with dashboard(broker.url, tmp_path / "state") as page:
        talkers.count()
        wait_for(lambda: Visitor(page.url).total() == 1)
    for _ in range(1500):
        talkers.count(send=False)
    talkers.report()
    with dashboard(broker.url, tmp_path / "state") as page:
        wait_for(lambda: Visitor(page.url).total() == 1501)
        assert page.services.feed.counts["resent"] == 1500


def test_it_catches_up_after_the_broker_restarts(broker, page, visitor, talkers):
    talkers.count()
    wait_for(lambda: visitor.total() == 1)
    broker.stop()
    wait_for(lambda: "No link to the broker" in visitor.open("").text)
    assert visitor.stations()["deck-1"]["state"] == "unknown"
    talkers.count(send=False)
    talkers.report()
    broker.start()
    wait_for(lambda: visitor.total() == 2)


def test_events_that_the_station_no_longer_has_are_owned_up_to(visitor, talkers):
    talkers.forgotten = 7
    for _ in range(10):
        talkers.count(send=False)
    talkers.report()
    wait_for(lambda: "Up to 7 animals never arrived" in visitor.open("lots/1").text)
    assert visitor.total() == 3


def test_a_backlog_on_its_way_is_not_asked_for(broker, page, visitor, talkers):
    with Listener(broker.url, "catchsort/+/resend") as heard:
        talkers.count(send=False)
        talkers.report(last_seq=5000, backlog=4999)
        wait_for(lambda: visitor.total() == 1)
        assert {(each["first"], each["last"]) for each in heard.payloads("resend")} == {(1, 1)}


def test_a_new_stream_adds_to_the_same_lot(visitor, talkers):
    talkers.count()
    talkers.say("animal", event(1, stream="after-a-damaged-database", lot="haul"))
    wait_for(lambda: visitor.total() == 2)


def test_a_stream_that_comes_back_is_asked_again(visitor, talkers):
    talkers.forgotten = 2
    for send in (False, False, True):
        talkers.count(send=send)
    talkers.report(stream="in-memory", last_seq=0)
    wait_for(lambda: "Up to 2 animals never arrived" in visitor.open("lots/1").text)
    talkers.forgotten = 0
    talkers.report()
    wait_for(lambda: visitor.total() == 3)


def test_a_report_says_what_a_dead_station_had_counted(broker, talkers, tmp_path):
    with dashboard(broker.url, tmp_path / "state") as page:
        for _ in range(51):
            talkers.count()
        wait_for(lambda: Visitor(page.url).total() == 51)
    for _ in range(40):
        talkers.count(send=False)
    totals = Totals(
        station="deck-1", stream="s", last_seq=91, lot="haul", total=91, count_warnings=["Too fast."]
    )
    talkers.say("totals", totals, retain=True)
    talkers.report(state="offline", reason="connection lost", last_seq=0)
    with dashboard(broker.url, tmp_path / "state") as page:
        visitor = Visitor(page.url)
        wait_for(lambda: "had counted 40 more" in visitor.open("").text)
        assert "Up to 40 animals are still to be fetched" in visitor.open("lots/1").text
        assert "Too fast." in visitor.open("lots/1.html").text
        assert "Not complete" in visitor.open("lots").text
        talkers.report()
        wait_for(lambda: visitor.total() == 91)
        assert "Not complete" not in visitor.open("lots/1").text


def test_a_renamed_station_is_not_asked_for_its_whole_past(broker, page, visitor, talkers):
    for _ in range(700):
        talkers.count()
    wait_for(lambda: visitor.total() == 700)
    talkers.events["renamed"] = [
        each.model_copy(update={"station": "renamed"}) for each in talkers.events["deck-1"]
    ]
    talkers.count("renamed", send=False)
    talkers.say("totals", Totals(station="renamed", stream="s", last_seq=701, lot="haul", total=701))
    talkers.report("renamed")
    wait_for(lambda: visitor.total("renamed") == 1 and not visitor.stations()["renamed"]["missing"])
    assert (visitor.total(), page.services.feed.counts["repeated"]) == (700, 199)
    assert "Not complete" not in visitor.open("lots/2").text


def test_a_restarted_dashboard_tells_the_station_its_newest_event(broker, talkers, tmp_path):
    with dashboard(broker.url, tmp_path / "state") as page:
        events = [talkers.count() for _ in range(40)]
        wait_for(lambda: Visitor(page.url).total() == 40)
    with dashboard(broker.url, tmp_path / "state"), Listener(broker.url, "catchsort/+/received") as heard:
        wait_for(
            lambda: (
                [(n["last_seq"], n["last_id"]) for n in heard.payloads("received")][-1:]
                == [(40, events[-1].id)]
            )
        )


def test_a_failed_write_loses_and_doubles_nothing(page, visitor, talkers, monkeypatch):
    def full_disk(_):
        raise sqlite3.OperationalError("database or disk is full")

    talkers.count()
    wait_for(lambda: visitor.total() == 1)
    with monkeypatch.context() as patch:
        patch.setattr(Ledger, "flush", full_disk)
        talkers.count()
        wait_for(lambda: "disk is full" in visitor.open("").text)
    talkers.count()
    wait_for(lambda: talkers.report() or visitor.total() == 3)


def test_malformed_messages_are_counted_and_skipped(page, visitor, talkers):
    good = event(stream="s").model_dump()
    changes = [
        {"seq": 0},
        {"seq": 2**70},
        {"health": "fine"},
        {"station": "other"},
        {"v": 2},
        {"lot": "x" * 300},
        {"length_mm": -1e300},
        {"x": 2**80},
    ]
    bad = [("animal", json.dumps(good | change)) for change in changes]
    bad += [("animal", text) for text in (b"\xff", "[]", "{", "null", "[" * 3000, "x" * 10**6)]
    bad += [("photo", json.dumps(good | {"jpeg": text})) for text in ("", "PHN2Zz4=", "%")]
    for change in ({"health_sensitivity": 7}, {"dropped_frames": 10**400}, {"fps": 1e308}):
        bad.append(("status", json.dumps({"station": "deck-1", "state": "online", **change})))
    for name, payload in bad:
        talkers.client.publish(f"catchsort/deck-1/{name}", payload, qos=1)
    talkers.count(time="never", length_mm=1e12, weight_g=0)
    wait_for(lambda: visitor.total() == 1)
    assert page.services.feed.counts["malformed"] == len(bad)
    assert f"catchsort_malformed_messages_total {len(bad)}.0" in visitor.open("metrics").text
    for path in ("", "lots", "lots/1", "lots/1.csv", "lots/1.html", "lots/1/animals", "catch-log.csv"):
        assert (path, visitor.open(path).status) == (path, 200)


def test_a_second_dashboard_on_one_folder_is_refused(broker, page, tmp_path):
    with (
        pytest.raises(CatchsortError, match="another dashboard"),
        dashboard(broker.url, tmp_path / "dashboard"),
    ):
        pass


@pytest.mark.parametrize(("newer", "message"), [(True, "newer Catchsort"), (False, "move it away")])
def test_a_newer_or_damaged_database_is_refused(tmp_path, newer, message):
    if newer:
        sqlite3.connect(tmp_path / "dashboard.db").execute("PRAGMA user_version = 99").connection.close()
    else:
        (tmp_path / "dashboard.db").write_text("not a database" * 100)
    with pytest.raises(CatchsortError, match=message), dashboard("mqtt://127.0.0.1:1", tmp_path):
        pass
