"""The one photo loader, for training and for the station."""

import io
import os
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import simplejpeg
from PIL import ExifTags, ImageOps

from catchsort.core.errors import PhotoError
from catchsort.core.types import Image

PHOTO_SUFFIXES = frozenset(
    {".bmp", ".heic", ".heif", ".jfif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}
)
MAX_PIXELS = 210_000_000
"""Just above the largest phone cameras."""
MAX_BYTES = 300_000_000

# MAX_PIXELS takes the place of Pillow's limit, which is lower than a phone's photo.
PIL.Image.MAX_IMAGE_PIXELS = None

_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF")
_CLUTTER = {"__MACOSX", "@eaDir", "$RECYCLE.BIN"}
_LOST_PIXELS = ("premature end", "bad huffman", "bad arithmetic", "instead of rst")
_QUARTER_TURNS = {3: cv2.ROTATE_180, 4: cv2.ROTATE_180}
_QUARTER_TURNS |= dict.fromkeys((5, 6), cv2.ROTATE_90_CLOCKWISE)
_QUARTER_TURNS |= dict.fromkeys((7, 8), cv2.ROTATE_90_COUNTERCLOCKWISE)
_MIRRORED = (2, 4, 5, 7)


def read_photo(path: Path, *, at_least: int | None = None) -> Image:
    """Upright uint8 BGR pixels. A large photo may be decoded smaller, keeping `at_least` on its long side."""
    return read_photo_and_size(path, at_least=at_least)[0]


def read_photo_and_size(path: Path, *, at_least: int | None = None) -> tuple[Image, tuple[int, int]]:
    """As `read_photo`, with the upright width and height that the photo has in full."""
    data = _read_bytes(path)
    try:
        photo = _open(data)
        width, height = photo.size
        if width * height > MAX_PIXELS:
            raise PhotoError(
                f"{path}: {width}x{height} is above the limit of {MAX_PIXELS // 10**6} megapixels"
            )
        shrink = max(1, max(width, height) // at_least) if at_least else 1
        if photo.format in ("JPEG", "MPO") and photo.mode != "CMYK":
            image = _decode_jpeg(data, photo, shrink)
        else:
            image = _decode_other(photo, shrink)
    except PIL.UnidentifiedImageError:
        raise PhotoError(f"{path}: not a JPEG, PNG, HEIC, WebP, TIFF or BMP photo, or cut short") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        cause = " ".join(str(error).split())
        raise PhotoError(f"{path}: the photo is truncated or damaged ({cause})") from None
    turned = (image.shape[1] > image.shape[0]) != (width > height)
    return image, (height, width) if turned else (width, height)


def find_photos(folder: Path) -> list[Path]:
    """The photos below a folder, in a fixed order, without hidden files such as `._IMG_1.jpg`."""
    photos = []
    for parent, folders, files in os.walk(folder, followlinks=True):
        here = Path(parent)
        folders[:] = [
            name
            for name in folders
            if name[0] != "." and name not in _CLUTTER and not _links_back(here / name)
        ]
        photos += [here / name for name in files if is_photo(name)]
    return sorted(photos)


def is_photo(name: str) -> bool:
    """Whether a file of this name is taken for a photo."""
    return not name.startswith(".") and name[name.rfind(".") :].lower() in PHOTO_SUFFIXES


def _links_back(folder: Path) -> bool:
    return folder.is_symlink() and any(
        parent.resolve().is_relative_to(folder.resolve()) for parent in folder.parents
    )


def _read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise PhotoError(f"{path}: the file is above the limit of {MAX_BYTES // 10**6} MB for a photo")
        if not path.is_file():
            raise PhotoError(f"{path}: not a file")
        data = path.read_bytes()
    except OSError as error:
        raise PhotoError(f"{path}: {error.strerror}") from None
    if not data:
        raise PhotoError(f"{path}: the file is empty")
    return data


def _open(data: bytes) -> PIL.Image.Image:
    if data[4:8] == b"ftyp":
        from pi_heif import register_heif_opener

        register_heif_opener()
        return PIL.Image.open(io.BytesIO(data), formats=["HEIF"])
    return PIL.Image.open(io.BytesIO(data), formats=_FORMATS)


def _decode_jpeg(data: bytes, photo: PIL.Image.Image, shrink: int) -> Image:
    """OpenCV and Pillow fill a hole in a JPEG with grey and say nothing; simplejpeg reports it."""
    # The decoder is only fast at halves, quarters and eighths.
    shrink = min(8, 1 << (shrink.bit_length() - 1))
    width, height = (-(-side // shrink) for side in photo.size)
    try:
        image: Image = simplejpeg.decode_jpeg(data, "BGR", min_width=width, min_height=height)
    except ValueError as error:
        if any(sign in str(error).lower() for sign in _LOST_PIXELS):
            raise
        # Cameras write harmless oddities too, such as stray bytes between segments.
        photo.draft("RGB", (width, height))
        return _decode_other(photo, 1)
    orientation = photo.getexif().get(ExifTags.Base.Orientation)
    if orientation in _QUARTER_TURNS:
        image = cv2.rotate(image, _QUARTER_TURNS[orientation])
    return cv2.flip(image, 1) if orientation in _MIRRORED else image


def _decode_other(photo: PIL.Image.Image, shrink: int) -> Image:
    photo.load()
    ImageOps.exif_transpose(photo, in_place=True)
    if photo.mode == "F":
        raise ValueError("floating-point pixels have no set range")
    if photo.mode.startswith("I"):  # Pillow would clip 16-bit grey rather than scale it
        photo = PIL.Image.fromarray((np.asarray(photo) >> 8).clip(0, 255).astype(np.uint8))
    if photo.has_transparency_data:  # as viewers show it; the colour under clear pixels is arbitrary
        white = PIL.Image.new("RGBA", photo.size, "white")
        photo = PIL.Image.alpha_composite(white, photo.convert("RGBA"))
    if photo.mode != "RGB":
        photo = photo.convert("RGB")
    return cv2.cvtColor(np.asarray(photo.reduce(shrink) if shrink > 1 else photo), cv2.COLOR_RGB2BGR)
