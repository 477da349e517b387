"""Puts a model file together from its chunks."""

import base64
import binascii
import hashlib
import shutil
from pathlib import Path

from catchsort.core.disk.files import settle
from catchsort.core.errors import ModelError
from catchsort.protocol.commands import SendChunk

SPARE_BYTES = 50 * 2**20
"""Left free for events, which matter more than a new model."""


def model_path(folder: Path, sha256: str) -> Path:
    return folder / f"{sha256}.onnx"


def receive_chunk(folder: Path, chunk: SendChunk) -> int:
    """Store a chunk and return how many bytes are held, so that a broken transfer resumes."""
    whole = model_path(folder, chunk.sha256)
    if whole.exists() and file_sha256(whole) == chunk.sha256:
        return chunk.size
    part = whole.with_suffix(".part")
    if not part.exists():
        _begin(part, chunk.size)
    if part.stat().st_size == chunk.offset:
        try:
            data = base64.b64decode(chunk.data, validate=True)
        except binascii.Error as error:
            raise ModelError("A part of the model file is not base64.") from error
        with part.open("ab") as file:
            file.write(data)
    held = part.stat().st_size
    if held >= chunk.size:
        if file_sha256(part) != chunk.sha256:
            part.unlink()
            raise ModelError("The model file arrived damaged (wrong hash). Send it again.")
        settle(part, whole)
    return held


def _begin(part: Path, size: int) -> None:
    part.parent.mkdir(parents=True, exist_ok=True)
    for abandoned in part.parent.glob("*.part"):
        abandoned.unlink()
    if shutil.disk_usage(part.parent).free < size + SPARE_BYTES:
        raise ModelError("The station's disk is too full for this model.")
    part.touch()


def file_sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(2**20):
            digest.update(block)
    return digest.hexdigest()
