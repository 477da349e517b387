"""COCO JSON, as Roboflow, CVAT, Label Studio and the dashboard write it."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from catchsort.data.formats.marks import NO_AREA, Mark, explained, plain_fields
from catchsort.data.regions import Region

_TOOL_ATTRIBUTES = ("occluded", "rotation", "keyframe", "track_id")


def is_coco(document: Any) -> bool:
    return isinstance(document, dict) and {"images", "annotations", "categories"} <= document.keys()


def read_coco(path: Path, document: Any) -> Iterator[Mark]:
    subset = path.stem.partition("_")[2]  # instances_train.json
    with explained(path):
        names = {str(category["id"]): str(category["name"]) for category in document["categories"]}
        images = {str(image["id"]): image for image in document["images"]}
        if len(images) < len(document["images"]):
            raise ValueError("two images have one id")
        for image in images.values():
            fields = plain_fields(image.get("attributes") or {})
            yield Mark(path, str(path), str(image["file_name"]), (), fields, subset=subset)
        annotations = list(document["annotations"])
    for number, annotation in enumerate(annotations, 1):
        with explained(place := f"{path}, annotation {number}"):
            image, name = images.get(str(annotation["image_id"])), names.get(str(annotation["category_id"]))
            if image is None or name is None:
                raise ValueError(f"its {'category' if image else 'image'} is not listed")
            attributes = annotation.get("attributes") or {}
            fields = {
                key: text for key, text in plain_fields(attributes).items() if key not in _TOOL_ATTRIBUTES
            }
            if "track_id" in attributes:
                fields.setdefault("animal", f"{path.stem} track {attributes['track_id']}")
            size = float(image.get("width") or 0), float(image.get("height") or 0)
            region = _region(annotation, size, float(attributes.get("rotation") or 0))
            yield Mark(path, place, str(image["file_name"]), (name,), fields, region, size, subset)


def _region(annotation: Mapping[str, Any], size: Sequence[float], degrees: float) -> Region | None:
    # A crowd is not one animal. But CVAT, which writes attributes, calls every painted mask a crowd.
    if annotation.get("iscrowd") == 1 and "attributes" not in annotation:
        return NO_AREA
    polygons = annotation.get("segmentation")
    if polygons and isinstance(polygons, list):
        outline = Region.of(polygons if isinstance(polygons[0], list) else [polygons], size, is_outline=True)
        if outline.polygons:
            return outline
    if annotation.get("bbox"):
        return Region.box(annotation["bbox"], size, degrees)
    return NO_AREA if polygons else None
