"""Data sets that come as one .zip file, as the dashboard's download does."""

import hashlib
import logging
import shutil
import tempfile
import zlib
from pathlib import Path, PurePosixPath
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from catchsort.core.errors import DataError, first_line
from catchsort.data.files import MAX_DEPTH

log = logging.getLogger(__name__)

MAX_FILES = 500_000
MAX_GROWTH = 50
"""Photos hardly shrink in a zip, and labels to about a tenth."""
ALWAYS_ALLOWED = 20_000_000
BLOCK = 4096
"""What a file or folder takes on disk, however small it is."""


def unpacked(archive: Path) -> Path:
    """The data set's folder, unpacked beside the archive and kept, since a run refers to its photos."""
    try:
        with ZipFile(archive) as packed:
            entries = packed.infolist()
            # A later download of the same name gets a folder of its own.
            tag = hashlib.sha256(repr([(entry.filename, entry.CRC) for entry in entries]).encode())
            folder = archive.with_name(f"{archive.stem}-{tag.hexdigest()[:6]}")
            if not folder.exists():
                _check(packed, archive)
                _extract(packed, folder)
    except (BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise DataError(
            f"{archive} is damaged, incomplete or locked by a password ({first_line(error)})"
        ) from None
    except OSError as error:
        raise DataError(f"{archive} cannot be unpacked beside itself: {error.strerror or error}") from None
    inside = [path for path in folder.iterdir() if path.name[0] != "." and path.name != "__MACOSX"]
    return inside[0] if len(inside) == 1 and inside[0].is_dir() else folder


def is_plainly_packed(packed: ZipFile) -> bool:
    """Whether it uses only the usual methods. Python unpacks the others without any bound on memory."""
    return all(entry.compress_type in (ZIP_STORED, ZIP_DEFLATED) for entry in packed.infolist())


def _check(packed: ZipFile, archive: Path) -> None:
    entries = packed.infolist()
    if len(entries) > MAX_FILES:
        raise DataError(f"{archive} holds more than {MAX_FILES:,} files")
    if not is_plainly_packed(packed):
        raise DataError(f"{archive} is packed by an unusual method: unpack it, and give the folder")
    for entry in entries:
        entry.filename = entry.filename.replace("\\", "/")  # as some Windows programs write them
        if entry.filename.count("/") > MAX_DEPTH:
            raise DataError(f"{archive} has folders more than {MAX_DEPTH} deep")
    folders = {PurePosixPath(entry.filename).parent for entry in entries}
    size = sum(entry.file_size + BLOCK for entry in entries) + BLOCK * sum(len(f.parts) for f in folders)
    if size > max(ALWAYS_ALLOWED, MAX_GROWTH * archive.stat().st_size):
        raise DataError(
            f"{archive} unpacks to {size / 1e6:,.0f} MB, more than {MAX_GROWTH} times its size: "
            "if that is right, unpack it and give the folder"
        )
    if size > 0.9 * shutil.disk_usage(archive.parent).free:
        raise DataError(f"{archive} unpacks to {size / 1e9:.1f} GB, more than there is room for beside it")


def _extract(packed: ZipFile, folder: Path) -> None:
    log.info("Unpacking into %s", folder)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".") as scratch:
        whole = Path(scratch, "set")
        whole.mkdir()
        packed.extractall(whole)  # it drops any `..` or root from a name
        try:
            whole.rename(folder)
        except OSError:
            if not folder.is_dir():  # else another process under torchrun was first
                raise
