import csv
import json
import shutil
from collections import Counter, defaultdict

import cv2
import numpy as np
from click.testing import CliRunner

from catchsort.cli import main
from catchsort_train.audit.copies import group_copies
from catchsort_train.audit.fingerprints import fingerprint_all


def copy_groups(paths):
    return group_copies(fingerprint_all(paths)[0])


def scene(rng, size=160, background=(120, 120, 120)):
    image = np.full((size, size, 3), background, np.uint8)
    for _ in range(50):
        centre, axes = (
            rng.integers(size // 5, size * 4 // 5, 2).tolist(),
            rng.integers(2, size // 12, 2).tolist(),
        )
        cv2.ellipse(image, centre, axes, rng.uniform(0, 180), 0, 360, rng.integers(0, 200, 3).tolist(), -1)
    return image


def save(path, image):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), image)
    return path


def audit(*arguments):
    result = CliRunner().invoke(main, ["audit", *map(str, arguments), "--json"], catch_exceptions=False)
    return json.loads(result.stdout), result


def test_altered_copies_join_their_source_and_nothing_else(tmp_path):
    rng = np.random.default_rng(0)
    turn = cv2.getRotationMatrix2D((70, 85), 33, 1.15)
    alterations = [
        lambda image: image,
        lambda image: image[:, ::-1],
        np.rot90,
        lambda image: cv2.convertScaleAbs(image, alpha=1.5),
        lambda image: cv2.resize(image, (400, 400)),
        lambda image: cv2.warpAffine(image[::-1], turn, (160, 160), borderMode=cv2.BORDER_REPLICATE),
    ]
    groups = []
    for index, alter in enumerate(alterations):
        source = scene(rng)
        groups.append(
            [save(tmp_path / f"{index}{n}.jpg", im) for n, im in enumerate([source, alter(source)])]
        )
        save(tmp_path / f"other{index}.jpg", scene(rng))
    save(tmp_path / "blank.png", np.zeros((1, 300, 3), np.uint8))
    assert copy_groups(sorted(tmp_path.iterdir())) == groups


def test_animals_before_a_fixed_camera_are_not_copies(tmp_path):
    rng = np.random.default_rng(1)
    belt = scene(rng, 240)
    for index in range(12):
        photo = belt.copy()
        cv2.ellipse(
            photo, rng.integers(60, 180, 2).tolist(), (26, 8), index * 15, 0, 360, (200, 220, 250), -1
        )
        save(tmp_path / f"{index}.jpg", photo)
    assert copy_groups(sorted(tmp_path.iterdir())) == []


def test_neighbours_on_a_belt_are_not_copies(tmp_path):
    belt = scene(np.random.default_rng(1), 260)
    photos = [save(tmp_path / f"{left}.jpg", belt[50:210, left : left + 160]) for left in (0, 100)]
    assert copy_groups(photos) == []


def test_conflicts_shortcuts_and_bad_photos_are_named(tmp_path):
    rng = np.random.default_rng(2)
    data = tmp_path / "data"
    for index in range(16):
        save(data / "healthy" / f"{index}.jpg", scene(rng, 96, (200, 60, 40)))
        save(data / "<b>spots" / f"{index}.jpg", scene(rng, 96, (40, 60, 200)))
    shutil.copy(data / "healthy" / "0.jpg", data / "<b>spots" / "again.jpg")
    (data / "healthy" / "cut.jpg").write_bytes((data / "healthy" / "1.jpg").read_bytes()[:900])
    found, result = audit(data, "--out", tmp_path / "page.html")
    pair = [str(data / "<b>spots" / "again.jpg"), str(data / "healthy" / "0.jpg")]
    assert found["groups"] == [pair]
    assert found["conflicts"] == [{"task": "class", "files": pair, "labels": ["<b>spots", "healthy"]}]
    assert [shortcut["kind"] for shortcut in found["shortcuts"]] == ["background"]
    assert result.exit_code == 1
    assert "cut.jpg" in result.stderr
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;spots" in page
    assert "<b>spots" not in page


def test_a_fair_set_has_no_findings(tmp_path):
    rng = np.random.default_rng(3)
    for index in range(40):
        image = scene(rng, int(rng.integers(80, 100)), rng.integers(0, 256, 3))
        save(tmp_path / ("male", "female")[index % 2] / f"{index}.jpg", image)
    found, result = audit(tmp_path)
    assert (found["groups"], found["conflicts"], found["shortcuts"], result.exit_code) == ([], [], [], 0)


def test_split_folders_are_not_classes(tmp_path):
    rng = np.random.default_rng(4)
    photos = [save(tmp_path / name, scene(rng)) for name in ("train/a.jpg", "train/b.jpg", "test/c.jpg")]
    shutil.copy(photos[0], tmp_path / "test")
    found, result = audit(tmp_path)
    assert (len(found["groups"]), found["conflicts"], found["labelled"]) == (1, [], 0)
    assert "no labels" in result.stderr


def test_animals_of_two_classes_in_one_photo_are_no_conflict(tmp_path):
    rng = np.random.default_rng(5)
    image = scene(rng)
    both, one = "0 .3 .3 .2 .2\n1 .7 .7 .2 .2", "0 .3 .3 .2 .2"
    for name, pixels, lines in [("a", image, both), ("b", image, both), ("c", scene(rng), one)]:
        save(tmp_path / f"{name}.png", pixels).with_suffix(".txt").write_text(lines)
    (tmp_path / "classes.txt").write_text("cod\nhaddock")
    found, _ = audit(tmp_path, "--task", "species")
    assert (found["photos"], found["labelled"], found["conflicts"], found["animal_conflicts"]) == (
        3,
        3,
        [],
        [],
    )
    (tmp_path / "b.txt").write_text(one)
    (conflict,) = audit(tmp_path, "--task", "species")[0]["conflicts"]
    assert (conflict["task"], conflict["labels"]) == ("species", ["cod and haddock", "cod"])


def test_fish_copies_and_size_shortcut(shared_data):
    found, _ = audit(shared_data / "fish")
    group_of = {file: index for index, group in enumerate(found["groups"]) for file in group}
    sources = defaultdict(dict)
    for row in csv.DictReader((shared_data / "fish-sources.csv").read_text().splitlines()):
        path = (shared_data / "fish" / row["file"]).resolve()
        group = group_of.get(str(path), path)
        assert sources[row["source_photo"]].setdefault(path.read_bytes(), group) == group
    joined = sum(max(Counter(files.values()).values()) - 1 for files in sources.values())
    assert joined >= 0.9 * sum(len(files) - 1 for files in sources.values())
    assert max(map(len, found["groups"])) < 50
    assert "size" in [shortcut["kind"] for shortcut in found["shortcuts"]]
