"""Label Studio's JSON, and its flat forms: JSON-MIN and CSV."""

import json
import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from catchsort.data.formats.marks import NO_AREA, SEPARATOR, Mark, explained, plain_fields
from catchsort.data.photos import PHOTO_SUFFIXES
from catchsort.data.regions import Region
from catchsort.data.tables import name_key

log = logging.getLogger(__name__)

_BOOKKEEPING = {"id", "annotation id", "annotator", "created at", "updated at", "lead time", "agreement"}
_SHAPE_KEYS = {"x", "points", "rle"}

_Record = Mapping[str, Any]


def is_label_studio(document: Any) -> bool:
    first = next(iter(document), None) if isinstance(document, list) else None
    return isinstance(first, dict) and ({"data", "annotations"} <= first.keys() or "annotation_id" in first)


def read_label_studio(path: Path, document: Sequence[Any]) -> Iterator[Mark]:
    places = ((f"{path}, task {number}", task) for number, task in enumerate(document, 1))
    if "annotation_id" in document[0]:
        yield from flat_marks(path, places)
        return
    for place, task in places:
        with explained(place):
            key = _photo_key(task["data"])
            fields = plain_fields({name: value for name, value in task["data"].items() if name != key})
            photo = Mark(path, place, task["data"][key], fields=fields)
            done = [each for each in task["annotations"] if each["result"] and not each.get("was_cancelled")]
            done = [each for each in done if each.get("ground_truth")] or done
            yield photo
            yield from _agreed([_result_marks(photo, each["result"]) for each in done])


def flat_marks(path: Path, records: Iterable[tuple[str, _Record]]) -> Iterator[Mark]:
    """From a record for each annotation, with where it stands."""
    by_photo = defaultdict(list)
    for place, record in records:
        with explained(place):
            values = {
                name: _parsed(value) for name, value in record.items() if name_key(name) not in _BOOKKEEPING
            }
            file = values.pop(_photo_key(values))
            marks = [Mark(path, place, file, fields=plain_fields(values))]
            for name, value in values.items():
                for item in value if isinstance(value, list) else [value]:
                    if isinstance(item, dict):
                        marks.append(_described(_shape(marks[0], item, item), name, item))
            by_photo[file].append(marks)
    for annotations in by_photo.values():
        yield from _agreed(annotations)


def _parsed(value: object) -> Any:
    """A CSV cell holds JSON where one text would not do."""
    return json.loads(value) if isinstance(value, str) and value.startswith(("[{", '{"')) else value


def _photo_key(values: _Record) -> str:
    texts = {name: value for name, value in values.items() if isinstance(value, str) and value}
    found = [name for name in texts if name_key(name) == "image"]
    found += [name for name, text in texts.items() if any(end in text.lower() for end in PHOTO_SUFFIXES)]
    if not found:
        raise ValueError("no value names a photo")
    return found[0]


def _result_marks(photo: Mark, results: Iterable[_Record]) -> list[Mark]:
    """Results with one id describe one region: its shape, its label and any choices made for it."""
    marks: dict[object, Mark] = {}
    for number, result in enumerate(results):
        if "value" in result:  # a relation between regions has none
            key, value = result.get("id", number), result["value"]
            mark = marks.get(key)
            if mark is None or mark.region is None:
                mark = _shape(mark or replace(photo, fields={}), value, result)
            marks[key] = _described(mark, result.get("from_name", "label"), value)
    return list(marks.values())


def _shape(mark: Mark, value: _Record, result: _Record) -> Mark:
    """The mark with the value's region, which is given in per cent of the photo."""
    if not _SHAPE_KEYS & value.keys():
        return mark
    size = float(result.get("original_width") or 100), float(result.get("original_height") or 100)

    def pixels(*keys: str) -> list[float]:
        return [float(value[key]) * side / 100 for key, side in zip(keys, size * 2, strict=True)]

    degrees, region = float(value.get("rotation") or 0), NO_AREA
    if "points" in value:
        region = Region.of([value["points"]], (100, 100), is_outline=True)
    elif "height" in value:
        region = Region.box(pixels("x", "y", "width", "height"), size, degrees, pivot=(0, 0))
    elif "radiusX" in value:
        x, y, wide, high = pixels("x", "y", "radiusX", "radiusY")
        region = Region.box((x - wide, y - high, 2 * wide, 2 * high), size, degrees)
    return replace(mark, fields={}, region=region, size=size)


def _described(mark: Mark, control: str, value: _Record) -> Mark:
    """The mark with the labels, choices or text that one control of the labelling page gave it."""
    names = [name for key in value if key.endswith("labels") for name in value[key]]
    answers = [*value.get("choices", ()), *(branch[-1] for branch in value.get("taxonomy", ()))]
    answers += [value[key] for key in ("number", "rating") if key in value] + list(value.get("text", ()))
    fields = {str(control): SEPARATOR.join(str(answer).strip() for answer in answers)} if answers else {}
    return replace(mark, names=(*mark.names, *map(str, names)), fields={**mark.fields, **fields})


def _agreed(annotations: Sequence[list[Mark]]) -> list[Mark]:
    """The last of one photo's annotations, or none if they give different labels."""
    answers = [_answers(marks) for marks in annotations]
    given = [marks for marks, own in zip(annotations, answers, strict=True) if own]
    if len({own for own in answers if own}) > 1:
        log.warning("Left out: %s, whose annotations disagree", given[0][0].photo)
        return []
    return given[-1] if given else next(iter(annotations), [])


def _answers(marks: Iterable[Mark]) -> tuple[str, ...]:
    return tuple(
        sorted(name_key(text) for mark in marks for text in (*mark.names, *mark.fields.values()) if text)
    )
