"""Pascal VOC's XML file for each photo."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from catchsort.data.formats.marks import Mark, explained
from catchsort.data.regions import Region


def read_voc(path: Path, root: Element) -> Iterator[Mark]:
    # The file is named after its photo. The name inside is out of date once the two have been renamed.
    photo = path.stem
    yield Mark(path, str(path), photo)
    for number, animal in enumerate(root.iterfind("object"), 1):
        with explained(place := f"{path}, object {number}"):
            size = [float(_text(root, f"size/{side}")) for side in ("width", "height")]
            left, top, right, bottom = (
                float(_text(animal, f"bndbox/{edge}")) for edge in ("xmin", "ymin", "xmax", "ymax")
            )
            fields = {
                _text(item, "name"): item.findtext("value", "").strip()
                for item in animal.iterfind("attributes/attribute")
            }
            degrees = float(fields.pop("rotation", 0))
            region = Region.box((left, top, right - left, bottom - top), size, degrees)
            if points := [float(value.text or "") for value in animal.iterfind("polygon/*")]:
                region = Region.of([points], size, is_outline=True)
            yield Mark(path, place, photo, (_text(animal, "name"),), fields, region, size)


def _text(element: Element, name: str) -> str:
    if (text := element.findtext(name)) is None:
        raise KeyError(name)
    return text.strip()
