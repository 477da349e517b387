"""Input past reason, and damaged input, get one line."""

import io
import json
import random
import struct
import zlib
from pathlib import Path
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZipFile

import openpyxl
import PIL.Image
import pytest

from catchsort.cameras.sources import open_camera
from catchsort.core.errors import CatchsortError, DataError, PhotoError
from catchsort.data.datasets import read_datasets
from catchsort.data.photos import read_photo
from catchsort.data.tables import read_table
from catchsort.settings import load_settings
from tests.support.exports import EXPORTS, write

SHEET = "xl/worksheets/sheet1.xml"


def workbook(path, part=SHEET, before=b"</sheetData>", added=b""):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in (["file", "health"], ["a.jpg", "sick"]):
        book.active.append(row)
    book.save(saved)
    with ZipFile(saved) as plain, ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as packed:
        for name in plain.namelist():
            data = plain.read(name)
            packed.writestr(name, data.replace(before, added + before) if name == part else data)
    return path


def png_header(width, height):
    def chunk(data):
        return struct.pack(">I", len(data) - 4) + data + struct.pack(">I", zlib.crc32(data))

    return (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 6, 0, 0, 0))
        + chunk(b"IDAT")
    )


@pytest.mark.parametrize(
    ("part", "before", "piece", "times"),
    [
        (SHEET, b"</sheetData>", b"<c/>", 400_000),
        (SHEET, b"</sheetData>", b"<row>" + b"<c/>" * 99 + b"</row>", 41_000),
        (SHEET, b"</sheetData>", b'<row r="999999999"><c><v>1</v></c></row>', 1),
        (SHEET, b"</sheetData>", b" " * 1000, 151_000),
        ("xl/styles.xml", b"</cellXfs>", b"<xf/>", 400_000),
    ],
    ids=["one long row", "many cells", "a distant row", "many bytes", "many styles"],
)
def test_a_workbook_that_unpacks_past_reason(tmp_path, part, before, piece, times):
    with pytest.raises(DataError, match="the limit of"):
        read_table(workbook(tmp_path / "a.xlsx", part, before, piece * times), ["file"])


@pytest.mark.parametrize(
    ("name", "start", "piece", "times", "message"),
    [
        ("a.csv", "file", ",", 20_000, "columns"),
        ("a.csv", "file", "\na", 1_100_000, "rows"),
        ("a.csv", "file" + ",a" * 10_000, "\nb", 2000, "cells"),
        ("a.json", "", "[", 100_000, "nested too deeply"),
        ("a.json", "[", "{},", 2_000_000, "limit of"),
        ("a.xml", '<!DOCTYPE a [<!ENTITY b "c">]>', "<a/>", 1, "entities"),
        ("a.xml", "", "<a>", 2_100_000, "limit of"),
        ("data.yaml", "names: ", "[", 600, "nested too deeply"),
        ("data.yaml", "names: ", "a", 1_000_000, "limit of 1 MB"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_labels_past_reason(tmp_path, name, start, piece, times, message):
    with pytest.raises(DataError, match=message):
        read_datasets([write(tmp_path, {name: start + piece * times}) / name])


@pytest.mark.parametrize("size", [(14_000, 14_000), (1, 60_000_000)])
def test_a_picture_is_refused_by_its_header(tmp_path, size):
    (tmp_path / "a.png").write_bytes(png_header(*size))
    with pytest.raises(PhotoError, match="above the limit"):
        read_photo(tmp_path / "a.png")


@pytest.mark.parametrize(
    ("name", "size", "method", "message"),
    [
        ("sick/a.jpg", 30_000_000, ZIP_DEFLATED, "more than 50 times its size"),
        ("sick/a.jpg", 1, ZIP_BZIP2, "unusual method"),
        ("a/" * 1500 + "a.jpg", 1, ZIP_DEFLATED, "more than 50 deep"),
    ],
    ids=["large", "bzip2", "deep"],
)
def test_a_zip_past_reason_leaves_nothing(tmp_path, name, size, method, message):
    with ZipFile(tmp_path / "a.zip", "w", method) as packed:
        packed.writestr(name, bytes(size))
    with pytest.raises(DataError, match=message):
        read_datasets([tmp_path / "a.zip"])
    assert [path.name for path in tmp_path.iterdir()] == ["a.zip"]


def test_deep_folders_and_multiplying_links(tmp_path):
    (tmp_path / "deep" / ("a/" * 60)).mkdir(parents=True)
    with pytest.raises(DataError, match="more than 50 deep"):
        read_datasets([tmp_path / "deep"])
    for level in range(30):
        (tmp_path / str(level)).mkdir()
        for name in "ab":
            (tmp_path / str(level) / name).symlink_to(tmp_path / str(level + 1))
    with pytest.raises(DataError, match="links to"):
        read_datasets([tmp_path / "0"])


@pytest.mark.parametrize(
    "name", ["a\0b.csv", "~no-such-user/a.csv", "a" * 5000 + ".csv"], ids=lambda name: name[:3].strip("\0b")
)
def test_impossible_paths(name):
    readers = [
        read_photo,
        load_settings,
        lambda path: read_datasets([path]),
        lambda path: read_table(path, []),
    ]
    for read in [*readers, lambda path: open_camera(str(path), load_settings().camera)]:
        with pytest.raises(CatchsortError):
            read(Path(name))


ODD_VALUES = [None, True, -1, 0, 1e308, float("nan"), 10**400, "", "\0", "\n", "a.jpg", [], [[]], [1], {}]
ODD_TEXTS = [*'",;:<>[]{}\n\0 -', "1e999", "nan", "../", "9" * 400, "*a", "//[", "\u202e"]


def changed(value, rng):
    """With one value inside it dropped or replaced."""
    if not (isinstance(value, dict | list) and value) or rng.random() < 0.1:
        return rng.choice(ODD_VALUES)
    copy = value.copy()
    key = rng.choice(list(copy) if isinstance(copy, dict) else range(len(copy)))
    if rng.random() < 0.1:
        del copy[key]
    else:
        copy[key] = changed(copy[key], rng)
    return copy


def garbled(data, rng, pieces):
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(data) + 1)
        data = data[:at] + rng.choice(pieces) + data[at + rng.choice([0, 1, 1, 4]) :]
    return data


def reads_or_refuses(read):
    try:
        read()
    except CatchsortError as error:
        assert "\n" not in str(error)
        return False
    return True


TRIES = 60


@pytest.mark.parametrize("export", EXPORTS)
def test_fuzzed_exports(tmp_path, export):
    rng, files = random.Random(export), EXPORTS[export][0]

    def attempt():
        name = rng.choice([name for name in files if files[name]])
        own = files[name]
        own = garbled(own, rng, ODD_TEXTS) if isinstance(own, str) else json.dumps(changed(own, rng))
        return reads_or_refuses(lambda: read_datasets([write(tmp_path, files | {name: own})]))

    assert {attempt() for _ in range(TRIES)} == {True, False}


@pytest.mark.filterwarnings("ignore::UserWarning:PIL")
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP", "BMP", "GIF", "PPM", "AVIF", "xlsx", "zip"])
def test_fuzzed_bytes(tmp_path, kind):
    rng, path = random.Random(kind), tmp_path / f"a.{kind}"
    read = read_photo if kind.isupper() else lambda path: read_datasets([path])
    if kind.isupper():
        PIL.Image.linear_gradient("L").resize((8, 8)).convert("RGB").save(path, kind)
    else:
        workbook(path)
    data, outcomes = path.read_bytes(), set()
    for _ in range(TRIES):
        path.write_bytes(garbled(data, rng, [b"\0", b"\xff", b"\x80", b"\x01", b"\xff" * 4]))
        outcomes.add(reads_or_refuses(lambda: read(path)))
    assert False in outcomes
