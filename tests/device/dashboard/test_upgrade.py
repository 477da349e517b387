"""The dashboard's folder as commit 29159d1 left it, against what that version served from it."""

import csv
import io
import statistics
import zipfile

import pytest

from tests.support.dashboard import Visitor, dashboard
from tests.support.released import RELEASED, released_copy


def examples(content):
    archive = zipfile.ZipFile(io.BytesIO(content))
    rows = csv.DictReader(io.StringIO(archive.read("labels.csv").decode()))
    return {row["animal"]: row | {"file": archive.read(row["file"])} for row in rows}


def test_every_event_photo_and_label_is_kept(broker, talkers, tmp_path):
    state = released_copy(tmp_path) / "dashboard"
    with dashboard(broker.url, state) as page:
        visitor, parts = Visitor(page.url), page.services
        for lot in (1, 2):
            before = list(csv.DictReader(io.StringIO((RELEASED / f"lot-{lot}.csv").read_text("utf-8-sig"))))
            after = visitor.rows(f"lots/{lot}.csv")
            assert [list(row.items())[: len(before[0])] for row in after] == [list(n.items()) for n in before]
            mean = statistics.mean(float(row["length_mm"]) for row in before if row["length_mm"])
            assert parts.sizes.of(parts.lots.by_id(lot)).length.mean == pytest.approx(mean)
            assert parts.photos.count(lot) == len(before)

        now = examples(visitor.open("dataset.zip").body)
        for animal, row in examples((RELEASED / "dataset.zip").read_bytes()).items():
            assert {name: now[animal][name] for name in row if row[name]} == {
                n: row[n] for n in row if row[n]
            }
        assert all(row["sex"] for row in now.values() if row["lot"] == parts.lots.by_id(2).name)

        station = parts.fleet.by_id(1)
        assert station.alarm_level == 0.12
        talkers.count(station.name, photo=True)
        for path in ("", "lots", "lots/1", "lots/2/animals", "review", "learn", "photos/1", "alarms"):
            assert (path, visitor.open(path).status) == (path, 200)
        assert parts.database.rows("PRAGMA foreign_key_check") == []
