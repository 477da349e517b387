import cv2
import numpy as np

from catchsort.core.types import View
from catchsort.model.explain import draw_evidence
from catchsort.model.spec import InputSpec
from catchsort.model.views.stored_view import encode_view
from catchsort.protocol.photos import chosen
from catchsort.settings import StorageSettings
from catchsort.sorting.record import Record
from catchsort.station.storage.photo_archive import PhotoArchive
from tests.support.station import event

IMAGE = np.full((60, 80, 3), 120, np.uint8)


def of_kind(kind, seq):
    lane = {"doubtful": "check", "reject": "reject"}.get(kind, "pass")
    candidates = (event(seq, stream="s", lane=lane) for _ in range(9999))
    why = "routine" if kind == "reject" else kind
    return Record(next(each for each in candidates if chosen(each) == why), view=View(IMAGE))


def album_in(folder, blocks=1000, **more):
    return PhotoArchive(
        folder, StorageSettings(**{"photos_mb": blocks * 4096.5 / 1e6, "min_free_mb": 0} | more)
    )


def on_disk(folder):
    return sorted(int(path.stem) for path in folder.glob("*/*/*.jpg"))


def sent(archive, delivered=99):
    return [photo.seq for photo in iter(lambda: archive.take_next("deck-1", ["s"], delivered), None)]


def test_routine_photos_go_first_and_those_for_review_last(tmp_path):
    kinds = ["doubtful", "routine", "random", "routine", "routine", "doubtful"]
    archive = album_in(tmp_path, blocks=4)
    archive.add([of_kind(kind, seq) for seq, kind in enumerate(kinds, 1)])
    assert archive.trim() and on_disk(tmp_path) == [1, 3, 5, 6]
    assert album_in(tmp_path, blocks=2).trim() and on_disk(tmp_path) == [3, 6]


def test_rejects_are_sent_first_and_kept_longest(tmp_path):
    archive = album_in(tmp_path, blocks=2)
    kinds = ["reject", "random", "reject", "doubtful", "routine"]
    archive.add([of_kind(kind, seq) for seq, kind in enumerate(kinds, 1)])
    assert sent(archive) == [3, 1, 2, 4, 5]
    archive.ask_for(["s"], range(1, 6))
    assert sent(archive) == [3, 1, 4, 2, 5]
    assert archive.trim() and on_disk(tmp_path) == [1, 3]


def test_old_rejects_leave_room_for_new_photos(tmp_path):
    archive = album_in(tmp_path, blocks=100)
    archive.add([of_kind("reject" if seq <= 100 else "random", seq) for seq in range(1, 103)])
    assert archive.trim() and on_disk(tmp_path) == list(range(3, 103))


def test_a_number_that_is_used_again_takes_the_new_animals_photo_and_id(tmp_path):
    archive, again = album_in(tmp_path, blocks=1), of_kind("routine", 1)
    for record in (of_kind("routine", 1), again):
        archive.add([record])
    assert archive.trim()
    photo = archive.take_next("deck-1", ["s", "renewed"], 1)
    assert (photo.id, photo.stream) == (again.event.id, "renewed")


def test_photos_leave_a_nearly_full_disk_to_the_events(tmp_path):
    archive = album_in(tmp_path, min_free_mb=1e12)
    archive.add([of_kind("doubtful", 1)])
    assert not archive.trim() and on_disk(tmp_path) == []


def test_photos_are_sent_once_by_urgency_and_after_their_events(tmp_path):
    archive = album_in(tmp_path)
    kinds = ["routine", "random", "doubtful", "routine", "random"]
    archive.add([of_kind(kind, seq) for seq, kind in enumerate(kinds, 1)])
    assert sent(archive, delivered=4) == [2, 3, 4, 1]
    archive = album_in(tmp_path)
    archive.ask_for(["s"], [1, 77])
    archive.ask_for(["../s"], [2])
    assert sent(archive) == [1, 5]


def test_the_evidence_is_drawn_where_the_model_found_it(tmp_path):
    image, mask = np.full((500, 800, 3), 120, np.uint8), np.zeros((125, 200), np.uint8)
    mask[40:85, 20:180] = 255
    archive = album_in(tmp_path)
    archive.add(
        [Record(event(stream="s"), True, View(image, mask), np.ones((5, 5), np.float32), InputSpec())]
    )
    photo = archive.take_next("deck-1", ["s"], 1)
    plain, drawn = (
        cv2.imdecode(np.frombuffer(data, np.uint8), 1) for data in (photo.jpeg, photo.evidence_jpeg)
    )
    assert photo.jpeg == encode_view(View(image, mask))
    assert plain.shape == drawn.shape == (240, 384, 3)
    direct = draw_evidence(View(image, mask), np.ones((5, 5), np.float32), InputSpec())
    assert np.allclose(drawn[120, 192], direct[250, 400], atol=3) and drawn[120, 192, 2] > plain[120, 192, 2]
    assert (drawn[10, 10] == plain[10, 10]).all()


def test_a_photo_spoilt_by_a_power_cut_blocks_no_others(tmp_path):
    archive = album_in(tmp_path)
    archive.add([of_kind("routine", seq) for seq in (1, 2, 3)])
    next(tmp_path.glob("*/*/3.jpg")).write_bytes(b"")
    next(tmp_path.glob("*/*/2.jpg")).unlink()
    assert sent(archive) == [1]


def test_the_cap_outlives_a_damaged_index(tmp_path):
    archive = album_in(tmp_path)
    archive.add([of_kind("routine", seq) for seq in (1, 2, 3)])
    archive.close()
    (tmp_path / "index.db").write_bytes(b"rubbish" * 1000)
    assert album_in(tmp_path, blocks=1).trim() and len(on_disk(tmp_path)) == 1
