import io
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import pytest
from PIL import ImageOps

from catchsort.core.errors import PhotoError
from catchsort.data import photos
from catchsort.data.photos import find_photos, read_photo, read_photo_and_size

HEIC = Path(__file__).with_name("red-left-blue-right.heic")


def picture(width=96, height=64):
    """Smooth BGR pixels with no symmetry."""
    coarse = np.random.default_rng(0).integers(0, 256, (4, 6, 3), np.uint8)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


def encoded(kind, image=None, **options):
    file = io.BytesIO()
    PIL.Image.fromarray((picture(320, 240) if image is None else image)[..., ::-1]).save(
        file, kind, **options
    )
    return file.getvalue()


def distance(first, second):
    assert first.shape == second.shape
    return np.abs(first.astype(int) - second).mean()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied(tmp_path, kind, orientation):
    exif = PIL.Image.Exif()
    exif[0x0112] = orientation
    path = tmp_path / "a.photo"
    path.write_bytes(encoded(kind, picture(), exif=exif))
    expected = PIL.Image.fromarray(picture())
    expected.getexif()[0x0112] = orientation
    upright = np.asarray(ImageOps.exif_transpose(expected))
    image, size = read_photo_and_size(path)
    assert distance(image, upright) < 8
    assert size == upright.shape[1::-1]


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("grey", [False, True])
def test_sixteen_bits_are_scaled(tmp_path, suffix, grey):
    image = picture()[..., [0, 0, 0]] if grey else picture()
    cv2.imwrite(str(tmp_path / f"a{suffix}"), (image[..., 0] if grey else image).astype(np.uint16) * 257)
    assert distance(read_photo(tmp_path / f"a{suffix}"), image) == 0


@pytest.mark.parametrize(("mode", "suffix"), [("L", ".jpg"), ("CMYK", ".jpg"), ("P", ".png"), ("LA", ".png")])
def test_other_colour_modes_become_bgr(tmp_path, mode, suffix):
    photo = PIL.Image.fromarray(picture()).convert(mode)
    photo.save(tmp_path / f"a{suffix}")
    assert distance(read_photo(tmp_path / f"a{suffix}"), np.asarray(photo.convert("RGB"))[..., ::-1]) < 4


def test_clear_pixels_are_white(tmp_path):
    image = np.dstack([picture(), np.full((64, 96), 255, np.uint8)])
    image[:10, :, 3] = 0
    cv2.imwrite(str(tmp_path / "a.png"), image)
    read = read_photo(tmp_path / "a.png")
    assert (read[:10] == 255).all()
    assert distance(read[10:], picture()[10:]) == 0


def test_heic():
    image = read_photo(HEIC)
    assert image.shape == (64, 96, 3)
    assert (image[32, 10].argmax(), image[32, 80].argmax()) == (2, 0)


@pytest.mark.parametrize("kind", ["JPEG", "progressive", "PNG", "WEBP", "BMP", "HEIC"])
@pytest.mark.parametrize("kept", [0, 0.02, 0.5, 0.97])
@pytest.mark.parametrize("at_least", [None, 40])
def test_truncated_photo_is_named(tmp_path, kind, kept, at_least):
    special = {"progressive": encoded("JPEG", progressive=True), "HEIC": HEIC.read_bytes()}
    data = special.get(kind) or encoded(kind)
    (tmp_path / "cut.jpg").write_bytes(data[: int(len(data) * kept)])
    with pytest.raises(PhotoError, match=r"^[^\n]*cut\.jpg[^\n]*$"):
        read_photo(tmp_path / "cut.jpg", at_least=at_least)


@pytest.mark.parametrize("ending", [b"\xff\xd9", bytes(20_000)], ids=["end marker", "zeros"])
def test_jpeg_with_a_lost_half_is_refused_whatever_follows(tmp_path, ending):
    data = encoded("JPEG")
    (tmp_path / "a.jpg").write_bytes(data[: len(data) // 2] + ending)
    with pytest.raises(PhotoError, match="truncated or damaged"):
        read_photo(tmp_path / "a.jpg")


def test_harmless_jpeg_oddities_are_read(tmp_path):
    data = encoded("JPEG")
    scan = data.index(b"\xff\xda")
    for odd in (data + b"a motion photo's video", data[:scan] + b"\0\0" + data[scan:]):
        (tmp_path / "a.jpg").write_bytes(odd)
        assert distance(read_photo(tmp_path / "a.jpg"), picture(320, 240)) < 4


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
@pytest.mark.parametrize(("at_least", "width"), [(2000, 801), (401, 801), (400, 401), (200, 201)])
def test_reduced_decoding_keeps_enough_pixels(tmp_path, kind, at_least, width):
    (tmp_path / "a.jpg").write_bytes(encoded(kind, picture(801, 600)))
    image, size = read_photo_and_size(tmp_path / "a.jpg", at_least=at_least)
    assert (image.shape[1], size) == (width, (801, 600))


def test_limits_and_missing_files(tmp_path, monkeypatch):
    (tmp_path / "a.png").write_bytes(encoded("PNG"))
    monkeypatch.setattr(photos, "MAX_WHOLE_PIXELS", 1000)
    for name, cause in [("a.png", "320x240 is above"), ("b.png", "No such file"), (".", "not a file")]:
        with pytest.raises(PhotoError, match=cause):
            read_photo(tmp_path / name)


def test_find_photos_skips_clutter_and_survives_link_loops(tmp_path):
    names = ["a/B.JPG", "a/c.HeIc", "a/._B.JPG", "a/notes.txt", ".cache/d.jpg", "__MACOSX/a/e.jpg"]
    for name in names:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    assert find_photos(tmp_path) == [tmp_path / name for name in names[:2]]


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("grey", [False, True])
@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
def test_fewer_bits_in_a_sixteen_bit_file(tmp_path, suffix, grey, bits):
    image = picture()[..., [0, 0, 0]] if grey else picture()
    noise = np.random.default_rng(0).integers(0, 1 << (bits - 8), image.shape, np.uint16)
    deep = (image.astype(np.uint16) << (bits - 8)) + noise
    cv2.imwrite(str(tmp_path / f"a{suffix}"), deep[..., 0] if grey else deep)
    assert distance(read_photo(tmp_path / f"a{suffix}"), image) == 0


@pytest.mark.parametrize("shift", [4, 8])
def test_a_dark_picture_with_empty_low_bits(tmp_path, shift):
    image = picture()[..., 0] // 8
    cv2.imwrite(str(tmp_path / "a.tif"), image.astype(np.uint16) << shift)
    assert distance(read_photo(tmp_path / "a.tif")[..., 0], image) == 0


def test_a_dark_frame_stays_dark(tmp_path):
    image, depth = picture()[..., 0].astype(np.uint16), photos.BitDepth()
    for name, pixels in [
        ("bright", image * 16 + 1),
        ("dark", image * 2 + 1),
        ("stretched", image // 8 * 257),
    ]:
        cv2.imwrite(str(tmp_path / f"{name}.png"), pixels)
    read_photo(tmp_path / "bright.png", depth=depth)
    assert distance(read_photo(tmp_path / "dark.png", depth=depth)[..., 0], image // 8) == 0
    assert distance(read_photo(tmp_path / "stretched.png")[..., 0], image // 8) == 0


def test_every_picture_file_is_read_or_named(tmp_path):
    kinds = {
        "a.avif": "AVIF",
        "b.gif": "GIF",
        "c.ppm": "PPM",
        "d": "JPEG",
        "e.jpg_large": "PNG",
        "f.jpg": "JPEG",
    }
    for name, kind in (kinds | {"f.NEF": "TIFF", "g.DNG": "TIFF", "h.jxl": "PNG"}).items():
        (tmp_path / name).write_bytes(encoded(kind))
    (tmp_path / "README").write_text("Photos of haul 7")
    *read, raw, other = find_photos(tmp_path)
    assert [path.name for path in read] == list(kinds)
    assert all(distance(read_photo(path), picture(320, 240)) < 8 for path in read)
    for path in (raw, other):
        with pytest.raises(PhotoError, match=f"{path.name}: .* not read: save it as JPEG"):
            read_photo(path)
