"""The one photo loader, for training and for the station."""

from pathlib import Path

import cv2
import numpy as np

from catchsort.errors import PhotoError
from catchsort.types import Image


def read_photo(path: Path, *, at_least: int | None = None) -> Image:
    """Upright uint8 BGR pixels. A large photo may be decoded smaller, keeping `at_least` on its long side."""
    image = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)
    if image is None:
        raise PhotoError(f"{path}: not a whole photo")
    return image


def find_photos(folder: Path) -> list[Path]:
    """The photos below a folder, in a fixed order."""
    return sorted(path for path in folder.rglob("*") if path.suffix.lower() in {".jpg", ".jpeg", ".png"})
