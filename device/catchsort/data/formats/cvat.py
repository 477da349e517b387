"""CVAT's own XML, for images and for video."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element

from catchsort.data.formats.marks import NO_AREA, Mark, explained
from catchsort.data.regions import Region


def read_cvat(path: Path, root: Element) -> Iterator[Mark]:
    for image in root.iterfind("image"):
        with explained(place := f"{path}, image {image.get('name')!r}"):
            name, subset = image.attrib["name"], image.get("subset", "")
            size = _numbers(image, "width", "height")
            yield Mark(path, place, name, subset=subset)
            for shape in image:
                label = shape.attrib["label"]
                yield Mark(path, place, name, (label,), _fields(shape), _region(shape, size), size, subset)
    for track in root.iterfind("track"):
        with explained(place := f"{path}, track {track.get('id')!r}"):
            sizes = root.findall("meta//original_size")
            if len(sizes) != 1:
                raise ValueError("export tracks one video at a time, or as CVAT for images")
            size = [float(sizes[0].findtext(side, "")) for side in ("width", "height")]
            for shape in track:
                if shape.get("outside") != "1":
                    fields = {"animal": f"{path.stem} track {track.attrib['id']}"} | _fields(shape)
                    frame = f"frame_{int(shape.attrib['frame']):06}"
                    yield Mark(
                        path, place, frame, (track.attrib["label"],), fields, _region(shape, size), size
                    )


def _fields(shape: Element) -> dict[str, str]:
    texts = {item.attrib["name"]: (item.text or "").strip() for item in shape.iterfind("attribute")}
    return {name: "" if text == "__undefined__" else text for name, text in texts.items()}


def _region(shape: Element, size: Sequence[float]) -> Region | None:
    degrees = float(shape.get("rotation", 0))
    match shape.tag:
        case "tag":
            return None
        case "box":
            left, top, right, bottom = _numbers(shape, "xtl", "ytl", "xbr", "ybr")
            return Region.box((left, top, right - left, bottom - top), size, degrees)
        case "ellipse":
            x, y, across, down = _numbers(shape, "cx", "cy", "rx", "ry")
            return Region.box((x - across, y - down, 2 * across, 2 * down), size, degrees)
        case "mask":
            return Region.box(_numbers(shape, "left", "top", "width", "height"), size)
        case "polygon":
            return Region.of([[*map(float, re.split("[,;]", shape.attrib["points"]))]], size, is_outline=True)
    return NO_AREA


def _numbers(element: Element, *names: str) -> list[float]:
    return [float(element.attrib[name]) for name in names]
