"""Walking a user's folders and reading their files, within limits."""

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from catchsort.core.errors import DataError

MAX_DEPTH = 50
MAX_FILES = 1_000_000
MAX_LINKS = 100
"""To one folder. Links that lead to further links multiply."""

_CLUTTER = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"}


def find_files(folder: Path) -> list[Path]:
    """The files below a folder, in a fixed order, without hidden ones such as `._IMG_1.jpg`."""
    files: list[Path] = []
    links: Counter[Path] = Counter()

    def walk(here: Path, trail: tuple[Path, ...]) -> Iterator[Path]:
        """`trail` has the real path of each folder on the way here, this one included."""
        if len(trail) > MAX_DEPTH:
            raise DataError(f"{folder} has folders more than {MAX_DEPTH} deep")
        with os.scandir(here) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
        for entry in entries:
            path = here / entry.name
            if entry.name[0] == "." or entry.name in _CLUTTER:
                continue
            if not (os.path.isdir(path) if entry.is_symlink() else entry.is_dir()):  # noqa: PTH112
                yield path
            elif not entry.is_symlink():
                yield from walk(path, (*trail, trail[-1] / entry.name))
            else:
                target = (trail[-1] / entry.name).resolve()
                if any(above.is_relative_to(target) for above in trail):
                    continue  # it leads back
                links[target] += 1
                if links[target] > MAX_LINKS:
                    raise DataError(f"{folder} has more than {MAX_LINKS} links to {target}")
                yield from walk(path, (*trail, target))

    try:
        for path in walk(folder, (folder.resolve(),)):
            files.append(path)
            if len(files) > MAX_FILES:
                raise DataError(f"{folder} holds more than {MAX_FILES:,} files")
    except OSError as error:
        raise DataError(f"{error.filename}: {error.strerror}") from None
    return files


def read_bytes(path: Path, limit: int, kind: str) -> bytes:
    """The whole of a file of at most `limit` bytes. `kind`, such as "a table", is for the message."""
    try:
        if path.stat().st_size > limit:
            raise DataError(f"{path}: the file is above the limit of {limit // 10**6} MB for {kind}")
        if not path.is_file():  # a pipe or a device may never end
            raise DataError(f"{path}: not a file")
        return path.read_bytes()
    except OSError as error:
        raise DataError(f"{path}: {error.strerror}") from None
    except ValueError:
        raise DataError(f"{str(path)!r} cannot be the name of a file") from None


def read_text(path: Path, limit: int, kind: str) -> str:
    try:
        return read_bytes(path, limit, kind).decode("utf-8-sig")
    except UnicodeDecodeError:
        advice = 'as "CSV UTF-8" or as .xlsx' if path.suffix.lower() in (".csv", ".tsv") else "as UTF-8"
        raise DataError(f"{path} is not UTF-8 text: save it {advice}") from None


def peek(path: Path, count: int) -> bytes:
    """The start of a file, or nothing if it cannot be read."""
    try:
        if not path.is_file():
            return b""
        with path.open("rb") as file:
            return file.read(count)
    except OSError:
        return b""
