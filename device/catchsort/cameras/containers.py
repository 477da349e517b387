"""Tells whether a video file is all there.

OpenCV reports a cut file as a normal end, and the frame count in a header is no guide: it is wrong for whole
files that were trimmed, have a varying frame rate or a longer sound track. Their byte counts are exact.
"""

import struct
from pathlib import Path
from typing import BinaryIO

MATROSKA = b"\x1a\x45\xdf\xa3"
MP4_BOXES = (b"ftyp", b"moov", b"mdat", b"moof", b"free", b"wide")


def is_cut_short(path: Path) -> bool:
    """True if an MP4, MOV, AVI, Matroska, WebM or GIF file stops before the end that it declares."""
    size = path.stat().st_size
    with path.open("rb") as file:
        start = file.read(8)
        if start[4:] in MP4_BOXES:
            return _mp4_end(file) > size
        if start.startswith(b"RIFF"):
            declared = int.from_bytes(start[4:], "little")
            return declared != 0xFFFFFFFF and declared + 8 > size
        if start.startswith(MATROSKA):
            return _matroska_end(file) > size
        if start.startswith(b"GIF8"):
            file.seek(max(0, size - 1024))
            return not file.read().rstrip(b"\0\r\n").endswith(b"\0;")
    return False


def _mp4_end(file: BinaryIO) -> int:
    end = file.seek(0)
    while len(header := file.read(16)) >= 8:
        length, kind = struct.unpack(">I4s", header[:8])
        if length == 1:
            length = int.from_bytes(header[8:], "big")
        if length < 8 or not kind.isalnum():  # a box that runs to the end, or a maker's trailer
            break
        end = file.seek(end + length)
    return end


def _matroska_end(file: BinaryIO) -> int:
    end = 0
    for _element in ("header", "segment"):
        file.seek(end + 4)
        digits = file.read(8).ljust(8, b"\0")
        width = min(8, 9 - digits[0].bit_length())
        unknown = (1 << 7 * width) - 1
        length = int.from_bytes(digits[:width], "big") & unknown
        if length == unknown:  # written as a stream
            break
        end += 4 + width + length
    return end
