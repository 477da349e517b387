"""YOLO's text file for each photo: a line for each box or polygon."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from catchsort.core.errors import DataError, first_line
from catchsort.data.files import read_text
from catchsort.data.formats.marks import Mark, explained
from catchsort.data.regions import Region

log = logging.getLogger(__name__)

MAX_BYTES = 5_000_000
MAX_NAMES_BYTES = 1_000_000
YAML_SUFFIXES = (".yaml", ".yml")

_NAME_LISTS = ("obj.names", "classes.txt", "classes.names", "_darknet.labels")
_LEVELS_UP = 4


@dataclass(frozen=True)
class Classes:
    source: Path
    names: Mapping[int, str]
    has_keypoints: bool = False


def read_yolo(photos: Sequence[Path], named: Path | None = None) -> Iterator[Mark]:
    """The marks of the photos that have a text file. `named` is the list of classes, if the user gave it."""
    classes_in = cache(_classes_in)
    given = named and _read_classes(named)

    by_folder = defaultdict(list)
    for photo in photos:
        by_folder[photo.parent].append(photo)
    for folder, own in by_folder.items():
        labels = _labels_folder(folder)
        nearest = filter(None, map(classes_in, [labels or folder, *(labels or folder).parents][:_LEVELS_UP]))
        if not (files := _text_files(labels or folder)):
            continue
        classes = given or next(nearest, None)
        if not (labels or classes):  # then a text file beside a photo is only a note
            continue
        for photo in own:
            if file := files.get(photo.stem):
                yield from _marks(file, photo, classes)
        if labels and (lost := files.keys() - {photo.stem for photo in own} - {"classes"}):
            log.warning("%d files of labels have no photo, such as %s", len(lost), files[min(lost)])


def _text_files(folder: Path) -> dict[str, Path]:
    return {
        path.stem: path for path in folder.iterdir() if path.suffix.lower() == ".txt" and path.name[0] != "."
    }


def _labels_folder(folder: Path) -> Path | None:
    """`train/images` has `train/labels`, and `images/train` has `labels/train`."""
    parts = folder.parts
    for depth in reversed(range(1, len(parts))):
        if parts[depth].lower() == "images":
            options = (Path(*parts[:depth], name, *parts[depth + 1 :]) for name in ("labels", "Labels"))
            return next(filter(Path.is_dir, options), None)
    return None


def _classes_in(folder: Path) -> Classes | None:
    names = sorted(os.listdir(folder)) if os.access(folder, os.R_OK) else []  # noqa: PTH208
    for name in names:
        if name.lower() in _NAME_LISTS or name.lower().endswith(YAML_SUFFIXES):
            try:
                if classes := _read_classes(folder / name):
                    return classes
            except DataError:
                if name.lower().startswith("data") or name.lower() in _NAME_LISTS:
                    raise  # any other YAML file may be another program's
    return None


def _read_classes(path: Path) -> Classes | None:
    text = read_text(path, MAX_NAMES_BYTES, "a list of classes")
    if path.suffix.lower() not in YAML_SUFFIXES:
        return Classes(path, dict(enumerate(filter(None, map(str.strip, text.splitlines())))))
    import yaml

    with explained(path):
        try:
            values = yaml.load(text, yaml.BaseLoader)  # every value stays text, even `no` or `1`
        except yaml.YAMLError as error:
            raise ValueError(first_line(error)) from None
        if not isinstance(values, dict) or "names" not in values:
            return None
        names = dict(enumerate(values["names"])) if isinstance(values["names"], list) else values["names"]
        return Classes(path, {int(key): name.strip() for key, name in names.items()}, "kpt_shape" in values)


def _marks(file: Path, photo: Path, classes: Classes | None) -> Iterator[Mark]:
    yield Mark(file, str(file), photo)
    for number, line in enumerate(read_text(file, MAX_BYTES, "one photo's labels").splitlines(), 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        with explained(place := f"{file}, line {number}"):
            label, *values = (float(word.replace(",", ".")) for word in line.split())
            if label != int(label) or len(values) < 4:
                raise ValueError("a line is a class number, then a box or a polygon")
            if classes and label not in classes.names:
                raise ValueError(f"{classes.source.name} has no class {label:.0f}")
            name = classes.names[int(label)] if classes else f"{label:.0f}"
            # An odd number at the end is a confidence or a track.
            if len(values) < 6 or (classes and classes.has_keypoints):
                x, y, width, height = values[:4]
                region = Region.box((x - width / 2, y - height / 2, width, height))
            else:
                region = Region.of([values[: len(values) // 2 * 2]], is_outline=True)
            yield Mark(file, place, photo, (name,), region=region)
