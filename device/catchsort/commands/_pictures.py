"""Saves the pictures that commands draw over photos."""

import hashlib
import re
from pathlib import Path

import cv2

from catchsort.core.types import Image


def save_picture(picture: Image, photo: Path, folder: Path, suffix: str) -> Path:
    """Writes it into the folder under a name made from the photo's, and gives its path."""
    # Cameras reuse their file names from one folder to the next.
    tag = hashlib.sha256(bytes(photo.absolute())).hexdigest()[:6]
    folder.mkdir(parents=True, exist_ok=True)
    target = folder / f"{photo.stem}-{tag}{suffix}"
    target.write_bytes(cv2.imencode(suffix, picture)[1].tobytes())
    return target


def is_saved_picture(path: Path, folder: Path) -> bool:
    """Whether `save_picture` could have written this file into the folder."""
    return bool(re.search(r"-[0-9a-f]{6}$", path.stem)) and path.parent.resolve() == folder.resolve()
