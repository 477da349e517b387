"""Keeps a second station, or a second dashboard, out of a state folder."""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from catchsort.core.errors import StateError

if sys.platform == "win32":
    import msvcrt

    def _lock(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
else:
    import fcntl

    def _lock(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


@contextlib.contextmanager
def sole_use(folder: Path, program: str, *, mode: int = 0o777) -> Iterator[None]:
    """Make the folder if need be, and hold it for one `program` until the block or the process ends.

    The lock file is empty and is opened for reading, so a full or read-only disk can still be locked.
    """
    with contextlib.ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True, mode=mode)
            descriptor = os.open(folder / f"{program}.lock", os.O_RDONLY | os.O_CREAT, 0o644)
            stack.callback(os.close, descriptor)
            try:
                _lock(descriptor)
            except (BlockingIOError, PermissionError):  # the second is how Windows says it
                raise StateError(
                    f"another {program} is already running on {folder}: give this one its own --state"
                ) from None
        except OSError as error:
            raise StateError(f"{folder}: cannot use this as the state folder: {error.strerror}") from None
        yield
