import base64
import random
import time

import pytest

from catchsort.dashboard.database import Database
from catchsort.dashboard.fleet import Fleet
from catchsort.protocol.events import Status
from tests.support.dashboard import NO_MODEL, SICK, Visitor, Webhook, dashboard, ids, jpeg, matched
from tests.support.mosquitto import Listener, wait_for
from tests.support.station import HandCamera, running, settings_for


def test_a_sick_lot_raises_a_retained_alarm_and_a_healthy_one_does_not(broker, visitor, talkers):
    with Listener(broker.url, "catchsort/+/alarm") as heard:
        talkers.report()
        for index in range(400):
            # A tenth are the model's known false alarms; clumps and foreign things are not judged.
            kinds = [SICK, SICK | {"lane": "check", "reason": "clump"}, NO_MODEL, *[{}] * 9]
            talkers.count(**kinds[index % 12])
        wait_for(lambda: visitor.total() == 400)
        talkers.report(lot="sick tank")
        for index in range(100):
            talkers.count(lot="sick tank", **SICK if index % 2 else {})
        wait_for(lambda: any(alarm["sick"] for alarm in heard.payloads("alarm")))
        assert {alarm["lot"] for alarm in heard.payloads("alarm") if alarm["active"]} == {"sick tank"}
    assert "Sick share in sick tank" in visitor.open("lots").text
    assert visitor.open("lots").text.count("Above 5% sick") == 1
    with Listener(broker.url, "catchsort/+/alarm") as later:
        assert wait_for(lambda: later.payloads("alarm"))[0]["active"]
        visitor.post("stations/1/alarm", level="80")
        wait_for(lambda: not later.payloads("alarm")[-1]["sick"])


def test_an_offline_station_raises_an_alarm_until_it_is_hidden(broker, visitor, talkers):
    with Listener(broker.url, "catchsort/+/alarm") as heard:
        talkers.report(state="offline", reason="connection lost")
        assert wait_for(lambda: heard.payloads("alarm"))[0]["quiet"]
        visitor.post("stations/1/hide")
        wait_for(lambda: not heard.payloads("alarm")[-1]["active"])
    assert visitor.stations() == {}
    talkers.report()
    wait_for(visitor.stations)


def run_lot(page, talkers, animals, sick_share, seed=0, **changes):
    """Through a model that is right 9 times in 10, and whose error rates are not known."""
    rng = random.Random(seed)
    for _ in range(animals):
        seq = talkers.count(**(SICK if rng.random() < 0.1 + 0.8 * sick_share else {}) | changes).seq
        if seq % 250 == 0:  # a broker drops what a subscriber is too slow to take
            wait_for(lambda seq=seq: page.services.database.value("SELECT count(*) FROM events") == seq)
    talkers.report(lot=changes.get("lot", "haul"), health_sensitivity=None)


def settled(page, visitor, total):
    """The station's alarm once the watch has seen this many animals of the current lot."""
    wait_for(lambda: visitor.total() == total)
    rounds = page.services.feed._next_round
    for _ in range(2):
        rounds = wait_for(lambda before=rounds: (now := page.services.feed._next_round) > before and now)
    return page.services.fleet.by_id(1).alarm


def test_a_rise_over_the_tanks_own_rate_alarms_and_outlives_a_restart(broker, talkers, tmp_path):
    with dashboard(broker.url, tmp_path / "state") as page:
        visitor = Visitor(page.url)
        run_lot(page, talkers, 1000, 0.05, lot="monday")
        run_lot(page, talkers, 1000, 0.2, lot="another tank")
        settled(page, visitor, 1000)
        page.services.alarms.log.acknowledge([entry.id for entry in page.services.alarms.log.unseen()])
        visitor.post("lots/1/details", tank="Tank 3")
        page.services.logbook.describe(1, "friday", "Tank 3", None)
        run_lot(page, talkers, 990, 0.17, seed=1, lot="friday")
        alarm = settled(page, visitor, 990)
        assert (alarm.rise, alarm.sick, alarm.acknowledged) == (True, False, False)
        assert "before in Tank 3" in alarm.message
    with dashboard(broker.url, tmp_path / "state") as page:
        visitor = Visitor(page.url)
        assert "More animals look sick in friday" in visitor.open("lots").text
        run_lot(page, talkers, 100, 0.05, lot="saturday")
        assert not settled(page, visitor, 100).active
        assert "Earlier alarm, deck-1" in visitor.open("lots").text
        (entry,) = page.services.alarms.log.unseen()
        assert "alarm, deck-1" not in visitor.post("alarms/acknowledge", alarm=entry.id).text


def test_outside_a_lot_only_the_latest_animals_count(page, visitor, talkers):
    run_lot(page, talkers, 2000, 0, lot=None)
    assert not settled(page, visitor, 2000).active
    assert "about <b>1" in visitor.open("").text  # the share that would be noticed, from 10 to 19%
    run_lot(page, talkers, 500, 0.4, lot=None)
    assert settled(page, visitor, 2500).rise
    run_lot(page, talkers, 60, 0, lot="healthy")
    assert not settled(page, visitor, 60).active
    talkers.report(lot=None)
    assert not settled(page, visitor, 2500).active


@pytest.mark.parametrize(("fault", "kind"), [({"blind": True}, "blind"), ({"sorting": False}, "not_sorting")])
def test_a_blind_or_idle_station_is_an_alarm_and_a_clean_shutdown_is_not(
    broker, page, visitor, talkers, fault, kind
):
    with Listener(broker.url, "catchsort/+/alarm") as heard:
        talkers.report(state="degraded", reason="a cable is loose", **fault)
        wait_for(lambda: any(alarm[kind] for alarm in heard.payloads("alarm")))
        assert "a cable is loose" in visitor.open("alarms").text
        visitor.post("alarms/acknowledge", alarm=1)
        wait_for(lambda: heard.payloads("alarm")[-1]["acknowledged"])
        assert "Acknowledged, and still so" in visitor.open("").text
        talkers.report(state="offline", reason="stopped")
        wait_for(lambda: not heard.payloads("alarm")[-1]["active"])


def test_a_real_station_alarms_when_its_camera_fails_but_not_when_it_is_stopped(
    broker, page, visitor, tmp_path
):
    camera = HandCamera()
    camera.fault = "it was unplugged"
    with running(settings_for(tmp_path / "station", broker.url), camera):
        wait_for(lambda: "The camera sees nothing" in visitor.open("alerts").text)
    wait_for(lambda: visitor.stations()["deck-1"]["state"] == "offline")
    assert not settled(page, visitor, 0).active
    assert [entry.kind for entry in page.services.alarms.log.latest(9)] == ["blind"]


def test_the_phones_hear_of_a_lost_broker(broker, page, monkeypatch):
    monkeypatch.setattr("catchsort.dashboard.alarms.watch.DEAF_S", 0.2)
    with Webhook() as phone:
        page.services.phones.add(phone.address, "")
        broker.stop()
        assert wait_for(lambda: phone.messages)[0]["title"] == "Alarm: no link"


def test_a_broken_promise_is_said(page, visitor, talkers):
    talkers.report(health_miss_rate=0.05)
    for index, name in zip(range(20), ids("random"), strict=False):
        talkers.count(id=name, photo=True, **SICK if index < 15 else {})
    matched(page, 20)
    for photo in range(1, 17):
        page.services.labels.label(photo, "health", "sick", queue="random")
    assert "1 of 16 sick animals" in (shown := visitor.open("learn").text) and "breaks" not in shown
    for photo in range(17, 21):
        page.services.labels.label(photo, "health", "sick", queue="random")
    assert "breaks its promise" in visitor.open("learn").text
    assert "lets more sick animals pass than it promised" in visitor.open("lots/1.html").text
    wait_for(lambda: "let through 5 of 20" in (visitor.stations()["deck-1"]["alarm"] or ""))


def test_alarms_reach_a_phone_with_a_photo_also_after_an_outage_and_a_restart(broker, talkers, tmp_path):
    with Webhook() as reachable, Webhook() as away:
        away.up = False
        with dashboard(broker.url, tmp_path / "state") as page:
            visitor = Visitor(page.url)
            assert "not an address that Apprise knows" in visitor.post("phones", address="nonsense").text
            for hook in (reachable, away):
                assert "hunter2" not in visitor.post("phones", address=hook.address + "hunter2").text
            first, second = page.services.phones.all
            assert "Sent a test" in visitor.post(f"phones/{first.id}/test").text
            assert "was not taken" in visitor.post(f"phones/{second.id}/test").text
            talkers.report()
            talkers.count(photo=True, **SICK)
            matched(page, 1)
            for _ in range(40):
                talkers.count(**SICK)
            wait_for(lambda: not page.services.phones.waiting(first) and len(reachable.messages) == 2)
            assert page.services.phones.waiting(second) == 1
        with dashboard(broker.url, tmp_path / "state") as page:
            refused = away.refused
            wait_for(lambda: away.refused > refused)
            away.up = True
            wait_for(lambda: not page.services.phones.waiting(second))
    message = away.messages[-1]
    assert reachable.messages[1:] == [message]
    assert message["title"] == "Alarm, deck-1: sick" and "Sick share in haul" in message["message"]
    assert base64.b64decode(message["attachments"][0]["base64"]) == jpeg(1)


def test_a_service_that_refuses_the_photo_still_gets_the_words(page, talkers):
    talkers.count(photo=True)
    matched(page, 1)
    with Webhook() as phone:
        phone.takes_photos = False
        page.services.phones.add(phone.address, "")
        assert page.services.phones.test(page.services.phones.all[0])
    assert [message["attachments"] for message in phone.messages] == [[]]


def test_two_stations_with_one_name_are_noticed(tmp_path):
    fleet = Fleet(Database(tmp_path / "db"))
    fleet.connected_at, station = time.monotonic(), fleet.admit("boat")

    def after(instance, state="online", reason=None):
        fleet.report(
            station, Status(station="boat", state=state, reason=reason, instance=instance), retained=False
        )
        return fleet.condition(station)

    assert [after(each).clash for each in "ab"] == [False, False]
    assert after("a", "offline", "connection lost").state == "online"  # a late will of the run before
    assert after("a").clash
    assert "one of the two has lost" in after("b", "offline", "connection lost").reason
    assert after("b", "offline", "stopped").state == "online"


def test_silence_counts_as_offline_without_a_last_will(tmp_path):
    now = 0
    fleet = Fleet(Database(tmp_path / "db"), clock=lambda: now)
    fleet.connected_at, station = 0, fleet.admit("boat")
    fleet.report(station, Status(station="boat", state="online", interval_s=5), retained=False)
    now = 14
    assert fleet.condition(station).state == "online"
    now = 16
    assert fleet.condition(station).state == "offline"


def test_an_old_retained_status_is_no_sign_of_life(tmp_path):
    fleet = Fleet(Database(tmp_path / "db"))
    fleet.connected_at, station = time.monotonic(), fleet.admit("boat")
    old = Status(station="boat", state="online", time="2020-01-01T00:00:00Z", time_reliable=True)
    fleet.report(station, old, retained=True)
    assert not fleet.condition(station).up
