"""Works out in which form a folder or file gives its labels, and reads them."""

import logging
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain, islice
from pathlib import Path

from catchsort.core.errors import DataError
from catchsort.data.classes import ClassMap
from catchsort.data.files import find_files, peek
from catchsort.data.formats.coco import is_coco, read_coco
from catchsort.data.formats.cvat import read_cvat
from catchsort.data.formats.finder import PhotoFinder
from catchsort.data.formats.folders import Folders, is_split, read_folders
from catchsort.data.formats.label_studio import is_label_studio, read_label_studio
from catchsort.data.formats.label_table import COLUMNS, open_label_table, read_label_table
from catchsort.data.formats.labelling import label_marks
from catchsort.data.formats.marks import MAX_MARKS, Mark, read_json, read_xml
from catchsort.data.formats.voc import read_voc
from catchsort.data.formats.yolo import YAML_SUFFIXES, read_yolo
from catchsort.data.photos import find_photos, photos_among
from catchsort.data.samples import Sample
from catchsort.data.tables import is_table

log = logging.getLogger(__name__)

FORMATS = "COCO, YOLO, Pascal VOC, CVAT or Label Studio"

_LABEL_TABLES = ("labels.csv", "labels.xlsx", "labels.tsv")
_EXPORTED_TABLE = re.compile(r"(_classes|_annotations|project-\d+-at-.*)\.(csv|xlsx)", re.IGNORECASE)
_DOCUMENT_SUFFIXES = (".json", ".xml")
_DOCUMENT_SIGNS = re.compile(rb'"(images|annotations|categories|annotation_id)"\s*:|<annotations?[\s>]')
_PEEKED = 65_536


def root_of(source: Path) -> Path:
    """The folder that holds the data set's photos."""
    if not os.path.exists(source):  # noqa: PTH110 - unlike Path.exists, it takes any text
        raise DataError(f"{source}: no such folder or table")
    if source.is_dir():
        return source.resolve()
    folder = source.parent.resolve()
    return folder.parent if folder.name.lower() == "annotations" else folder


def read_source(source: Path, class_map: ClassMap, strict: bool) -> list[Sample]:
    root = root_of(source)
    if not source.is_dir():
        photos_here = cache(lambda: find_photos(root))
        file = source.parent.resolve() / source.name
        marks = _limited(
            source,
            read_yolo(photos_here(), file) if file.suffix.lower() in YAML_SUFFIXES else _file_marks(file),
        )
        if not marks:
            raise DataError(
                f"{source} is not a data set: give a folder of photos, a .zip, a .csv or .xlsx table, "
                f"or an export as {FORMATS}"
            )
        return label_marks(root, _located(marks, PhotoFinder(photos_here)), class_map, strict)
    files = find_files(root)
    photos = photos_among(files)
    table = _own_table(root, files)
    if not (table or photos):
        raise DataError(
            f"{root} holds no photos"
            + (": export the labels with their images" if any(map(_is_document, files)) else "")
        )
    marks = (
        _limited(source, read_label_table(table))
        if table
        else _exported_marks(root, files, photos, class_map)
    )
    if not marks:
        return list(read_folders(root, photos, class_map, strict))
    located = _located(marks, PhotoFinder(lambda: photos))
    listed = {photo for photo, _ in located}
    if unlisted := [photo for photo in photos if photo not in listed]:
        log.warning("%s does not list %d photos, such as %s", table or root, len(unlisted), unlisted[0])
    if table:
        return label_marks(root, located, class_map, strict)
    located += [(photo, Mark(photo, str(photo), photo)) for photo in unlisted]
    return [_with_split(root, sample) for sample in label_marks(root, located, class_map, strict)]


def _limited(source: Path, marks: Iterable[Mark]) -> list[Mark]:
    kept = list(islice(marks, MAX_MARKS + 1))
    if len(kept) > MAX_MARKS:
        raise DataError(f"{source} lists more than the limit of {MAX_MARKS:,} photos and marked animals")
    return kept


def _located(marks: Sequence[Mark], finder: PhotoFinder) -> list[tuple[Path, Mark]]:
    return [(finder.find(mark), mark) for mark in marks]


def _own_table(root: Path, files: Sequence[Path]) -> Path | None:
    tables = [path for path in files if path.name.lower() in _LABEL_TABLES and path.parent == root]
    if len(tables) > 1:
        raise DataError(f"{root} holds both {tables[0].name} and {tables[1].name}: name the one to use")
    return tables[0] if tables else None


def _exported_marks(
    root: Path, files: Sequence[Path], photos: Sequence[Path], class_map: ClassMap
) -> list[Mark]:
    """Those of the first form that the folder has."""
    exports = [path for path in files if _EXPORTED_TABLE.fullmatch(path.name) or _is_document(path)]
    if marks := _limited(root, chain.from_iterable(map(_file_marks, exports))) or _limited(
        root, read_yolo(photos)
    ):
        return marks
    folders = Folders(root, photos, class_map)
    if folders.has_several or folders.labels(photos[0]):
        return []
    # With no class folders, a table of any name may hold the labels.
    tables = [
        path for path in files if path.suffix.lower() in (".csv", ".tsv", ".xlsx") and _lists_photos(path)
    ]
    if not tables and (unread := [path for path in files if path.suffix.lower() in _DOCUMENT_SUFFIXES]):
        log.warning("If %s holds labels, export them as %s", unread[0], FORMATS)
    return _limited(root, chain.from_iterable(map(read_label_table, tables)))


def _is_document(path: Path) -> bool:
    return path.suffix.lower() in _DOCUMENT_SUFFIXES and bool(_DOCUMENT_SIGNS.search(peek(path, _PEEKED)))


def _lists_photos(path: Path) -> bool:
    try:
        return any(map(open_label_table(path).has, (*COLUMNS["file"], "annotation_id")))
    except DataError as error:
        log.warning("Not read for labels: %s", error)
        return False


def _file_marks(path: Path) -> Iterator[Mark]:
    """Nothing if the file is in no form that we read."""
    if is_table(path):
        yield from read_label_table(path)
    elif path.suffix.lower() == ".json":
        document = read_json(path)
        if is_coco(document):
            yield from read_coco(path, document)
        elif is_label_studio(document):
            yield from read_label_studio(path, document)
    elif path.suffix.lower() == ".xml":
        element = read_xml(path)
        if reader := {"annotations": read_cvat, "annotation": read_voc}.get(element.tag):
            yield from reader(path, element)


def _with_split(root: Path, sample: Sample) -> Sample:
    """An export's split becomes the column `folder`, as it does for class folders."""
    split = next(filter(is_split, sample.path.parts[len(root.parts) : -1]), None)
    return replace(sample, columns={"folder": split, **sample.columns}) if split else sample
