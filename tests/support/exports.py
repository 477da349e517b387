"""One small data set, written as each labelling tool writes it."""

import json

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
            "obj_train_data/a.TXT": "\ufeff0\t0,2 0,4 0,2 0,4 0,97\r\n\r\n1 .5 .1 .9 .1 .9 .9 .5 .9 \r\n",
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
            "test/_classes.csv": "filename;Sick;Healthy;Notes\nb.jpg;1,0;FALSE;checked\nTotal;1;0;\n",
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
