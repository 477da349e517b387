"""What the audit keeps of each photo, so that it decodes every file once."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from catchsort.core.errors import DataError, PhotoError
from catchsort.core.system.threads import map_in_threads
from catchsort.core.types import Floats, Image
from catchsort.data.photos import read_photo_and_size

MAX_PHOTOS = 200_000
SIDE = 128
KEYPOINTS = 120

# A SIFT descriptor is 4 x 4 cells of 8 directions, so a mirror image's descriptor is a permutation of it.
MIRROR = np.arange(128).reshape(4, 4, 8)[::-1, :, -np.arange(8)].ravel()


@dataclass(frozen=True)
class Fingerprint:
    digest: bytes
    """Of the decoded pixels, so a copy with other metadata has the same one."""
    size: tuple[int, int]
    border: Floats
    """The colour along the photo's edge: L*a*b* quartiles."""
    grey: Image
    points: Floats
    descriptors: Image
    """RootSIFT, scaled to uint8."""


def fingerprint_all(paths: Sequence[Path]) -> tuple[dict[Path, Fingerprint], dict[Path, str]]:
    """The fingerprints of the readable photos, and what is wrong with the others."""
    if len(paths) > MAX_PHOTOS:
        raise DataError(f"{len(paths):,} photos are above the limit of {MAX_PHOTOS:,}")
    prints, unreadable = {}, {}
    for path, result in zip(paths, map_in_threads(_try, paths, "Reading photos"), strict=True):
        if isinstance(result, str):
            unreadable[path] = result
        else:
            prints[path] = result
    return prints, unreadable


def _try(path: Path) -> Fingerprint | str:
    try:
        return _fingerprint(*read_photo_and_size(path, at_least=SIDE))
    except PhotoError as error:
        return str(error)


def _fingerprint(image: Image, size: tuple[int, int]) -> Fingerprint:
    height, width = image.shape[:2]
    scale = SIDE / max(np.sqrt(width * height), max(width, height) / 3)
    shape = max(16, round(width * scale)), max(16, round(height * scale))
    small = cv2.resize(image, shape, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
    grey = cv2.cvtColor(small, cv2.COLOR_BGR2GRAY)
    sift = cv2.SIFT.create(KEYPOINTS, contrastThreshold=0.015)
    keypoints, found = sift.detectAndCompute(cv2.normalize(grey, grey.copy(), 0, 255, cv2.NORM_MINMAX), None)
    descriptors = np.asarray(found if keypoints else np.empty((0, 128)), np.float32)[:KEYPOINTS]
    rooted = np.sqrt(descriptors / np.maximum(descriptors.sum(axis=1, keepdims=True), 1))
    edge = np.ones(grey.shape, bool)
    edge[6:-6, 6:-6] = False
    return Fingerprint(
        digest=hashlib.sha256(np.ascontiguousarray(image).data).digest() + repr(size).encode(),
        size=size,
        border=np.percentile(cv2.cvtColor(small, cv2.COLOR_BGR2Lab)[edge], [25, 50, 75], axis=0).ravel(),
        grey=grey,
        points=np.array([point.pt for point in keypoints[:KEYPOINTS]], np.float32).reshape(-1, 2),
        descriptors=np.minimum(rooted * 512, 255).astype(np.uint8),
    )
