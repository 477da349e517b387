import io
import zipfile

import pytest

from catchsort.dashboard import photos
from catchsort.data.datasets import read_datasets
from catchsort.protocol.photos import chosen
from tests.support.dashboard import DOUBTFUL, NO_MODEL, SICK, jpeg
from tests.support.mosquitto import Listener, wait_for
from tests.support.station import event


def ids(kind, **changes):
    """Event ids whose photos are chosen in that way."""
    return (name for name in map(str, range(10**6)) if chosen(event(id=name, **changes)) == kind)


def matched(page, count):
    query = "SELECT count(*) FROM photos WHERE lot IS NOT NULL"
    wait_for(lambda: page.services.database.rows(query)[0][0] == count)


def test_the_random_sample_is_blind_to_the_verdict():
    drawn = [
        [chosen(event(id=str(n), **kind)) == "random" for n in range(2000)] for kind in ({}, SICK, DOUBTFUL)
    ]
    assert drawn[0] == drawn[1] == drawn[2]
    assert 70 < sum(drawn[0]) < 130
    assert chosen(event(**NO_MODEL)) == "random"


def test_the_download_is_a_data_set_that_says_how_each_photo_was_chosen(page, visitor, talkers, tmp_path):
    routine = ids("routine")
    talkers.count(id=next(ids("random")), photo=True)
    talkers.count(id=next(routine), photo=True, **DOUBTFUL)
    for lot in ("haul", "haul", "unlabelled"):
        talkers.count(id=next(routine), photo=True, lot=lot)
    matched(page, 5)
    visitor.post("review/1?task=health", label="sick")
    visitor.post("review/2?task=sex", label="male")
    visitor.post("review/4?task=health", label="unsure")
    visitor.post("lots/1/label", health="healthy")
    assert visitor.post("review/3?task=sex", label="sick").status == 400

    zipfile.ZipFile(io.BytesIO(visitor.open("dataset.zip").body)).extractall(tmp_path / "set")
    samples = read_datasets([tmp_path / "set"])
    assert [(sample.labels, sample.columns) for sample in samples] == [
        ({"health": 1}, {"lot": "haul", "chosen": "random"}),
        ({"sex": 0}, {"lot": "haul", "chosen": "doubtful"}),
        ({"health": 0}, {"lot": "haul", "chosen": "lot"}),
    ]
    assert [sample.path.read_bytes() for sample in samples] == [jpeg(1), jpeg(2), jpeg(3)]
    assert len({sample.animal for sample in samples}) == 3


def test_field_accuracy_uses_only_the_random_sample(page, visitor, talkers):
    random = ids("random")
    for kind in ({}, {}, SICK, SICK, DOUBTFUL):
        talkers.count(id=next(random), photo=True, **kind)
    talkers.count(id=next(ids("doubtful", **DOUBTFUL)), photo=True, **DOUBTFUL)
    matched(page, 6)
    for photo, label in enumerate(["healthy", "healthy", "sick", "healthy", "sick", "sick"], 1):
        page.services.labels.label(photo, "health", label)
    (score,) = page.services.lots.accuracy.field_scores("health")
    assert (score.right_when_sure.value, score.count()) == (0.75, 5)
    assert 'accuracy-health">75%' in visitor.open("learn").text


def test_enough_field_labels_replace_the_error_rates_from_export(page, talkers, monkeypatch):
    monkeypatch.setattr("catchsort.dashboard.queries.accuracy.FRESH_S", 0)
    talkers.report()
    for index, name in zip(range(30), ids("random"), strict=False):
        talkers.count(id=name, photo=True, **SICK if index < 9 else {})
    matched(page, 30)
    for photo in range(1, 31):
        page.services.labels.label(photo, "health", "healthy")
    rates = page.services.lots.accuracy.error_rates("0123456789ab")
    assert (rates.healthy, rates.false_alarms, rates.sick, rates.caught) == pytest.approx((30, 9, 200, 180))


def test_the_cap_takes_routine_photos_first_and_labelled_ones_never(page, talkers):
    routine, random = ids("routine"), ids("random")
    talkers.count(id=next(routine), photo=True, lot="known")
    talkers.count(id=next(random), photo=True)
    talkers.count(id=next(random), photo=True)
    talkers.count(id=next(routine), photo=True, **DOUBTFUL)
    talkers.count(id=next(routine), photo=True)
    matched(page, 5)
    labels = page.services.labels
    labels.label_lot(1, "sex", "male")
    labels.label(2, "health", "sick")
    for room, kept in [(2.5, [1, 2, 3, 4]), (1.5, [1, 2, 3]), (0, [1, 2])]:
        with page.services.database.writing() as db:
            photos.trim(db, max_bytes=room * len(jpeg()), newest_kept=0)
        assert [photo for photo in range(1, 6) if labels.picture(photo)] == kept


def test_labelling_a_lot_asks_for_its_missing_photos(broker, page, visitor, talkers):
    for photo in (False, False, True):
        talkers.count(photo=photo)
    matched(page, 1)
    with Listener(broker.url, "catchsort/+/photo-request") as heard:
        visitor.post("lots/1/label", sex="female")
        assert wait_for(lambda: heard.payloads("photo-request"))[0]["seqs"] == [2, 1]
