import cv2
import numpy as np

from catchsort.core.types import View
from catchsort.model.explain import draw_evidence
from catchsort.model.spec import InputSpec
from catchsort.protocol.photos import chosen
from catchsort.settings import StorageSettings
from catchsort.station.storage.photo_archive import PhotoArchive, Shot
from tests.support.station import event

IMAGE = np.full((60, 80, 3), 120, np.uint8)
SHOT = Shot(View(IMAGE))


def of_kind(kind, seq):
    candidates = (event(seq, stream="s", lane="check" if kind == "doubtful" else "pass") for _ in range(9999))
    return next(each for each in candidates if chosen(each) == kind)


def album_in(folder, blocks=1000, **more):
    return PhotoArchive(
        folder, StorageSettings(**{"photos_mb": blocks * 4096.5 / 1e6, "min_free_mb": 0} | more)
    )


def on_disk(folder):
    return sorted(int(path.stem) for path in folder.glob("*/*/*.jpg"))


def sent(archive, delivered=99):
    return [photo.seq for photo in iter(lambda: archive.take_next("deck-1", "s", delivered), None)]


def test_routine_photos_go_first_and_those_for_review_last(tmp_path):
    kinds = ["doubtful", "routine", "random", "routine", "routine", "doubtful"]
    archive = album_in(tmp_path, blocks=4)
    archive.add([(of_kind(kind, seq), SHOT) for seq, kind in enumerate(kinds, 1)])
    assert archive.trim() and on_disk(tmp_path) == [1, 3, 5, 6]
    assert album_in(tmp_path, blocks=2).trim() and on_disk(tmp_path) == [3, 6]


def test_photos_leave_a_nearly_full_disk_to_the_events(tmp_path):
    archive = album_in(tmp_path, min_free_mb=1e12)
    archive.add([(of_kind("doubtful", 1), SHOT)])
    assert not archive.trim() and on_disk(tmp_path) == []


def test_photos_are_sent_once_by_urgency_and_after_their_events(tmp_path):
    archive = album_in(tmp_path)
    kinds = ["routine", "random", "doubtful", "routine", "random"]
    archive.add([(of_kind(kind, seq), SHOT) for seq, kind in enumerate(kinds, 1)])
    assert sent(archive, delivered=4) == [2, 3, 4, 1]
    archive = album_in(tmp_path)
    archive.ask_for("s", [1, 77, 2**70])
    archive.ask_for("../s", [2])
    assert sent(archive) == [1, 5]


def test_the_evidence_is_drawn_where_the_model_found_it(tmp_path):
    image, mask = np.full((500, 800, 3), 120, np.uint8), np.zeros((125, 200), np.uint8)
    mask[40:85, 20:180] = 255
    archive = album_in(tmp_path)
    archive.add([(event(stream="s"), Shot(View(image, mask), np.ones((5, 5), np.float32), InputSpec()))])
    photo = archive.take_next("deck-1", "s", 1)
    plain, drawn = (
        cv2.imdecode(np.frombuffer(data, np.uint8), 1) for data in (photo.jpeg, photo.evidence_jpeg)
    )
    assert plain.shape == drawn.shape == (240, 384, 3)
    direct = draw_evidence(View(image, mask), np.ones((5, 5), np.float32), InputSpec())
    assert np.allclose(drawn[120, 192], direct[250, 400], atol=3) and drawn[120, 192, 2] > plain[120, 192, 2]
    assert (drawn[10, 10] == plain[10, 10]).all()


def test_a_photo_spoilt_by_a_power_cut_blocks_no_others(tmp_path):
    archive = album_in(tmp_path)
    archive.add([(of_kind("routine", seq), SHOT) for seq in (1, 2, 3)])
    next(tmp_path.glob("*/*/3.jpg")).write_bytes(b"")
    next(tmp_path.glob("*/*/2.jpg")).unlink()
    assert sent(archive) == [1]


def test_the_cap_outlives_a_damaged_index(tmp_path):
    archive = album_in(tmp_path)
    archive.add([(of_kind("routine", seq), SHOT) for seq in (1, 2, 3)])
    archive.close()
    (tmp_path / "index.db").write_bytes(b"rubbish" * 1000)
    assert album_in(tmp_path, blocks=1).trim() and len(on_disk(tmp_path)) == 1
