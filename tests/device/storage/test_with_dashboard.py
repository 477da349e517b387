"""The ways to lose events, each from a real station through a real broker to the dashboard's pages."""

import shutil

import pytest

from catchsort.protocol.events import NAME_CLASH
from tests.support.dashboard import Visitor, dashboard
from tests.support.mosquitto import Listener, Mosquitto, wait_for
from tests.support.service import serving

HAUL = {"lot": "haul"}


@pytest.fixture(autouse=True)
def prompt(monkeypatch):
    monkeypatch.setattr("catchsort.dashboard.ingest.gaps.IN_FLIGHT_S", 0.2)


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as running:
        yield running


def holds(page, ids):
    """Waits until the dashboard has exactly these events, and misses none."""
    database, visitor = page.services.database, Visitor(page.url)
    wait_for(
        lambda: {row[0] for row in database.rows("SELECT id FROM events")} == set(ids), what="the events"
    )
    wait_for(lambda: not any(each["missing"] for each in visitor.stations().values()), what="no gaps")


def test_a_new_dashboard_fetches_everything_from_a_renamed_station(tmp_path, broker):
    with serving(tmp_path / "a", broker.url, HAUL) as station:
        ids = station.count(2040)
        station.deliver()
    with (
        serving(tmp_path / "a", broker.url, HAUL, station="bow"),
        dashboard(broker.url, tmp_path / "new") as page,
    ):
        wait_for(lambda: Visitor(page.url).total("bow") == len(ids))
        assert page.services.feed.counts["malformed"] == 0


def test_the_old_dashboard_gets_a_renamed_stations_backlog_without_fetching_its_past(tmp_path, broker):
    with dashboard(broker.url, tmp_path / "page") as page:
        with serving(tmp_path / "a", broker.url, HAUL) as station:
            ids = station.count(1000)
            holds(page, ids)
        with serving(tmp_path / "a", None, HAUL) as station:
            ids += station.count(40)
        with Listener(broker.url) as heard, serving(tmp_path / "a", broker.url, HAUL, station="bow"):
            wait_for(lambda: heard.payloads("history"))
            holds(page, ids)
        assert len(heard.payloads("history")) <= 2


@pytest.mark.parametrize("broker_forgets", [False, True])
def test_every_animal_of_a_restored_station_arrives(tmp_path, broker, broker_forgets):
    with dashboard(broker.url, tmp_path / "page") as page:
        with serving(tmp_path / "a", broker.url, HAUL) as station:
            ids = station.count(100)
            station.deliver()
        shutil.copytree(tmp_path / "a", tmp_path / "backup")
        with serving(tmp_path / "a", broker.url, HAUL) as station:
            ids += station.count(20)
            holds(page, ids)
    if broker_forgets:
        broker.stop(kill=True)
        broker.start()
    with serving(tmp_path / "backup", broker.url, HAUL) as restored:
        ids += restored.count(60)
        restored.deliver()
        with dashboard(broker.url, tmp_path / "page") as page:
            holds(page, ids)
            assert Visitor(page.url).total() == 180
            wait_for(lambda: "Not complete" not in Visitor(page.url).open("lots/1").text)


def test_a_clone_loses_nothing_and_its_death_does_not_read_online(tmp_path, broker):
    with serving(tmp_path / "a", None, HAUL) as original:
        ids = original.count(10)
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    with (
        serving(tmp_path / "a", broker.url, HAUL) as original,
        serving(tmp_path / "b", broker.url, HAUL) as clone,
    ):
        for station in (original, clone):
            ids += station.count(30)
            station.deliver()
        with dashboard(broker.url, tmp_path / "page") as page, Listener(broker.url) as heard:
            visitor = Visitor(page.url)
            holds(page, ids)
            clone.kill()
            wait_for(lambda: any(each["state"] == "offline" for each in heard.payloads("status")))
            holds(page, ids + original.count(1))
            wait_for(lambda: NAME_CLASH in (visitor.stations()["deck-1"]["reason"] or ""))
            assert NAME_CLASH in visitor.open("stations/1").text.lower()


def test_a_report_says_what_a_dead_station_counted_and_never_delivered(tmp_path, broker):
    with serving(tmp_path / "a", broker.url, dict(HAUL)) as station, Listener(broker.url) as heard:
        with dashboard(broker.url, tmp_path / "page") as page:
            ids = station.count(51)
            holds(page, ids)
        ids += station.count(40)
        wait_for(lambda: any(each["total"] == 91 for each in heard.payloads("totals")))
        station.deliver()
        station.kill()
    with dashboard(broker.url, tmp_path / "page") as page:
        wait_for(lambda: "Up to 40 animals" in Visitor(page.url).open("lots/1").text)
        with serving(tmp_path / "a", broker.url, HAUL):
            holds(page, ids)
            assert "Not complete" not in Visitor(page.url).open("lots/1").text


def test_animals_that_arrive_under_a_new_name_are_not_reported_lost_under_the_old(tmp_path, broker):
    with serving(tmp_path / "a", broker.url, HAUL) as station, Listener(broker.url) as heard:
        with dashboard(broker.url, tmp_path / "page") as page:
            ids = station.count(5)
            holds(page, ids)
        ids += station.count(4)
        wait_for(lambda: any(each["total"] == 9 for each in heard.payloads("totals")))
    with dashboard(broker.url, tmp_path / "page") as page:
        wait_for(lambda: "Not complete" in Visitor(page.url).open("lots/1").text)
        with serving(tmp_path / "a", broker.url, HAUL, station="bow"):
            wait_for(lambda: Visitor(page.url).total("bow") == 4)
            wait_for(lambda: "Not complete" not in Visitor(page.url).open("lots/1").text)


def test_an_ended_lots_count_warning_reaches_a_dashboard_that_was_down(tmp_path, broker):
    warning = "too many animals touch: feed the belt more evenly"
    with serving(tmp_path / "a", broker.url, {**HAUL, "count_warnings": [warning]}) as station:
        ids = station.count(3)
        wait_for(lambda: station.totals().count_warnings)
        station.described = {"lot": "next"}
        ids += station.count(1)
        station.deliver()
    with (
        serving(tmp_path / "a", broker.url, {"lot": "next"}),
        dashboard(broker.url, tmp_path / "page") as page,
    ):
        holds(page, ids)
        lots = dict(map(tuple, page.services.database.rows("SELECT name, id FROM lots")))
        warned = {name for name, lot in lots.items() if warning in Visitor(page.url).open(f"lots/{lot}").text}
    assert warned == {"haul"}
