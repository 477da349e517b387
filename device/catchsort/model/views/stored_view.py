"""A view as the JPEG file that a station keeps and that training reads.

The animal's outline travels inside the file, in an application segment that viewers skip, so that nobody
has to cut the animal out again.
"""

import struct
import zlib
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import simplejpeg

from catchsort.core.pictures import shrink
from catchsort.core.types import Image, Mask, View

LONGEST_SIDE = 384
QUALITY = 90

_APP15, _NAME = b"\xff\xef", b"Catchsort outline\0"
_SIZES = struct.Struct(">4H")
"""Height and width of the picture, then of the mask. The mask's bits follow, row by row, through zlib."""
_JFIF_END = 20
"""The JFIF segment must come first. Ours follows it."""
_SEARCHED_BYTES = 1 << 17


@dataclass(frozen=True)
class StoredView(View):
    """A view with the file that holds exactly its pixels and outline."""

    jpeg: bytes = field(default=b"", repr=False)


def as_stored(view: View) -> StoredView:
    """The view as its file gives it back. Judge this one, and its photo gets the same verdict later."""
    if isinstance(view, StoredView):
        return view
    jpeg = encode_view(view)
    image = simplejpeg.decode_jpeg(jpeg, "BGR")
    return StoredView(image, read_outline(jpeg, image), jpeg)


def encode_view(view: View) -> bytes:
    if isinstance(view, StoredView):
        return view.jpeg
    image = np.ascontiguousarray(shrink(view.image, LONGEST_SIDE))
    jpeg: bytes = simplejpeg.encode_jpeg(image, QUALITY, "BGR", "420")
    if view.mask is None:
        return jpeg
    mask = shrink(view.mask, LONGEST_SIDE)
    bits = zlib.compress(np.packbits(mask > 127).tobytes(), 1)
    body = _NAME + _SIZES.pack(*image.shape[:2], *mask.shape) + bits
    return b"".join([jpeg[:_JFIF_END], _APP15, struct.pack(">H", len(body) + 2), body, jpeg[_JFIF_END:]])


def stored_outline(path: Path, image: Image) -> Mask | None:
    """The outline that a station kept in this photo. None for any other photo, or if it was resized since."""
    if max(image.shape[:2]) > LONGEST_SIDE:
        return None
    with path.open("rb") as file:
        return read_outline(file.read(_SEARCHED_BYTES), image)


def read_outline(jpeg: bytes, image: Image) -> Mask | None:
    """The same from the file's bytes and its decoded picture."""
    segment, inflater = jpeg.partition(_NAME)[2], zlib.decompressobj()
    try:
        height, width, rows, columns = _SIZES.unpack_from(segment)
        bits = inflater.decompress(segment[_SIZES.size :], LONGEST_SIDE**2)
    except (struct.error, zlib.error):
        return None
    if (height, width) != image.shape[:2] or not inflater.eof or not 0 < len(bits) == -(-rows * columns // 8):
        return None
    return 255 * np.unpackbits(np.frombuffer(bits, np.uint8), count=rows * columns).reshape(rows, columns)
