import base64
import csv
import io

import pytest
from prometheus_client.parser import text_string_to_metric_families

from catchsort.core.errors import SettingsError
from catchsort.dashboard.server import Dashboard
from catchsort.settings import BrokerSettings
from tests.support.dashboard import Visitor, dashboard
from tests.support.mosquitto import wait_for

OWN_PAGES = "setup", "models", "teach"
PASSWORD = "sjømat og sild"


def password_file(folder, password=PASSWORD):
    (folder / "password").write_text(password, encoding="utf-8")
    return folder / "password"


@pytest.mark.parametrize(("password", "message"), [(None, "needs a password"), ("", "8 characters")])
def test_the_network_is_served_only_with_a_password(tmp_path, password, message):
    file = None if password is None else password_file(tmp_path, password)
    options = {"state": tmp_path, "host": "0.0.0.0", "password_file": file}
    with pytest.raises(SettingsError, match=message), Dashboard(BrokerSettings(url="127.0.0.1"), **options):
        pass


def test_another_host_name_is_refused(visitor):
    for host, status in [
        ("rebound.example", 400),
        ("localhost.example", 400),
        ("[", 400),
        ("localhost:1", 200),
    ]:
        assert visitor.open("api/stations", headers={"Host": host}).status == status


def test_a_form_needs_this_sessions_token_and_site(page, visitor, talkers):
    talkers.report()
    wait_for(visitor.stations)
    path, token = "stations/1/alarm", visitor.token()
    assert visitor.open(path, {"level": 50}).status == 403
    assert visitor.open(path, {"level": 50, "token": Visitor(page.url).token()}).status == 403
    assert visitor.open(path, {"level": 50, "token": token}, {"Sec-Fetch-Site": "cross-site"}).status == 403
    assert visitor.open(path, {"level": 50, "token": token}, {"Origin": "http://other.example"}).status == 403
    assert "from 0 to 100" in visitor.post(path, level="nan").text
    assert page.services.fleet.by_id(1).alarm_level == 0.05
    visitor.post(path, level=50)
    assert page.services.fleet.by_id(1).alarm_level == 0.5


def test_a_password_guards_every_page(broker, talkers, tmp_path):
    with dashboard(
        broker.url, tmp_path, password_file=password_file(tmp_path), names=["boat.example"]
    ) as page:
        visitor = Visitor(page.url)
        talkers.count(photo=True)
        wait_for(lambda: page.services.photos.picture(1))
        for path in (
            "",
            "alerts",
            "lots/1.csv",
            "dataset.zip",
            "photos/1.jpg",
            "stations/1/setup",
            "nowhere",
        ):
            response = visitor.open(path)
            assert "/login" in response.url and "deck-1" not in response.text
        assert visitor.open("metrics").status == 401
        basic = {"Authorization": "Basic " + base64.b64encode(f"any:{PASSWORD}".encode()).decode()}
        assert visitor.open("metrics", headers=basic).status == 200
        assert visitor.open("metrics", headers=basic | {"Host": "boat.example"}).status == 200
        assert visitor.open("metrics", headers=basic | {"Host": "rebound.example"}).status == 400

        assert visitor.post("login", password="wrong").status == 401
        assert "deck-1" in visitor.post("login", password=PASSWORD).text
        assert visitor.post("logout").url.endswith("/login")
        assert [visitor.post("login", password="wrong").status for _ in range(10)][-2:] == [401, 429]
        assert visitor.post("login", password=PASSWORD).status == 429


def test_names_stay_text(visitor, talkers):
    station, lot = '<b>/#+"é', '=HYPERLINK("x"),<script>'
    talkers.count(station, lot=lot, lane="<i>", reason="@SUM(1)", photo=True)
    talkers.report(station, lot=lot, state="degraded", reason="<script>")
    wait_for(lambda: visitor.stations().get(station, {}).get("reason"))
    for path in ("", "lots", "lots/1", "review", "photos/1", *(f"stations/1/{tab}" for tab in OWN_PAGES)):
        response = visitor.open(path)
        assert response.status == 200
        assert not any(raw in response.text for raw in (station, "<script>", "<i>"))
    (row,) = csv.DictReader(io.StringIO(visitor.open("lots/1.csv").body.decode("utf-8-sig")))
    assert (row["station"], row["lot"], row["reason"]) == (station, f"'{lot}", "'@SUM(1)")
    families = {each.name: each for each in text_string_to_metric_families(visitor.open("metrics").text)}
    (sample,) = families["catchsort_animals_by_lane"].samples
    assert (sample.labels, sample.value) == ({"station": station, "lane": "<i>"}, 1)


def test_odd_addresses_get_an_answer_not_a_crash(visitor):
    huge = 10**30
    for path in (f"lots/{huge}", "lots/9", "stations/9", "photos/9.jpg", "photos/9", "schemas/none.json"):
        assert visitor.open(path).status == 404
    for path in (f"lots?page={huge}", "lots?page=x&search=%25", f"review?photo={huge}", "learn", "setup"):
        assert visitor.open(path).status == 200
