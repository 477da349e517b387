import pytest

from tests.support.dashboard import Talkers, Visitor, dashboard
from tests.support.mosquitto import Mosquitto


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as running:
        yield running


@pytest.fixture
def page(broker, tmp_path):
    with dashboard(broker.url, tmp_path / "dashboard") as running:
        yield running


@pytest.fixture
def visitor(page):
    return Visitor(page.url)


@pytest.fixture
def talkers(broker):
    with Talkers(broker.url) as running:
        yield running


@pytest.fixture(autouse=True)
def brisk(monkeypatch):
    monkeypatch.setattr("catchsort.dashboard.ingest.gaps.IN_FLIGHT_S", 0.2)
    monkeypatch.setattr("catchsort.dashboard.ingest.feed.BATCH_S", 0.02)
    monkeypatch.setattr("catchsort.dashboard.ingest.feed.ROUND_S", 0.1)
    monkeypatch.setattr("catchsort.dashboard.alarms.watch.SETTLE_S", 0.2)
    monkeypatch.setattr("catchsort.dashboard.alarms.phones.RETRY_S", 0.2)
    monkeypatch.setattr("catchsort.dashboard.queries.accuracy.FRESH_S", 0)
