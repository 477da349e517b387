import re
import statistics
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from catchsort.core.errors import SettingsError
from catchsort.dashboard.gps import Gps
from catchsort.dashboard.ingest.ledger import size_bin
from catchsort.dashboard.names import clean_name
from tests.support.dashboard import NO_MODEL, SICK, Gpsd, Visitor, dashboard, matched
from tests.support.mosquitto import wait_for


def shown(text, name):
    return re.search(f'data-count="{name}">([^<]*)', text)[1].strip()


def numbers(visitor, query):
    return [int(seq) for seq in re.findall(r'id="no-(\d+)"', visitor.open(f"lots/1/animals?{query}").text)]


def test_a_report_gives_exact_means_biomass_spread_and_grades(visitor, talkers):
    weights = [9.99, 10, 24.9, 25, 30.11]
    for length, weight in zip([95.1, 95.2, 95.3, 95.75, 96], weights, strict=True):
        talkers.count(length_mm=length, weight_g=weight)
    talkers.count(length_mm=None)
    wait_for(lambda: visitor.total() == 6)
    grades = {"measure": "weight_g", "name0": "Large", "least0": "25", "name1": "Medium", "least1": "10"}
    assert "three digits" in visitor.post("grades", **grades | {"least1": "10.05"}).text
    visitor.post("grades", **grades)
    for path in ("lots/1", "lots/1.html"):
        text = visitor.open(path).text
        assert [shown(text, name) for name in ("mean-mm", "mean-g", "biomass", "per-kg")] == [
            "95.5",
            "20.0",
            "0.12",
            "50.0",
        ]
        rows = re.findall(r'"row">(\w[\w ]*)</th><td>([^<]*)</td>\s*<td>(\d+)', text)
        assert rows == [
            ("Too small", "0 to under 10 g", "1"),
            ("Medium", "10 to under 25 g", "2"),
            ("Large", "from 25 g", "2"),
        ]
    (row,) = visitor.rows("catch-log.csv")
    assert float(row["weight_cv"]) == pytest.approx(statistics.stdev(weights) / 20, abs=1e-4)
    assert (row["animals"], row["mean_length_mm"], row["lane_pass"]) == ("6", "95.47", "6")


@given(st.floats(0.01, 1e6))
def test_a_weight_falls_in_a_bin_just_below_it(weight):
    start = size_bin("weight_g", weight)
    assert weight / 1.0101 < start <= weight * (1 + 1e-7)
    assert size_bin("weight_g", start) == start


def test_labels_count_in_the_report(page, visitor, talkers):
    for _ in range(8):
        talkers.count(photo=True, **NO_MODEL)
    matched(page, 8)
    assert "none judged" in visitor.open("lots/1").text
    for photo in range(1, 9):
        visitor.post(f"review/{photo}?queue=random", label="sick" if photo < 3 else "healthy")
    text = visitor.open("lots/1.html").text
    assert [shown(text, name) for name in ("share", "health-sick", "health-unknown")] == ["25%", "2", "0"]
    assert "every animal is labelled" in text and "0 not judged" in text
    assert text.count('src="data:image/jpeg') == 2
    assert not re.search(r'<script|<link|(src|href)="(?!data:|#)', text)


def test_a_continued_lot_keeps_its_label_from_the_new_animals(page, visitor, talkers):
    for _ in range(2):
        talkers.count(photo=True, **NO_MODEL)
    matched(page, 2)
    visitor.post("lots/1/label", health="sick")
    page.services.labels.close_lot_labels(1, 2)
    talkers.count(photo=True, **NO_MODEL)
    matched(page, 3)
    assert [example.photo for example in page.services.dataset.examples()] == [1, 2]
    assert page.services.lots.by_id(1).classes("health") == {"sick": 2, "unknown": 1}


def test_the_gallery_finds_every_animal(page, visitor, talkers, monkeypatch):
    monkeypatch.setattr("catchsort.dashboard.queries.animals.PAGE", 4)
    monkeypatch.setattr("catchsort.dashboard.queries.animals.SEARCHED", 6)
    for seq in range(1, 21):
        talkers.count(photo=seq < 4, **SICK if seq in (2, 13, 14) else {})
    wait_for(lambda: visitor.total() == 20)
    page.services.labels.label(3, "health", "sick")

    def every(query):
        found = numbers(visitor, query)
        older = re.search(r'animals\?([^"]*)">Older', visitor.open(f"lots/1/animals?{query}").text)
        return found + every(older[1].replace("&amp;", "&")) if older else found

    assert every("") == list(range(20, 0, -1))
    assert every("lane=reject") == every("class=health:sick") == [14, 13, 2]
    assert (
        numbers(visitor, "label=health:sick")
        == numbers(visitor, "label=:")
        == numbers(visitor, "no=3")
        == [3]
    )
    assert every("label=health:&lane=pass")[-2:] == [4, 1]
    assert every("class=x'y:z") == every("label=sex:male") == []
    assert "No photo here" in visitor.open(f"animal?id={talkers.events['deck-1'][-1].id}").text


def test_names_in_any_script_are_kept_found_and_downloaded(visitor, talkers):
    name = "Øst ශ්\u200dරී 虾/7"
    assert clean_name(f" {name} ", "A lot", 80) == name
    talkers.count(lot=name)
    wait_for(lambda: visitor.total() == 1)
    assert name in visitor.open(f"lots?search={quote('øST')}").text
    saved_as = visitor.open("lots/1.csv").headers.get_params(header="Content-Disposition")[-1][1][2]
    assert saved_as.encode("latin-1").decode() == "deck-1_Øst_ශ්\u200dරී_虾_7.csv"


@pytest.mark.parametrize("name", ["", " \u200d ", "a\0b", "a\u202eb", "x" * 81])
def test_a_name_that_cannot_be_read_is_refused(name):
    with pytest.raises(SettingsError, match="A lot needs a name"):
        clean_name(name, "A lot", 80)


def test_a_tank_gathers_its_lots_under_one_spelling(visitor, talkers):
    for day, lot in enumerate(["first", "second", "elsewhere"], 1):
        talkers.count(lot=lot, time=f"2027-01-0{day}T00:00:00Z", length_mm=80 + day)
    wait_for(lambda: "elsewhere" in visitor.open("lots").text)
    visitor.post("lots/1/details", tank="Merd Å", notes="=fed\r\ntwice")
    visitor.post("lots/2/details", tank="merd å")
    assert "2 lots" in visitor.open("tanks").text
    rows = visitor.rows(f"catch-log.csv?tank={quote('Merd Å')}")
    assert [(row["lot"], row["mean_length_mm"], row["notes"]) for row in rows] == [
        ("first", "81.0", "'=fed\ntwice"),
        ("second", "82.0", ""),
    ]


def test_a_lot_records_where_it_was_caught(broker, talkers, tmp_path):
    with Gpsd() as gpsd, dashboard(broker.url, tmp_path / "state", gpsd=f"127.0.0.1:{gpsd.port}") as page:
        visitor = Visitor(page.url)
        talkers.report()
        talkers.count()
        wait_for(lambda: visitor.total() == 1)
        assert visitor.rows("catch-log.csv")[0]["latitude"] == ""
        gpsd.report = {"class": "TPV", "mode": 3, "lat": 69.64961, "lon": -18.95601}
        wait_for(lambda: "69.6496° N, 18.9560° W" in visitor.open("lots/1").text)
        gpsd.report = gpsd.report | {"lat": 70}
        wait_for(lambda: talkers.count() and visitor.rows("catch-log.csv")[0]["end_latitude"] == "70.0")
        assert visitor.rows("catch-log.csv")[0]["latitude"] == "69.64961"


@pytest.mark.parametrize("address", ["", "localhost:port", "localhost:70000", "[", "a..b"])
def test_a_bad_gpsd_address_is_refused(address):
    with pytest.raises(SettingsError, match="HOST:PORT"):
        Gps(address)
