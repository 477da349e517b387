"""One small set, written as each labelling tool writes it."""

import json

import cv2
import numpy as np
import PIL.Image
import pytest

from catchsort.core.errors import DataError
from catchsort.data.datasets import read_datasets, task_classes, write_dataset
from catchsort.data.regions import Region, read_region

# Photo `a` is 200 x 100. It has a healthy animal in a box, and a sick one in a triangle.
BOX, TRIANGLE = (0.1, 0.2, 0.3, 0.6), (0.5, 0.1, 0.9, 0.9)
OUTLINED = [("a", "healthy", BOX, False), ("a", "sick", TRIANGLE, True)]
BOXED = [("a", "healthy", BOX, False), ("a", "sick", TRIANGLE, False)]
WHOLE = [("a", "healthy", None, None), ("b", "sick", None, None)]

YOLO = "0 0.2 0.4 0.2 0.4\n1 .5 .1 .9 .1 .7 .9\n"
STUDIO_SIZE = {"original_width": 200, "original_height": 100}
STUDIO_BOX = {"x": 10, "y": 20, "width": 20, "height": 40, "rotation": 0}
STUDIO_SHAPES = [
    STUDIO_BOX | {"rectanglelabels": ["healthy"]},
    {"points": [[50, 10], [90, 10], [70, 90]], "polygonlabels": ["sick"]},
]
CVAT_BOX = 'xtl="20" ytl="20" xbr="60" ybr="60"'
CVAT_SHAPES = f'<box label="healthy" {CVAT_BOX}/><polygon label="sick" points="100,10;180,10;140,90"/>'


def coco(file="a.jpg", names=("healthy", "sick"), first=None, second=None):
    triangle = {"bbox": [100, 10, 80, 80], "segmentation": [[100, 10, 180, 10, 140, 90]]}
    return {
        "categories": [{"id": at, "name": name} for at, name in enumerate(["animals", *names])],
        "images": [{"id": 7, "file_name": file, "width": 200, "height": 100}],
        "annotations": [
            {"image_id": 7, "category_id": 1, "bbox": [20, 20, 40, 40], "segmentation": [], **(first or {})},
            {"image_id": 7, "category_id": 2, **triangle, **(second or {})},
        ],
    }


def cvat(shapes, image='name="a.jpg"'):
    return f'<annotations><image {image} width="200" height="100">{shapes}</image></annotations>'


def voc_object(name, *edges):
    box = "".join(
        f"<{tag}>{at}</{tag}>" for tag, at in zip(["xmin", "ymin", "xmax", "ymax"], edges, strict=True)
    )
    return f"<object><name>{name}</name><bndbox>{box}</bndbox></object>"


def studio_task(image, *annotations):
    """Each annotation is a list of values, or of (region id, control, value)."""
    results = (
        [
            dict(zip(["id", "from_name", "value"], item, strict=True)) | STUDIO_SIZE
            for item in (v if isinstance(v, tuple) else (at, "choice", v) for at, v in enumerate(values))
        ]
        for values in annotations
    )
    return {"id": 1, "data": {"image": image}, "annotations": [{"result": result} for result in results]}


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(
            content if isinstance(content, str) else json.dumps(content), encoding="utf-8"
        )
    return root


def found(samples, task="health"):
    return sorted(
        (s.path.stem, s.class_of(task) or "", s.region and s.region.bounds, s.region and s.region.is_outline)
        for s in samples
        if s.path.exists()
    )


STUDIO_HEADER = "annotation_id,annotator,created_at,id,image,lead_time,"
STUDIO_CELL = json.dumps([shape | STUDIO_SIZE for shape in STUDIO_SHAPES]).replace('"', '""')
EXPORTS = {
    "Roboflow YOLO": (
        {
            "data.yaml": "nc: 2\nnames: ['healthy', 'sick']",
            "test/images/a.jpg": "",
            "test/labels/a.txt": YOLO,
        },
        OUTLINED,
    ),
    "Ultralytics YOLO": (
        {"fish.yml": "names:\n  1: Sick\n  0: healthy", "images/val/a.png": "", "labels/val/a.txt": YOLO},
        OUTLINED,
    ),
    "CVAT YOLO from Windows": (
        {
            "obj.names": "\ufeffhealthy\r\nsick\r\n\r\n",
            "obj_train_data/a.jpg": "",
            "obj_train_data/a.txt": "\ufeff0\t0,2 0,4 0,2 0,4 0,97\r\n\r\n1 .5 .1 .9 .1 .9 .9 .5 .9 \r\n",
        },
        BOXED,
    ),
    "YOLO with keypoints": (
        {
            "data.yaml": "names: [healthy, sick]\nkpt_shape: [1, 2]",
            "images/a.jpg": "",
            "labels/a.txt": "0 .2 .4 .2 .4 .2 .4\n1 .7 .5 .4 .8 .7 .5",
        },
        BOXED,
    ),
    "Roboflow COCO": ({"train/_annotations.coco.json": coco(), "train/a.jpg": ""}, OUTLINED),
    "Label Studio COCO": ({"result.json": coco("/../media/upload/3/0badf00d-a.jpg"), "a.jpg": ""}, OUTLINED),
    "CVAT COCO with a mask": (
        {
            "annotations/instances_default.json": coco(
                names=["fish", "fish"],
                first={"attributes": {"Health": "healthy", "occluded": False}},
                second={"attributes": {"Health": "sick"}, "iscrowd": 1, "segmentation": {"counts": [1]}},
            ),
            "images/default/a.jpg": "",
        },
        BOXED,
    ),
    "CVAT XML": ({"annotations.xml": cvat(CVAT_SHAPES), "images/a.jpg": ""}, OUTLINED),
    "Pascal VOC": (
        {
            "Annotations/a.xml": "<annotation><size><width>200</width><height>100</height></size>"
            f"{voc_object('healthy', 20, 20, 60, 60)}{voc_object('sick', 100, 10, 180, 90)}</annotation>",
            "JPEGImages/a.jpg": "",
        },
        BOXED,
    ),
    "Roboflow CSV of boxes": (
        {
            "valid/_annotations.csv": "filename,width,height,class,xmin,ymin,xmax,ymax\n\n"
            "a.jpg,200,100,healthy,20,20,60,60\na.jpg,200,100,sick,100,10,180,90\n",
            "valid/a.jpg": "",
        },
        BOXED,
    ),
    "Roboflow classes": (
        {
            "train/_classes.csv": "filename, healthy, sick, Unlabeled\na.jpg, 1, 0, 0\n",
            "test/_classes.csv": "filename;Sick;Healthy\nb.jpg;1,0;FALSE\n",
            "train/a.jpg": "",
            "test/b.jpg": "",
        },
        WHOLE,
    ),
    "Label Studio JSON": (
        {"project.json": [studio_task("/data/upload/1/0badf00d-a.jpg", STUDIO_SHAPES)], "pics/a.jpg": ""},
        OUTLINED,
    ),
    "Label Studio JSON of choices": (
        {
            "project.json": [
                studio_task("/data/local-files/?d=my%20pics/a.jpg", [{"choices": ["Healthy"]}], []),
                studio_task("s3://boat/b.jpg?token=1", [{"choices": ["sick", "male"]}]),
            ],
            "my pics/a.jpg": "",
            "b.jpg": "",
        },
        WHOLE,
    ),
    "Label Studio JSON-MIN": (
        {
            "min.json": [
                {"image": "a.jpg", "annotation_id": 1, "tag": [s | STUDIO_SIZE for s in STUDIO_SHAPES]}
            ],
            "a.jpg": "",
        },
        OUTLINED,
    ),
    "Label Studio CSV": (
        {"project-1-at-2026.csv": f'{STUDIO_HEADER}label\n1,1,,1,a.jpg,2,"{STUDIO_CELL}"', "a.jpg": ""},
        OUTLINED,
    ),
    "Label Studio CSV of choices": (
        {
            "export.csv": f"{STUDIO_HEADER}verdict\n1,1,,1,/data/upload/1/0badf00d-a.jpg,2,healthy\n"
            "2,1,,2,/data/upload/1/12345678-b.jpg,2,sick\n3,2,,2,/data/upload/1/12345678-b.jpg,9,Sick",
            "photos/a.jpg": "",
            "photos/b.jpg": "",
        },
        WHOLE,
    ),
    "paths from Windows": (
        {
            "labels.csv": "file,label\nC:\\lab\\x\\A.JPG,healthy\nfile:///D:/y/b.jpg,sick",
            "x/a.jpg": "",
            "b.jpg": "",
        },
        WHOLE,
    ),
}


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
