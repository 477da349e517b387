"""The one photo loader, for training and for the station."""

import io
import logging
import re
import struct
import threading
import warnings
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import simplejpeg
from PIL import ExifTags, ImageOps

from catchsort.core.errors import DataError, PhotoError, first_line
from catchsort.core.types import Image
from catchsort.data.files import find_files, peek, read_bytes

log = logging.getLogger(__name__)

_READ = "jpg jpeg jpe jfif mpo png apng heic heif hif avif webp tif tiff bmp dib gif pgm ppm pnm"
_RAW = "raw dng cr2 cr3 crw nef nrw arw sr2 orf rw2 raf pef srw x3f 3fr iiq gpr"
_OTHER = "jxl jp2 j2k jpf jpx jxr psd xcf exr hdr tga pcx qoi svg dcm fits czi nd2"
PHOTO_SUFFIXES = frozenset(f".{suffix}" for suffix in _READ.split())
UNREAD_SUFFIXES = frozenset(f".{suffix}" for suffix in f"{_RAW} {_OTHER}".split())
"""Pictures too, so they are named rather than passed over."""

MAX_PIXELS = 210_000_000
"""Just above the largest phone cameras. Their JPEGs can be decoded at a reduced size."""
MAX_WHOLE_PIXELS = 65_000_000
"""For every other kind, which must be held whole in memory."""
MAX_SIDE = 65_535
MAX_BYTES = 300_000_000
LARGE_PIXELS = 25_000_000

# The limits above take the place of Pillow's, which is lower than a phone's photo.
PIL.Image.MAX_IMAGE_PIXELS = None
warnings.filterwarnings("ignore", module=r"PIL\.TiffImagePlugin")  # about metadata that is not used

_ONE_LARGE_PHOTO = threading.Lock()
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "PPM")
_PICTURE_START = re.compile(
    rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|II\*\0|MM\0\*|RIFF....WEBP|....ftyp(avi[fs]|hei[cx]|mif1)", re.DOTALL
)
_NEVER_PICTURES = {".txt", ".json", ".xml", ".csv"}
_DECODER_ERRORS = (
    OSError,
    ValueError,
    SyntaxError,
    EOFError,
    RuntimeError,
    TypeError,
    LookupError,
    struct.error,
)
_LOST_PIXELS = ("premature end", "bad huffman", "bad arithmetic", "instead of rst")
_QUARTER_TURNS = {3: cv2.ROTATE_180, 4: cv2.ROTATE_180}
_QUARTER_TURNS |= dict.fromkeys((5, 6), cv2.ROTATE_90_CLOCKWISE)
_QUARTER_TURNS |= dict.fromkeys((7, 8), cv2.ROTATE_90_COUNTERCLOCKWISE)
_MIRRORED = (2, 4, 5, 7)
_DEEP_COLOUR = cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH


@dataclass
class BitDepth:
    """Cameras put 10, 12 or 14 bits into 16-bit files without saying so. The brightest pixel tells.

    The frames of one camera share an instance, so that a dark frame is scaled as the bright ones were.
    """

    bits: int = 8

    def to_uint8(self, pixels: Image) -> Image:
        if brightest := int(pixels.max()):
            # Data that was stretched from 8 bits or shifted up by 4 shows it, however dark it is.
            depths = () if not (pixels % 257).any() else (8, 10, 12, 14) if (pixels & 15).any() else (12,)
            self.bits = max(self.bits, next((bits for bits in depths if brightest >> bits == 0), 16))
        return np.asarray((pixels >> (self.bits - 8)).clip(0, 255), np.uint8)


def read_photo(path: Path, *, at_least: int | None = None, depth: BitDepth | None = None) -> Image:
    """Upright uint8 BGR pixels. A large photo may be decoded smaller, keeping `at_least` on its long side."""
    return read_photo_and_size(path, at_least=at_least, depth=depth)[0]


def read_photo_and_size(
    path: Path, *, at_least: int | None = None, depth: BitDepth | None = None
) -> tuple[Image, tuple[int, int]]:
    """As `read_photo`, with the upright width and height that the photo has in full."""
    data = _photo_bytes(path)
    try:
        photo = _open(data)
        width, height = photo.size
        is_jpeg = photo.format in ("JPEG", "MPO") and photo.mode != "CMYK"
        limit = MAX_PIXELS if is_jpeg and not photo.info.get("progressive") else MAX_WHOLE_PIXELS
        if width * height > limit or max(width, height) > MAX_SIDE:
            raise PhotoError(
                f"{path}: {width}x{height} is above the limit of {limit // 10**6} megapixels, "
                f"or {MAX_SIDE:,} on a side, for this kind of file"
            )
        shrink = max(1, max(width, height) // at_least) if at_least else 1
        with _ONE_LARGE_PHOTO if width * height > LARGE_PIXELS and limit < MAX_PIXELS else nullcontext():
            if is_jpeg:
                image = _decode_jpeg(data, photo, shrink)
            else:
                image = _to_bgr(_eight_bits(data, photo, depth or BitDepth()), shrink)
            photo.close()
    except PIL.UnidentifiedImageError:
        raise PhotoError(
            f"{path}: not a JPEG, PNG, HEIC, AVIF, WebP, TIFF or BMP photo, or cut short"
        ) from None
    except MemoryError:
        raise PhotoError(f"{path}: there is too little memory free to read this photo") from None
    except _DECODER_ERRORS as error:
        raise PhotoError(f"{path}: the photo is truncated or damaged ({first_line(error)})") from None
    turned = (image.shape[1] > image.shape[0]) != (width > height)
    return image, (height, width) if turned else (width, height)


def stored_turn(path: Path, size: Sequence[float]) -> int | None:
    """The EXIF orientation, if it is a quarter turn and `size` is that of the photo before the turn."""
    try:
        with PIL.Image.open(path, formats=["JPEG"]) as photo:
            orientation = photo.getexif().get(ExifTags.Base.Orientation)
            unturned = (size[0] - size[1]) * (photo.width - photo.height) > 0
    except _DECODER_ERRORS:
        return None
    return orientation if unturned and orientation in (5, 6, 7, 8) else None


def find_photos(folder: Path) -> list[Path]:
    """Every picture file below a folder, in a fixed order, whether or not it can be read."""
    return photos_among(find_files(folder))


def photos_among(files: Sequence[Path]) -> list[Path]:
    """The pictures, without a camera's raw file where its JPEG lies beside it."""
    pictures = [path for path in files if _is_picture(path)]
    if unread := [path for path in pictures if path.suffix.lower() in UNREAD_SUFFIXES]:
        readable = {path.with_suffix("") for path in pictures if path.suffix.lower() in PHOTO_SUFFIXES}
        if twins := {path for path in unread if path.with_suffix("") in readable}:
            log.info(
                "Left out: %d files such as %s, each beside a photo of that name", len(twins), min(twins)
            )
            return [path for path in pictures if path not in twins]
    return pictures


def _is_picture(path: Path) -> bool:
    suffix = path.suffix.lower()
    if suffix in PHOTO_SUFFIXES or suffix in UNREAD_SUFFIXES:
        return True
    return suffix not in _NEVER_PICTURES and bool(_PICTURE_START.match(peek(path, 12)))


def _photo_bytes(path: Path) -> bytes:
    if path.suffix.lower() in UNREAD_SUFFIXES:  # many are TIFFs, of which only the thumbnail would be read
        raise PhotoError(f"{path}: {path.suffix} pictures are not read: save it as JPEG or PNG")
    try:
        data = read_bytes(path, MAX_BYTES, "a photo")
    except DataError as error:
        raise PhotoError(str(error)) from None
    if not data:
        raise PhotoError(f"{path}: the file is empty")
    return data


def _open(data: bytes) -> PIL.Image.Image:
    if data[4:8] != b"ftyp":
        return PIL.Image.open(io.BytesIO(data), formats=_FORMATS)
    if b"avif" in data[8:40] or b"avis" in data[8:40]:
        return PIL.Image.open(io.BytesIO(data), formats=["AVIF"])
    from pi_heif import register_heif_opener

    register_heif_opener()
    return PIL.Image.open(io.BytesIO(data), formats=["HEIF"])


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
        ImageOps.exif_transpose(photo, in_place=True)
        return _to_bgr(photo, 1)
    orientation = photo.getexif().get(ExifTags.Base.Orientation)
    if orientation in _QUARTER_TURNS:
        image = cv2.rotate(image, _QUARTER_TURNS[orientation])
    return cv2.flip(image, 1) if orientation in _MIRRORED else image


def _eight_bits(data: bytes, photo: PIL.Image.Image, depth: BitDepth) -> PIL.Image.Image:
    """The upright photo. Pillow would clip 16-bit grey, and keeps only the high byte of 16-bit colour."""
    is_deep_colour = (
        photo.mode == "RGB" and ";16" in str(getattr(photo, "tile", "")) and photo.format != "BMP"
    )
    ImageOps.exif_transpose(photo, in_place=True)
    if photo.mode == "F":
        raise ValueError("floating-point pixels have no set range")
    if photo.mode.startswith("I"):
        return PIL.Image.fromarray(depth.to_uint8(np.asarray(photo)))
    if is_deep_colour and depth.bits < 16:
        if any(photo.convert("L").histogram()[64:]):
            depth.bits = 16
        elif (deep := cv2.imdecode(np.frombuffer(data, np.uint8), _DEEP_COLOUR)) is not None:
            return PIL.Image.fromarray(depth.to_uint8(deep)[..., ::-1])
    return photo


def _to_bgr(photo: PIL.Image.Image, shrink: int) -> Image:
    if photo.has_transparency_data:  # as viewers show it; the colour under clear pixels is arbitrary
        clear = photo if photo.mode == "RGBA" else photo.convert("RGBA")
        photo = PIL.Image.new("RGB", photo.size, "white")
        photo.paste(clear, mask=clear)
        clear.close()
    if photo.mode != "RGB":
        photo = photo.convert("RGB")
    return cv2.cvtColor(np.asarray(photo.reduce(shrink) if shrink > 1 else photo), cv2.COLOR_RGB2BGR)
