"""Data sets that come as one .zip file, as the dashboard's download does."""

import hashlib
import logging
import shutil
import tempfile
import zlib
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from catchsort.core.errors import DataError

log = logging.getLogger(__name__)

MAX_FILES = 500_000


def unpacked(archive: Path) -> Path:
    """The data set's folder, unpacked beside the archive and kept, since a run refers to its photos."""
    try:
        with ZipFile(archive) as packed:
            entries = packed.infolist()
            # A later download of the same name gets a folder of its own.
            tag = hashlib.sha256(repr([(entry.filename, entry.CRC) for entry in entries]).encode())
            folder = archive.with_name(f"{archive.stem}-{tag.hexdigest()[:6]}")
            if not folder.exists():
                _extract(packed, folder)
    except (BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise DataError(f"{archive} is damaged, incomplete or locked by a password ({error})") from None
    inside = [path for path in folder.iterdir() if path.name[0] != "." and path.name != "__MACOSX"]
    return inside[0] if len(inside) == 1 and inside[0].is_dir() else folder


def _extract(packed: ZipFile, folder: Path) -> None:
    size = sum(entry.file_size for entry in packed.infolist())
    if len(packed.infolist()) > MAX_FILES:
        raise DataError(f"{packed.filename} holds more than {MAX_FILES:,} files")
    if size > 0.9 * shutil.disk_usage(folder.parent).free:
        raise DataError(
            f"{packed.filename} unpacks to {size / 1e9:.1f} GB, more than there is room for beside it"
        )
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
