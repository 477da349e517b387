import contextlib
import json
import sqlite3
import time

import pytest

from catchsort.core.errors import StateError
from catchsort.settings import StorageSettings
from catchsort.sorting.record import Record
from catchsort.station.storage.event_log import EventLog
from catchsort.station.storage.progress import Delivery
from catchsort.station.storage.recorder import Recorder
from tests.support.station import event, fill, stored


def recorder_in(folder, deliverable=lambda: False, clock=time.monotonic, **storage):
    released = []
    recorder = Recorder(
        folder,
        StorageSettings(**storage),
        clock,
        released=lambda batch: released.extend(each.event for each in batch),
        deliverable=deliverable,
    )
    return recorder, released


def in_transit():
    return Record(event(lane="check", reason="the station stopped", gate="missed"), final=False)


def leave(record):
    record.event = record.event.model_copy(update={"lane": "pass", "reason": None, "gate": "fired"})
    record.final = True


def test_commits_are_durable(tmp_path):
    connection = EventLog(tmp_path / "events.db")._connection
    assert connection.execute("PRAGMA synchronous").fetchone() == (2,)
    assert connection.execute("PRAGMA journal_mode").fetchone() == ("wal",)


def test_an_animal_in_transit_is_committed_at_once_and_released_in_order(tmp_path):
    recorder, released = recorder_in(tmp_path)
    first, second = in_transit(), in_transit()
    recorder.add(first)
    recorder.add(second)
    leave(second)
    recorder.step()
    assert [(each.seq, each.lane, each.gate) for each in stored(tmp_path)] == [
        (1, "check", "missed"),
        (2, "pass", "fired"),
    ]
    assert released == [] and recorder.store.read(1, 9) == []
    leave(first)
    recorder.step()
    assert [(each.seq, each.lane, each.gate) for each in released] == [
        (1, "pass", "fired"),
        (2, "pass", "fired"),
    ]
    assert stored(tmp_path) == released


def test_after_a_crash_animals_in_transit_went_to_check(tmp_path):
    recorder, _ = recorder_in(tmp_path)
    recorder.add(Record(event(health="sick", lane="reject")))
    recorder.add(in_transit())
    recorder.step()
    restarted, _ = recorder_in(tmp_path)
    restarted.add(Record(event()))
    restarted.step()
    events = [json.loads(payload) for _, payload in restarted.store.read(1, 9)]
    assert [(each["seq"], each["reason"]) for each in events] == [
        (1, None),
        (2, "the station stopped"),
        (3, None),
    ]
    assert len({each["stream"] for each in events}) == 1
    totals = restarted.store.totals("deck-1", None)
    assert (totals.total, totals.sick, totals.lanes) == (3, 1, {"reject": 1, "check": 1, "pass": 1})


def test_each_lot_has_its_own_totals(tmp_path):
    store = EventLog(tmp_path / "events.db")
    for lot, count in (("a", 2), ("b'; --", 3), ("a", 1)):
        fill(store, count, lot=lot)
    totals = [EventLog(tmp_path / "events.db").totals("deck-1", lot) for lot in ("a", "b'; --", "new")]
    assert [(each.total, each.female, each.last_seq) for each in totals] == [(3, 3, 6), (3, 3, 6), (0, 0, 6)]


def test_a_full_disk_loses_nothing_and_leaves_no_gap(tmp_path):
    recorder, released = recorder_in(tmp_path)
    recorder.store._connection.execute("PRAGMA max_page_count = 8")
    records = [Record(event()) for _ in range(300)]
    for record in records:
        recorder.add(record)
        if recorder.waiting % 20 == 0:
            recorder.step()
    recorder.step()
    assert len(released) < 300 and "disk is full" in recorder.faults[0]
    recorder.store._connection.execute("PRAGMA max_page_count = 100000")
    for _ in range(2):
        recorder.step()
    assert [(each.seq, each.id) for each in stored(tmp_path)] == list(
        enumerate((r.event.id for r in records), 1)
    )
    assert recorder.faults == []


def test_a_database_that_cannot_be_opened_yet_is_opened_later(tmp_path):
    recorder, released = recorder_in(tmp_path / "unmounted")
    recorder.add(Record(event()))
    recorder.step()
    assert recorder.store is None and "cannot be stored" in recorder.faults[0]
    (tmp_path / "unmounted").mkdir()
    recorder.step()
    assert len(released) == 1 and recorder.faults == []


def test_while_the_disk_fails_events_reach_a_broker_in_a_stream_of_their_own(tmp_path, monkeypatch):
    monkeypatch.setattr("catchsort.station.storage.recorder.BYPASS_AFTER_S", 0)
    online = [True]
    recorder, released = recorder_in(tmp_path, deliverable=lambda: online[0])
    disk, records = recorder.store, [in_transit(), *(Record(event()) for _ in range(3))]
    recorder.add(records[0])
    recorder.step()
    disk._connection.execute("PRAGMA query_only = ON")
    leave(records[0])
    for record in records[1:3]:
        recorder.add(record)
        recorder.step()
    assert [(each.seq, each.id) for each in released] == [(1, records[1].event.id), (2, records[2].event.id)]
    assert released[0].stream != disk.progress.stream and "cannot be stored" in recorder.faults[0]
    recorder.store.delivery, online[0] = Delivery(answered=1), False
    recorder.add(records[3])
    recorder.step()
    assert recorder.unsaved == 2
    disk._connection.execute("PRAGMA query_only = OFF")
    recorder.step()
    assert recorder.store is disk and (recorder.faults, recorder.unsaved) == ([], 0)
    kept = [(each.seq, each.id, each.lane) for each in stored(tmp_path)]
    assert kept == [(seq, records[index].event.id, "pass") for seq, index in enumerate((0, 2, 3), 1)]


def spoil(path, offset, length=4096):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(b"\xa5" * length)


@pytest.mark.parametrize(("offset", "fewest_rescued"), [(0, 0), (4096 * 70, 580)])
def test_a_damaged_database_is_kept_and_a_new_stream_starts(tmp_path, offset, fewest_rescued):
    store = EventLog(tmp_path / "events.db")
    store.delivery = Delivery(answered=400)
    fill(store, 1000)
    store.close()
    spoil(tmp_path / "events.db", offset)
    damaged = (tmp_path / "events.db").read_bytes()
    recorder, released = recorder_in(tmp_path)
    recorder.add(Record(event()))
    recorder.step()
    assert (tmp_path / "events.damaged-1.db").read_bytes() == damaged
    assert "events.damaged-1.db" in recorder.faults[0]
    assert released[0].seq == 1 and released[0].stream != store.progress.stream
    rescued = [each.seq for each in stored(tmp_path) if each.stream == store.progress.stream]
    assert fewest_rescued <= len(rescued) == recorder.store.backlog - 1 < 600
    assert rescued == sorted(rescued) and all(seq > 400 for seq in rescued)


def test_damage_found_while_running_starts_a_new_stream(tmp_path):
    recorder, released = recorder_in(tmp_path)
    old = recorder.store
    fill(old, 1000)
    old._connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    old._connection.execute("PRAGMA shrink_memory")
    spoil(tmp_path / "events.db", 4096 * 70)
    with pytest.raises(sqlite3.DatabaseError):
        old.read(1, 1000)
    recorder.add(Record(event()))
    recorder.step()
    assert released[0].seq == 1 and recorder.store.progress.stream != old.progress.stream
    assert recorder.store.backlog > 980


def test_a_newer_database_is_refused_and_left_alone(tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / "events.db")) as connection:
        connection.execute("PRAGMA user_version = 2")
    with pytest.raises(StateError, match="newer Catchsort"):
        recorder_in(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["events.db"]


def test_a_changed_schema_is_not_taken_for_damage(tmp_path):
    store = EventLog(tmp_path / "events.db")
    fill(store, 3)
    store._connection.execute("ALTER TABLE totals RENAME COLUMN lot TO haul")
    store.close()
    recorder, _ = recorder_in(tmp_path)
    assert recorder.faults == ["events cannot be stored: no such column: lot"]
    assert len(stored(tmp_path)) == 3 and not list(tmp_path.glob("*damaged*"))


@pytest.mark.parametrize("loss", ["empty", "missing"])
def test_a_lost_database_is_reported(tmp_path, loss):
    assert [recorder_in(tmp_path)[0].faults for _ in range(2)] == [[], []]
    state = tmp_path / "used"
    (state / "photos").mkdir(parents=True)
    (state / "photos" / "index.db").touch()
    if loss == "empty":
        (state / "events.db").touch()
        (state / "events.db-wal").write_bytes(b"the last events")
    recorder, released = recorder_in(state)
    recorder.add(Record(event()))
    recorder.step()
    assert recorder.faults == [f"the database was {loss}, and a new stream began"] and len(released) == 1
    assert loss == "missing" or (state / "events.damaged-1.db-wal").read_bytes() == b"the last events"


def test_a_database_copied_without_its_log_is_reported(tmp_path):
    store = EventLog(tmp_path / "events.db")
    fill(store, 3)
    (tmp_path / "copy").mkdir()
    (tmp_path / "copy" / "events.db").write_bytes((tmp_path / "events.db").read_bytes())
    assert recorder_in(tmp_path / "copy")[0].faults == ["the database was empty, and a new stream began"]


def test_events_without_their_progress_are_not_written_over(tmp_path):
    store = EventLog(tmp_path / "events.db")
    fill(store, 3)
    store._connection.executescript("DELETE FROM progress")
    store.close()
    assert "events.damaged-1.db" in recorder_in(tmp_path)[0].faults[0]


def test_a_card_in_another_board_goes_on_in_a_new_stream(tmp_path, monkeypatch):
    monkeypatch.setattr("catchsort.station.storage.disk.BOARD_SERIAL", tmp_path / "serial")
    events = []
    for serial in ("100000001", "100000001", "100000002", "100000002"):
        (tmp_path / "serial").write_text(f"{serial}\0")
        recorder, released = recorder_in(tmp_path)
        recorder.add(Record(event()))
        recorder.finish()
        events += released
    assert events[0].stream == events[1].stream != events[2].stream == events[3].stream
    assert [each.seq for each in events] == [1, 2, 3, 4]


def test_a_lots_count_warnings_outlive_them_and_a_restart(tmp_path):
    recorder, _ = recorder_in(tmp_path)
    for now in (("a", ["31% are clumps"]), ("a", ["45% are clumps", "blurred"]), ("a", []), ("b", [])):
        recorder.count_warnings = now
        recorder.step()
    recorder.finish()
    store = EventLog(tmp_path / "events.db")
    assert [store.totals("deck-1", lot).count_warnings for lot in "ab"] == [["31% are clumps", "blurred"], []]


def test_delivered_events_are_kept_for_90_days_of_running_and_undelivered_for_ever(tmp_path):
    now = [0.0]
    for _ in range(10):  # runs of ten days, with one event a day
        recorder, _ = recorder_in(tmp_path, clock=lambda: now[0])
        for _ in range(10):
            recorder.add(Record(event()))
            recorder.store.delivery = Delivery(answered=recorder.store.progress.released, refused=(3,))
            now[0] += 86400
            recorder.step()
        recorder.finish()
        now[0] = 0
    assert [each.seq for each in stored(tmp_path)] == [3, *range(11, 101)]


def test_a_clock_a_year_ahead_deletes_nothing(tmp_path, monkeypatch):
    store, ahead = EventLog(tmp_path / "events.db"), time.time() + 365 * 86400
    store.delivery = Delivery(answered=100)
    fill(store, 100)
    monkeypatch.setattr(time, "time", lambda: ahead)
    recorder, _ = recorder_in(tmp_path)
    recorder.add(Record(event()))
    recorder.finish()
    assert len(stored(tmp_path)) == 101


def test_over_the_cap_only_delivered_events_go(tmp_path):
    store = EventLog(tmp_path / "events.db")
    store.delivery = Delivery(answered=3000)
    fill(store, 6000)
    recorder, _ = recorder_in(tmp_path, events_mb=1)
    for _ in range(4):
        recorder.step()
    assert [each.seq for each in stored(tmp_path)] == list(range(3001, 6001))
    assert recorder.faults == ["undelivered events take more than storage.events_mb"]
