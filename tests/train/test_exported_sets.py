import cv2
import numpy as np

from catchsort.data.datasets import read_datasets
from tests.support.datasets import catchsort, catchsort_json, photo_set


def test_photos_of_two_animals_train_and_score(tmp_path):
    """Each photo has a healthy animal in a box and a sick one in a polygon, so whole photos teach nothing."""
    singles, data = photo_set(tmp_path / "singles", animals=32, photos=1), tmp_path / "export"
    (data / "images").mkdir(parents=True)
    (data / "labels").mkdir()
    (data / "data.yaml").write_text("names: [healthy, sick]")
    for at in range(16):
        pair = [cv2.imread(str(singles / f"{2 * at + sick}-0.png")) for sick in (0, 1)]
        healthy_x, sick_x = (0.25, 0.75) if at % 4 < 2 else (0.75, 0.25)
        cv2.imwrite(str(data / f"images/{at}.png"), np.hstack(pair if healthy_x < sick_x else pair[::-1]))
        outline = cv2.ellipse2Poly((round(320 * sick_x), 60), (52, 20), 0, 0, 360, 30) / (320, 120)
        lines = f"0 {healthy_x} .5 .36 .55\n1 {' '.join(map(str, outline.ravel()))}"
        (data / f"labels/{at}.txt").write_text(lines)
    catchsort(
        "train", data, "--model", "texture-svm", "--no-search", "--no-augment", "--out", tmp_path / "run"
    )
    held_back = read_datasets([tmp_path / "run" / "held-back.csv"])
    assert len(held_back) == 2 * len({sample.path for sample in held_back}) > 0
    catchsort("export", tmp_path / "run", "--out", tmp_path / "model.onnx")
    (scores,) = catchsort_json("evaluate", tmp_path / "model.onnx", data)
    assert scores["health"]["photo"]["accuracy"] == 1
