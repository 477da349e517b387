import time

from catchsort.dashboard.database import Database
from catchsort.dashboard.fleet import Fleet
from catchsort.protocol.events import Status
from tests.support.dashboard import NO_MODEL, SICK
from tests.support.mosquitto import Listener, wait_for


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
        wait_for(lambda: not later.payloads("alarm")[-1]["active"])


def test_an_offline_station_raises_an_alarm_until_it_is_hidden(broker, visitor, talkers):
    with Listener(broker.url, "catchsort/+/alarm") as heard:
        talkers.report(state="offline", reason="connection lost")
        assert wait_for(lambda: heard.payloads("alarm"))[0]["quiet"]
        visitor.post("stations/1/hide")
        wait_for(lambda: not heard.payloads("alarm")[-1]["active"])
    assert visitor.stations() == {}
    talkers.report()
    wait_for(visitor.stations)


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
