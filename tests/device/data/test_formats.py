import json

import cv2
import numpy as np
import PIL.Image
import pytest

from catchsort.core.errors import DataError
from catchsort.data.datasets import read_datasets, task_classes, write_dataset
from catchsort.data.regions import Region, read_region
from tests.support.exports import BOX, CVAT_BOX, EXPORTS, OUTLINED, STUDIO_BOX, coco, cvat, studio_task, write


def found(samples, task="health"):
    return sorted(
        (s.path.stem, s.class_of(task) or "", s.region and s.region.bounds, s.region and s.region.is_outline)
        for s in samples
        if s.path.exists()
    )


@pytest.mark.parametrize("export", EXPORTS)
def test_exports_are_read_as_they_come(tmp_path, export):
    files, expected = EXPORTS[export]
    samples = read_datasets([write(tmp_path / "set", files)])
    assert found(samples) == expected
    assert len({sample.animal for sample in samples}) == 2
    assert len({sample.group for sample in samples}) == len({sample.path for sample in samples})
    write_dataset(samples, tmp_path / "held-back.csv")
    assert read_datasets([tmp_path / "held-back.csv"]) == samples


@pytest.mark.parametrize(
    ("export", "part"),
    [
        ("Roboflow YOLO", "data.yaml"),
        ("Roboflow YOLO", "test"),
        ("Roboflow YOLO", "test/images"),
        ("CVAT COCO with a mask", "annotations/instances_default.json"),
        ("CVAT XML", "annotations.xml"),
        ("Label Studio JSON", "project.json"),
    ],
)
def test_a_part_of_an_export_may_be_named(tmp_path, export, part):
    files, expected = EXPORTS[export]
    assert found(read_datasets([write(tmp_path, files) / part])) == expected


def test_photos_of_one_name_are_told_apart_by_their_folders(tmp_path):
    table = (
        "file,health\nC:\\lab\\sick\\1.jpg,sick\nC:\\lab\\healthy\\1.jpg,healthy\nC:\\lab\\sick\\2.jpg,sick"
    )
    write(tmp_path / "a", {"labels.csv": table, "sick/1.jpg": "", "healthy/1.jpg": "", "healthy/2.jpg": ""})
    samples = read_datasets([tmp_path / "a"])
    assert [s.path.parent.name == s.class_of("health") for s in samples] == [True] * 3
    assert [s.path.exists() for s in samples] == [True, True, False]
    files = {"annotations/instances_Test.json": coco(), "images/Test/a.jpg": "", "images/Train/a.jpg": ""}
    samples = read_datasets([write(tmp_path / "b", files)])
    assert [(s.columns["folder"], bool(s.labels)) for s in samples] == [("Test", True)] * 2 + [
        ("Train", False)
    ]


def test_labels_of_the_photo_and_of_a_region_combine(tmp_path):
    result = [
        ("r", "box", STUDIO_BOX | {"rectanglelabels": ["crab"]}),
        ("r", "sex", STUDIO_BOX | {"choices": ["F"]}),
        ("p", "choice", {"choices": ["sick"]}),
    ]
    shapes = f'<tag label="sick"/><box label="crab" {CVAT_BOX}><attribute name="sex">F</attribute></box>'
    for name, content in [("a.json", [studio_task("a.jpg", result)]), ("a.xml", cvat(shapes))]:
        (sample,) = read_datasets([write(tmp_path, {name: content, "a.jpg": ""}) / name])
        assert (sample.labels, sample.region.bounds) == ({"health": 1, "sex": 1}, BOX)


def test_a_category_is_free_where_an_attribute_gives_the_label(tmp_path):
    labels = coco(names=["sick", "animal"], first={"attributes": {"health": "sick"}})
    samples = read_datasets([write(tmp_path, {"x.json": labels, "a.jpg": ""})])
    assert [sample.labels for sample in samples] == [{"health": 1}, {}]


def test_a_track_is_one_animal(tmp_path):
    boxes = "".join(f'<box frame="{n}" outside="{n // 2}" {CVAT_BOX}/>' for n in range(3))
    size = "<meta><original_size><width>200</width><height>100</height></original_size></meta>"
    files = {f"images/frame_00000{n}.PNG": "" for n in range(3)}
    files["annotations.xml"] = f'<annotations>{size}<track id="0" label="sick">{boxes}</track></annotations>'
    first, second, third = read_datasets([write(tmp_path, files)])
    assert (first.animal, first.labels, third.labels) == (second.animal, {"health": 1}, {})


def test_what_is_left_out_is_named(tmp_path, caplog):
    tasks = [
        studio_task("a.jpg", [{"choices": ["sick"]}], [{"choices": ["healthy"]}]),
        studio_task("b.jpg", [{"x": 5, "y": 5, "width": 1, "keypointlabels": ["sick"]}]),
    ]
    samples = read_datasets([write(tmp_path, {"p.json": tasks, "a.jpg": "", "b.jpg": "", "c.jpg": ""})])
    assert [sample.labels for sample in samples] == [{}] * 3
    assert all(text in caplog.text for text in ("a.jpg, whose annotations disagree", "task 2", "c.jpg"))


def test_roboflows_altered_copies_share_a_group(tmp_path):
    names = [f"train/sick/{name}_jpg.rf.{tag * 32}.jpg" for name, tag in ("a1", "a2", "b3")]
    first, second, other = read_datasets([write(tmp_path, dict.fromkeys(names, ""))])
    assert first.group == second.group != other.group


def test_other_class_names_are_mapped_or_make_a_task(tmp_path):
    write(tmp_path, {"x.json": coco(names=["healthy", "Gill rot"]), "a.jpg": ""})
    with pytest.raises(DataError, match="--map 'Gill rot=CLASS'"):
        read_datasets([tmp_path])
    samples = read_datasets([tmp_path], {"gill*": "sick"}, tasks={"disease": ()})
    assert found(samples) == OUTLINED
    assert task_classes(samples, "disease") == ("Gill rot", "healthy")
    write(tmp_path, {"x.json": coco(names=["sick-female", "Healthy_Male"])})
    assert [s.labels for s in read_datasets([tmp_path])] == [{"health": 1, "sex": 1}, {"health": 0, "sex": 0}]
    write(tmp_path, {"x.json": coco(names=["fish", "fish"])})
    assert [s.labels for s in read_datasets([tmp_path])] == [{}, {}]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"classes.txt": "sick", "a.txt": "1 .5 .5 .1 .1"}, r"a\.txt, line 1.*has no class 1"),
        ({"classes.txt": "sick", "a.txt": "\n0 50 50 10 10"}, "line 2.*outside the photo"),
        ({"classes.txt": "sick", "a.txt": "0 .5 .5"}, "a class number, then a box"),
        ({"data.yaml": "names: [sick", "a.txt": ""}, r"data\.yaml"),
        ({"x.json": json.dumps(coco())[:-9]}, r"x\.json.*line 1"),
        ({"x.json": coco(second={"category_id": 9})}, "annotation 2.*category is not listed"),
        ({"x.json": coco(), "y.json": coco()}, "both label a.jpg: name the one"),
        ({"x.xml": cvat('<box label="sick"/>')}, "'xtl' is missing"),
        ({"_classes.csv": "filename,healthy,sick\na.jpg,1,1"}, "line 2.*both healthy and sick"),
        ({"_classes.csv": "filename,healthy,sick\na.jpg,0,0.6"}, "not 1 or 0"),
        ({"labels.csv": "file,health\nC:/x/a.jpg,sick\nC:/y/a.jpg,"}, "could both be"),
        ({"labels.csv": "file,verdict\na.jpg,sick\nb.jpg,poorly"}, "line 3.*--map 'poorly=CLASS'"),
        ({"labels.csv": "file,first,second\na.jpg,sick,healthy"}, "could both be the health"),
    ],
)
def test_a_fault_in_an_export_is_named(tmp_path, files, message):
    with pytest.raises(DataError, match=message):
        read_datasets([write(tmp_path, files | {"a.jpg": ""})])


def test_turned_boxes_keep_their_tools_pivot(tmp_path):
    turned = STUDIO_BOX | {"rotation": 90, "x": 50, "height": 20, "rectanglelabels": ["sick"]}
    shape = '<box label="sick" xtl="70" ytl="30" xbr="110" ybr="50" rotation="90"/>'
    write(tmp_path, {"a.json": [studio_task("a.jpg", [turned])], "a.xml": cvat(shape), "a.jpg": ""})
    for name in ("a.json", "a.xml"):
        assert read_datasets([tmp_path / name])[0].region.bounds == (0.4, 0.2, 0.5, 0.6)


@pytest.mark.parametrize("orientation", [1, 5, 6, 7, 8])
def test_an_outline_masks_its_animal_however_the_photo_is_turned(tmp_path, orientation):
    image = np.zeros((100, 200, 3), np.uint8)
    cv2.fillPoly(image, [np.array([[100, 10], [180, 10], [140, 90]])], (255, 255, 255))
    exif = PIL.Image.Exif()
    exif[0x0112] = orientation
    PIL.Image.fromarray(image).save(tmp_path / "a.jpg", exif=exif)
    _, sick = read_datasets([write(tmp_path, {"x.json": coco()})])
    view = read_region(sick.path, sick.region, at_least=512)
    animal, mask = view.image[..., 0] > 127, view.mask > 0
    assert (animal & mask).sum() / (animal | mask).sum() > 0.9
    assert max(view.image.shape) <= 100


def test_a_very_fine_outline_survives_a_table(tmp_path):
    angles = np.linspace(0, 2 * np.pi, 20_000)
    region = Region.of([0.5 + 0.4 * np.c_[np.cos(angles), np.sin(angles)]], is_outline=True)
    assert len(region.text()) < 32_767
    assert Region.parse(region.text(), is_outline=True).bounds == pytest.approx(region.bounds, abs=1e-3)
