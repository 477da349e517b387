"""A model file ends with the SHA-256 of all that comes before it.

The digest is one more metadata entry, which protobuf lets a writer append, so the file stays plain ONNX.
"""

import hashlib
from pathlib import Path

from catchsort.core.errors import ModelError

BLOCK = 4096
"""What a failing card loses at a time."""

_DIGITS = 64
_ENTRY = b"\x72\x54" + b"\x0a\x10catchsort_sha256" + b"\x12\x40"
"""In protobuf: `metadata_props` of 84 bytes, its key of 16, and the start of its value of 64."""


def with_checksum(graph: bytes) -> bytes:
    return graph + _ENTRY + hashlib.sha256(graph).hexdigest().encode()


def has_checksum(file: bytes, path: Path) -> bool:
    """False for a file from before checksums. A checksum that does not match is an error."""
    end = len(file) - len(_ENTRY) - _DIGITS
    if end < 0 or file[end:-_DIGITS] != _ENTRY:
        return False
    if hashlib.sha256(memoryview(file)[:end]).hexdigest().encode() != file[-_DIGITS:]:
        raise ModelError(f"{path}: damaged: it does not match its checksum; copy or export it again")
    return True


def has_zeroed_block(file: bytes) -> bool:
    return bytes(BLOCK) in file
