"""Paths as users type them."""

from pathlib import Path

from catchsort.core.errors import SettingsError

LONGEST_NAME = 255


def expand_home(path: Path) -> Path:
    """With `~` or `~user` replaced by that home folder."""
    if "\0" in str(path) or any(len(part) > LONGEST_NAME for part in path.parts):
        raise SettingsError(f"a path holds a NUL character, or a name longer than {LONGEST_NAME} characters")
    try:
        return path.expanduser()
    except RuntimeError:
        raise SettingsError(f"{path}: there is no home folder for {path.parts[0]}") from None
