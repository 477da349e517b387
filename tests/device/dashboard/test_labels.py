import base64
import csv
import io
import json
import zipfile

import numpy as np
import pytest

from catchsort.core.types import View
from catchsort.dashboard import photos
from catchsort.data.datasets import read_datasets
from catchsort.model.views.stored_view import encode_view
from catchsort.protocol.photos import Photo, chosen
from tests.support.dashboard import DOUBTFUL, NO_MODEL, SICK, Visitor, ids, jpeg, matched
from tests.support.mosquitto import Listener, wait_for
from tests.support.station import event


def table(visitor, *columns):
    text = zipfile.ZipFile(io.BytesIO(visitor.open("dataset.zip").body)).read("labels.csv").decode()
    return [tuple(row[name] for name in columns) for row in csv.DictReader(io.StringIO(text))]


def test_the_random_sample_is_blind_to_the_verdict():
    drawn = [
        [chosen(event(id=str(n), **kind)) == "random" for n in range(2000)] for kind in ({}, SICK, DOUBTFUL)
    ]
    assert drawn[0] == drawn[1] == drawn[2]
    assert 70 < sum(drawn[0]) < 130
    assert chosen(event(**NO_MODEL)) == "random"


def test_the_download_is_a_data_set_with_labels_for_each_task(page, visitor, talkers, tmp_path):
    routine = ids("routine")
    talkers.count(id=next(ids("random")), photo=True)
    talkers.count(id=next(routine), photo=True, **DOUBTFUL)
    for changes in ({}, {}, {"lot": "unlabelled"}, {"demo": True}):
        talkers.count(id=next(routine), photo=True, **changes)
    matched(page, 6)
    visitor.post("lots/1/label", sex="female")
    visitor.post("review/1?task=health&queue=random", label="sick")
    visitor.post("review/2?task=sex&queue=doubtful", label="male")
    visitor.post("review/4?task=sex", label="unsure")
    visitor.post("review/6?task=health", label="sick")
    assert visitor.post("review/3?task=sex", label="sick").status == 400

    assert table(visitor, "health", "sex", "station", "lot", "chosen", "by_lot") == [
        ("sick", "female", "deck-1", "haul", "random", "sex"),
        ("", "male", "deck-1", "haul", "doubtful", ""),
        ("", "female", "deck-1", "haul", "lot", "sex"),
    ]
    assert "demo model was in use are left out" in visitor.open("learn").text
    held = page.services.dataset.write(tmp_path / "set")
    samples = read_datasets([tmp_path / "set"])
    assert [sample.labels for sample in samples] == [{"health": 1, "sex": 1}, {"sex": 0}, {"sex": 1}]
    assert [sample.path.read_bytes() for sample in samples] == [jpeg(1), jpeg(2), jpeg(3)]
    assert [example.photo for example in held] == [1, 2, 3]
    for name in (samples[1].path.name, "photos/0000002.jpg"):  # the second is how the first release named it
        assert "haul, no. 2" in visitor.open(f"lots?search={name}").text


def test_the_coco_download_has_each_animals_outline(page, visitor, talkers, tmp_path):
    mask = np.zeros((48, 64), np.uint8)
    mask[10:30, 20:60] = 255
    picture = encode_view(View(np.full((48, 64, 3), 90, np.uint8), mask))
    talkers.say("photo", Photo(**talkers.count().model_dump(), jpeg=base64.b64encode(picture)))
    talkers.count(photo=True)
    matched(page, 2)
    visitor.post("review/1?task=health", label="sick")
    visitor.post("review/2?task=sex", label="male")
    archive = zipfile.ZipFile(io.BytesIO(visitor.open("dataset.zip?format=coco").body))
    coco = json.loads(archive.read("_annotations.coco.json"))
    names = {category["id"]: category["name"] for category in coco["categories"]}
    first, second = coco["annotations"]
    assert (names[first["category_id"]], first["bbox"], first["area"]) == ("sick", [20, 10, 40, 20], 800)
    assert first["segmentation"] == [[20, 10, 20, 29, 59, 29, 59, 10]]
    assert (names[second["category_id"]], second["attributes"]["sex"]) == ("animal", "male")
    assert archive.read(coco["images"][0]["file_name"]) == picture
    archive.extractall(tmp_path / "set")
    assert [sample.labels for sample in read_datasets([tmp_path / "set"])] == [{"health": 1}, {"sex": 0}]


def test_own_classes_reach_the_data_set_the_report_and_the_metrics(page, visitor, talkers):
    talkers.report(tasks={"species": ["tiger", "vannamei"]})
    for name in ("tiger", "tiger", "unknown"):
        talkers.count(photo=True, species=name, species_p=0.9)
    matched(page, 3)
    for task, classes in [("Lane", "a\nb"), ("eggs", "only"), ("eggs", "yes\nunknown"), ("sex", "a\nb")]:
        assert "note bad" in visitor.post("tasks", task=task, classes=classes).text
    visitor.post("tasks", task="Egg bearing", classes="yes\r\n no \r\nYES\r\n")
    assert list(page.services.tasks.all().items())[2:] == [
        ("egg_bearing", ["yes", "no"]),
        ("species", ["tiger", "vannamei"]),
    ]
    visitor.post("review/1?task=egg_bearing", label="yes")
    visitor.post("review/2?task=species", label="vannamei")
    assert table(visitor, "egg_bearing", "species") == [("yes", ""), ("", "vannamei")]
    assert "Change their labels first" in visitor.post("tasks", of="egg_bearing", remove="yes").text

    lot = page.services.lots.by_id(1)
    assert lot.classes("species") == {"tiger": 1, "vannamei": 1, "unknown": 1}
    assert lot.classes("egg_bearing") == {"yes": 1, "unknown": 2}
    assert 'data-count="species-vannamei">1<' in visitor.open("lots/1.html").text
    assert visitor.stations()["deck-1"]["tasks"] == {"species": {"tiger": 2, "unknown": 1}}
    assert 'class="tiger",station="deck-1",task="species"} 2.0' in visitor.open("metrics").text
    row = visitor.rows("lots/1.csv")[1]
    assert (row["species"], row["species_p"], row["species_label"]) == ("tiger", "0.9", "vannamei")
    assert visitor.open("lots/1/animals?class=species:tiger").text.count('id="no-') == 2


def test_two_reviewers_neither_overwrite_nor_undo_each_other(page, visitor, talkers):
    for _ in range(2):
        talkers.count(photo=True, **NO_MODEL)
    matched(page, 2)
    other, labels = Visitor(page.url), page.services.labels
    assert "no. 2" in visitor.open("review").text
    assert "no. 1" in other.open("review").text
    for _ in range(2):  # the answer to the first was lost
        assert "Someone else has just" not in visitor.post("review/2?queue=random", label="sick").text
    assert "Theirs is kept" in other.post("review/2?queue=random", label="healthy").text
    other.post("review/2?queue=random", label="")
    assert labels.of_photo(2) == {"health": "sick"}

    other.post("photos/2/label", task="health", label="healthy", seen="sick")
    visitor.post("review/2?queue=random", label="")
    assert table(visitor, "health", "chosen") == [("healthy", "random")]
    other.post("review/2?queue=random", label="")
    assert labels.of_photo(2) == {"health": "sick"}


def test_a_photo_picked_by_hand_is_no_part_of_the_random_sample_until_it_is_labelled_there(
    page, visitor, talkers
):
    talkers.count(id=next(ids("random")), photo=True, **SICK)
    matched(page, 1)
    visitor.post("photos/1/label", task="health", label="healthy")
    assert table(visitor, "chosen") == [("doubtful",)]
    assert page.services.lots.accuracy.field_scores("health") == []
    assert "no. 1" in visitor.open("review?queue=random").text
    visitor.post("review/1?queue=random", label="healthy", seen="healthy")
    assert table(visitor, "chosen") == [("random",)]


def test_labels_that_training_doubts_queue_until_they_are_looked_at(page, visitor, talkers, tmp_path):
    for _ in range(3):
        talkers.count(photo=True)
    matched(page, 3)
    for photo in (1, 2, 3):
        page.services.labels.label(photo, "health", "healthy")
    files = [example.file for example in page.services.dataset.examples()]
    (tmp_path / "suspects.csv").write_text(
        f"file,task,label,suggested,p\nC:\\set\\{files[1]},health,healthy,sick,0.99\n"
        f"{files[0]},health,healthy,sick,0.9\n{files[2]},health,sick,healthy,0.9\nother.jpg,health,sick,healthy,1\n"
    )
    assert page.services.suspects.load(tmp_path / "suspects.csv") == 2
    shown = visitor.open("review?queue=suspect").text
    assert "no. 2" in shown and "Labelled healthy, but training thinks sick" in shown
    assert "no. 1" in visitor.post("review/2?queue=suspect", label="healthy", seen="healthy").text
    assert "Nothing waiting" in visitor.post("review/1?queue=suspect", label="sick", seen="healthy").text
    assert table(visitor, "health") == [("sick",), ("healthy",), ("healthy",)]
    (tmp_path / "suspects.csv").write_text("file,task,label,suggested,p\n")
    assert page.services.suspects.load(tmp_path / "suspects.csv") == 0


def test_field_accuracy_uses_only_the_random_sample_and_names_what_it_leaves_out(page, visitor, talkers):
    by_rule = {"lane": "check", "reason": "lane rule"}
    clump = {"lane": "check", "reason": "too close to another animal", "doubt": "clump"}
    for kind, name in zip(({}, by_rule, SICK, SICK, DOUBTFUL, clump), ids("random"), strict=False):
        talkers.count(id=name, photo=True, **kind)
    talkers.count(id=next(ids("doubtful", **DOUBTFUL)), photo=True, **DOUBTFUL)
    matched(page, 7)
    for photo, label in enumerate(["healthy", "healthy", "sick", "healthy", "sick", "sick", "sick"], 1):
        visitor.post(f"review/{photo}?queue=random", label=label)
    (score,) = page.services.lots.accuracy.field_scores("health")
    assert (score.right_when_sure.value, score.count(), score.count(sure=False)) == (0.75, 5, 1)
    shown = visitor.open("learn").text
    assert 'accuracy-health">75%' in shown and "Left out: 1 that were in a clump" in shown
    assert page.services.lots.by_id(1).judged == 6


def test_enough_field_labels_replace_the_error_rates_from_export(page, talkers):
    talkers.report()
    for index, name in zip(range(30), ids("random"), strict=False):
        talkers.count(id=name, photo=True, **SICK if index < 9 else {})
    matched(page, 30)
    for photo in range(1, 31):
        page.services.labels.label(photo, "health", "healthy", queue="random")
    rates = page.services.lots.accuracy.error_rates("0123456789ab")
    assert (rates.healthy, rates.false_alarms, rates.sick, rates.caught) == pytest.approx((30, 9, 200, 180))


def test_the_cap_takes_routine_photos_first_and_labelled_ones_never(page, talkers):
    routine, random = ids("routine"), ids("random")
    talkers.count(id=next(routine), photo=True, lot="known")
    for name, kind in [(random, {}), (random, {}), (routine, SICK), (routine, DOUBTFUL), (routine, {})]:
        talkers.count(id=next(name), photo=True, **kind)
    matched(page, 6)
    page.services.labels.label_lot(1, "sex", "male")
    page.services.labels.label(2, "health", "sick")
    for room, kept in [(3.5, [1, 2, 3, 4, 5]), (2.5, [1, 2, 3, 4]), (1.5, [1, 2, 3]), (0, [1, 2])]:
        with page.services.database.writing() as db:
            photos.trim(db, max_bytes=room * len(jpeg()), newest_kept=0)
        assert [photo for photo in range(1, 7) if page.services.photos.picture(photo)] == kept


def test_labelling_a_lot_asks_for_its_missing_photos_and_for_rejects_first(broker, page, visitor, talkers):
    for changes in (SICK, {}, {}, {"photo": True}):
        talkers.count(**changes)
    matched(page, 1)
    with Listener(broker.url, "catchsort/+/photo-request") as heard:
        visitor.post("lots/1/label", sex="female")
        assert wait_for(lambda: heard.payloads("photo-request"))[0]["seqs"] == [1, 3, 2]


@pytest.mark.parametrize("resent", [True, False])
def test_rejects_photos_that_were_lost_are_asked_for(broker, page, talkers, monkeypatch, resent):
    monkeypatch.setattr("catchsort.dashboard.ingest.feed.TIDY_S", 60 if resent else 0.1)
    page.services.feed._next_tidy = 0
    with Listener(broker.url, "catchsort/+/photo-request") as heard:
        for kind, name in zip(({}, SICK, {}), ids("routine"), strict=False):
            talkers.count(id=name, send=not resent, **kind)
        talkers.report()
        assert wait_for(lambda: heard.payloads("photo-request"))[0]["seqs"] == [2]
